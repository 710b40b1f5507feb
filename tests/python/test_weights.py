"""Sample and class weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import compute_sample_weight
from small_table import LABELS, VALUES, WEIGHTS, X, classifier, regressor

import urwald


@pytest.mark.parametrize("bootstrap", [True, False])
def test_laws_of_weights(bootstrap):
    def answers(rows=slice(None), weights=None):
        forest = regressor(bootstrap=bootstrap, min_samples_leaf=0.02)
        return forest.fit(X[rows], VALUES[rows], weights).predict(X)

    assert_array_equal(answers(weights=np.ones(300)), answers())
    assert_allclose(answers(weights=WEIGHTS * 1e6), answers(weights=WEIGHTS))
    assert_array_equal(answers(weights=np.arange(300) >= 100), answers(slice(100, None)))
    assert np.abs(answers(weights=WEIGHTS) - answers()).mean() > 0.01


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("kind", [urwald.ExtraTreesClassifier, urwald.ExtraTreesRegressor])
def test_without_a_bootstrap_a_weight_is_a_repeated_row(kind, splitter):
    counts = np.random.default_rng(0).integers(0, 5, 60)
    forest = kind(20, splitter=splitter, max_features=4, random_state=0)
    weighted = forest.fit(X[:60], LABELS[:60], counts).predict_trees(X)
    repeated = forest.fit(X[:60].repeat(counts, 0), LABELS[:60].repeat(counts)).predict_trees(X)
    assert_allclose(weighted, repeated, atol=1e-12)


@pytest.mark.parametrize(
    ("class_weight", "y"),
    [
        ({0: 1, 2: 4}, LABELS),
        ({"no": 0.25, "yes": 1, "absent": 3}, np.where(LABELS, "yes", "no")),
        ("balanced", LABELS),
        ("balanced", np.c_[LABELS, X[:, 2] > 0.2].astype(int)),
        ([{0: 1, 1: 2, 2: 4}, {0: 2, 1: 1}], np.c_[LABELS, X[:, 2] > 0.2].astype(int)),
    ],
)
def test_class_weights_are_sample_weights(class_weight, y):
    weighted = classifier(bootstrap=False, max_depth=2, class_weight=class_weight).fit(X, y)
    plain = classifier(bootstrap=False, max_depth=2).fit(
        X, y, compute_sample_weight(class_weight, y)
    )
    assert_allclose(*(np.hstack(forest.predict_proba(X)) for forest in (weighted, plain)))


def test_balanced_classes_take_weights_of_any_size():
    forest = classifier(class_weight="balanced")
    plain = forest.fit(X, LABELS).predict_proba(X)
    assert_allclose(forest.fit(X, LABELS, np.full(300, 1e308)).predict_proba(X), plain)


def test_balanced_subsample_balances_each_bag():
    for tree in classifier(class_weight="balanced_subsample").fit(X, LABELS):
        assert_allclose(tree.tree_.value[0, 0], 1 / 3)


@pytest.mark.parametrize("class_weight", [{"0": 2}, {0: -1}, {0: np.nan}, [{}, {}], [3]])
def test_bad_class_weights(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        classifier(class_weight=class_weight).fit(X, LABELS)
