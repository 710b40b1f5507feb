"""The parameters of the estimators do what they say."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from small_table import LABELS, VALUES, X, classifier, regressor

import urwald


def test_defaults_are_breimans():
    for forest, m, size in (
        (urwald.RandomForestClassifier(), 3, 2),
        (urwald.RandomForestRegressor(), 4, 6),
    ):
        assert (forest.n_estimators, forest.min_samples_split) == (500, size)
        table = np.c_[X, X, X][:, :14]
        default = forest.set_params(n_estimators=3, random_state=0).fit(table, LABELS).apply(table)
        assert_array_equal(
            forest.set_params(max_features=m).fit(table, LABELS).apply(table), default
        )


@pytest.mark.parametrize("name", inspect.signature(urwald.RandomForestClassifier).parameters)
@pytest.mark.parametrize("value", ["nonsense", -7.5, np.nan])
def test_a_bad_parameter_is_named_and_leaves_the_earlier_fit(name, value):
    forest = classifier(2).fit(X, LABELS)
    before, kept = forest.predict(X), getattr(forest, name)
    setattr(forest, name, value)
    with pytest.raises((ValueError, TypeError), match=name):
        forest.fit(X[:, :2], 1 - LABELS)
    setattr(forest, name, kept)
    assert_array_equal(forest.predict(X), before)


def test_an_unfitted_estimator_says_so():
    for name in ("classes_", "feature_importances_", "estimators_", "n_features_in_"):
        with pytest.raises(NotFittedError):
            getattr(classifier(), name)


@pytest.mark.parametrize(
    ("parameters", "size"),
    [({}, 300), ({"max_samples": 0.5}, 150), ({"max_samples": 70, "bootstrap": False}, 70)],
)
def test_samples_are_the_rows_that_each_tree_learnt(parameters, size):
    forest = regressor(min_samples_split=2, **parameters).fit(X, VALUES)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert len(rows) == size
        assert (len(set(rows)) < size) == forest.bootstrap
        assert set(np.flatnonzero(np.abs(tree.predict(X) - VALUES) < 1e-12)) == set(rows)


def test_sampling_by_class_and_by_group():
    counts = np.bincount(LABELS)
    for sampling, expected in (("stratified", counts), ("balanced", [counts.min()] * 3)):
        for rows in classifier(sampling=sampling).fit(X, LABELS).estimators_samples_:
            assert_array_equal(np.bincount(LABELS[rows]), expected)
    groups = [f"patient {row // 5}" for row in range(300)]
    for rows in classifier().fit(X, LABELS, groups=groups).estimators_samples_:
        assert not np.ptp(np.bincount(rows, minlength=300).reshape(-1, 5), axis=1).any()


@pytest.mark.parametrize("size", [2, 0.34, "sqrt"])
def test_each_tree_has_its_own_subspace(size):
    forest = regressor(max_features_per_tree=size).fit(X, VALUES)
    used = {tuple(np.flatnonzero(tree.feature_importances_)) for tree in forest}
    assert {len(columns) for columns in used} == {2}
    assert len(used) > 3


@pytest.mark.parametrize("constraints", [[1, -1, 0, 0, 0, 0], {"a": 1, "b": -1}])
def test_monotonic_constraints_hold(constraints):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    for predict in (
        regressor(monotonic_cst=constraints).fit(frame, VALUES).predict,
        lambda t, f=classifier(monotonic_cst=constraints).fit(frame, LABELS > 0): (  # noqa: B008
            f.predict_proba(t)[:, 1]
        ),
    ):
        for column, step in (("a", 0.05), ("b", -0.05)):
            rise = predict(frame.assign(**{column: frame[column] + step})) - predict(frame)
            assert rise.min() >= -1e-12 < 0.01 < rise.mean()


def test_a_blind_splitter_ignores_the_target():
    leaves = [regressor(splitter="blind").fit(X, y).apply(X) for y in (VALUES, X[:, 5])]
    assert_array_equal(*leaves)
    assert leaves[0].max() > 20


def test_random_state_none_follows_numpys_global_seed():
    def answers():
        return regressor(2, random_state=None).fit(X, VALUES).predict(X)

    np.random.seed(0)  # noqa: NPY002
    first, second = answers(), answers()
    np.random.seed(0)  # noqa: NPY002
    assert_array_equal(answers(), first)
    assert (first != second).any()


def test_verbose_shows_a_bar(capsys):
    classifier().fit(X, LABELS)
    assert capsys.readouterr() == ("", "")
    classifier(verbose=1).set_params(n_estimators=7).fit(X, LABELS)  # Too quick for timed reports.
    last = capsys.readouterr().err.rpartition("\r")[2]
    assert "Growing trees: 100%" in last
    assert "7/7" in last


def test_a_saved_model_keeps_its_class_and_parameters(tmp_path):
    parameters = {"class_weight": {0: 2.0, 1: 1}, "categorical_features": [5], "max_features": 0.5}
    forest = urwald.ExtraTreesClassifier(3, random_state=np.int64(4), **parameters)
    forest.fit(X.round(1), LABELS).set_params(aggregation="vote").save(tmp_path / "model")
    loaded = urwald.load(tmp_path / "model")
    assert type(loaded) is urwald.ExtraTreesClassifier
    assert loaded.get_params() == forest.get_params()
    assert_array_equal(loaded.fit(X.round(1), LABELS).apply(X.round(1)), forest.apply(X.round(1)))
