import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import urwald

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")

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


def test_permutation_importance_is_out_of_bag_for_each_part():
    parts = [fitted(1), fitted(2)]
    found = urwald.permutation_importance(urwald.merge(parts), X, Y, random_state=0)
    first = urwald.permutation_importance(parts[0], X, Y, random_state=0)
    assert_array_equal(found.per_tree[:20], first.per_tree)


def test_single_trees_give_a_forest(tmp_path):
    trees = []
    for i in (0, 1):
        urwald.DecisionTreeClassifier(random_state=0).fit(X[i::2], Y[i::2]).save(tmp_path / "tree")
        trees.append(urwald.load(tmp_path / "tree"))
    merged = urwald.merge(trees)
    assert type(merged) is urwald.RandomForestClassifier
    assert_allclose(merged.predict_proba(X), np.mean([t.predict_proba(X) for t in trees], axis=0))


def test_quantile_forests_keep_their_rows():
    y = RNG.normal(size=120)
    parts = [urwald.QuantileForestRegressor(10, random_state=seed).fit(X, y) for seed in (1, 2)]
    weights = sum(urwald.ForestNeighbors(part, X, y).weights(X).toarray() for part in parts)
    expected = [np.quantile(y, 0.31416, weights=row, method="inverted_cdf") for row in weights]
    assert_array_equal(urwald.merge(parts).predict(X, quantiles=0.31416), expected)
    with pytest.raises(ValueError, match="same rows"):
        urwald.merge([parts[0], parts[1].fit(X[:60], y[:60])])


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
