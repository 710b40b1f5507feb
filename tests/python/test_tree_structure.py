"""Trees have scikit-learn's shape, arrays, node numbers and pruning path."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as reference
from small_table import LABELS, VALUES, WEIGHTS, X, classifier, regressor

import urwald
from urwald import DecisionTreeClassifier, DecisionTreeRegressor


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 12},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.06},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.015},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("DecisionTreeClassifier", LABELS),
        ("DecisionTreeClassifier", np.c_[LABELS, X[:, 2] > 0.3]),
        ("DecisionTreeRegressor", VALUES),
        ("DecisionTreeRegressor", np.c_[VALUES, X[:, 2]]),
    ],
    ids=["classes", "two outputs of classes", "values", "two outputs of values"],
)
def test_growth_limits_give_scikit_learns_tree(name, y, limit):
    # With some seeds, rounding makes scikit-learn split a pure node.
    kinds = getattr(urwald, name), getattr(reference, name)
    ours, theirs = (kind(random_state=0, **limit).fit(X, y, WEIGHTS) for kind in kinds)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_tree_arrays_and_importances_are_scikit_learns(criterion):
    ours, theirs = (
        kind(criterion=criterion, max_depth=2).fit(X, LABELS, WEIGHTS)
        for kind in (DecisionTreeClassifier, reference.DecisionTreeClassifier)
    )
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, rtol=1e-6)
    for normalize in (True, False):
        mine, other = (t.tree_.compute_feature_importances(normalize) for t in (ours, theirs))
        assert_allclose(mine, other, rtol=1e-6)
    assert ours.tree_.node_count == 7
    for name in ("children_left", "children_right", "n_node_samples", "feature", "threshold"):
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-6)
    for name in ("value", "impurity"):
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-6)


def test_nodes_are_numbered_as_scikit_learns():
    ours, theirs = (
        kind(min_samples_leaf=12).fit(X, VALUES)
        for kind in (DecisionTreeRegressor, reference.DecisionTreeRegressor)
    )
    assert_array_equal(ours.tree_.children_right, theirs.tree_.children_right)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_array_equal(ours.tree_.apply(X), theirs.apply(X))
    assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())


@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_depth": 1}, {"ccp_alpha": 0.01}, {"max_leaf_nodes": 9}, {"bootstrap": False}],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS * (WEIGHTS > 1)])
def test_a_node_counts_the_distinct_rows_of_its_bag(parameters, weights):
    for forest, y in (classifier(3, **parameters), LABELS), (regressor(3, **parameters), VALUES):
        forest = pickle.loads(pickle.dumps(forest.fit(X, y, weights)))
        paths, starts = forest.decision_path(X)
        for t, (tree, bag) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
            passed = paths[np.unique(bag), starts[t] : starts[t + 1]].toarray()
            assert_array_equal(tree.tree_.n_node_samples, passed.sum(axis=0))
            splits = np.flatnonzero(tree.tree_.feature >= 0)
            assert_array_equal(tree.tree_.children_left[splits], splits + 1)


def test_views_are_the_forests_trees():
    forest = classifier(min_samples_leaf=5).fit(X, np.array(["a", "b", "c"])[LABELS])
    assert forest.estimator_.min_samples_leaf == forest[0].min_samples_leaf == 5
    assert len(forest) == len(forest.estimators_) == forest.n_estimators_ == 10
    assert_allclose(np.mean([t.predict_proba(X) for t in forest], axis=0), forest.predict_proba(X))
    assert_array_equal(np.transpose([tree.apply(X) for tree in forest]), forest.apply(X))
    shares = np.mean([tree.feature_importances_ for tree in forest], axis=0)
    assert_allclose(shares, forest.feature_importances_, rtol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(forest[3])).predict(X), forest[3].predict(X))


@pytest.mark.parametrize(
    ("kind", "criterion", "y"),
    [
        (DecisionTreeClassifier, "gini", LABELS),
        (DecisionTreeClassifier, "entropy", LABELS),
        (DecisionTreeRegressor, "squared_error", VALUES),
        (DecisionTreeRegressor, "squared_error", np.c_[VALUES, X[:, 2]]),
        (DecisionTreeRegressor, "poisson", np.exp(VALUES)),
        (DecisionTreeRegressor, "absolute_error", VALUES),
    ],
)
def test_the_pruning_path_is_scikit_learns(kind, criterion, y):
    ours, theirs = (
        cls(criterion=criterion, max_depth=3, min_samples_leaf=5).cost_complexity_pruning_path(
            X, y, WEIGHTS
        )
        for cls in (kind, getattr(reference, kind.__name__))
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, theirs.impurities)
