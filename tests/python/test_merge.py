import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import urwald

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=120), "color": RNG.choice(["red", "green"], 120)})
Y = RNG.choice(["a", "b", "c"], 120)


def fitted(seed, X=X, y=Y, **parameters):
    parameters = {"n_estimators": 20, "random_state": seed, **parameters}
    return urwald.RandomForestClassifier(**parameters).fit(X, y)


def test_has_all_trees_and_no_stale_figures(tmp_path):
    a, b = fitted(1, oob_score=True), fitted(2, n_estimators=10)
    urwald.merge([a, b]).save(tmp_path / "model")
    for merged in (urwald.merge([a, b]), urwald.load(tmp_path / "model")):
        assert merged.n_estimators == merged.n_estimators_ == 30
        assert_allclose(merged.predict_proba(X), (2 * a.predict_proba(X) + b.predict_proba(X)) / 3)
        for name in ("oob_score_", "oob_error_", "oob_curve_", "oob_decision_function_"):
            assert not hasattr(merged, name)
    assert a.n_estimators_ == 20
    assert 0 < a.oob_score_ < 1


def test_knows_its_bags_only_if_the_parts_share_their_rows():
    a, b = fitted(1), fitted(2)
    assert_array_equal(urwald.merge([a, b]).estimators_samples_[20], b.estimators_samples_[0])
    assert not hasattr(urwald.merge([a, fitted(1, X[:60], Y[:60])]), "estimators_samples_")
    assert not hasattr(urwald.merge([a, fitted(2, max_samples=0.5)]), "estimators_samples_")


def test_single_trees_give_a_forest():
    trees = [urwald.DecisionTreeClassifier(random_state=i).fit(X[i::2], Y[i::2]) for i in (0, 1)]
    expected = np.mean([tree.predict_proba(X) for tree in trees], axis=0)
    assert_allclose(urwald.merge(trees).predict_proba(X), expected)


def test_refuses_duplicate_trees():
    a, other = fitted(1), fitted(2, X[:60], Y[:60])
    for forests in ([a, a], [a, fitted(1, n_estimators=3)], [urwald.merge([other, a]), a]):
        with pytest.raises(ValueError, match="duplicate trees"):
            urwald.merge(forests)


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (lambda: fitted(2, X.rename(columns={"size": "mass"})), "'size' against 'mass'"),
        (lambda: fitted(2, X[["size"]]), "2 against 1"),
        (lambda: fitted(2, X.replace("red", "blue")), "levels of column 'color'.*'blue'"),
        (lambda: fitted(2, X.assign(color=1.0)), "column 'color'.*'numeric'"),
        (lambda: fitted(2, y=np.where(Y == "c", "b", Y)), "classes: only one has 'c'"),
        (lambda: fitted(2, aggregation="vote"), "aggregation"),
        (lambda: urwald.RandomForestRegressor(2).fit(X, X["size"]), "task"),
    ],
)
def test_names_the_difference(other, named):
    with pytest.raises(ValueError, match=named):
        urwald.merge([fitted(1), other()])


def test_refuses_nothing_to_merge():
    with pytest.raises(ValueError, match="at least one"):
        urwald.merge([])
    with pytest.raises(TypeError, match="str"):
        urwald.merge(["forest"])
