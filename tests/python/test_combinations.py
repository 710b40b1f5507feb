"""What must hold for every combination of estimator, criterion, sampling, weights and table."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import urwald
from urwald._core import model


def own_impurity(p):
    return 1 - (p**3).sum(axis=-1)


class Variance(urwald.Criterion):
    def statistics(self, y, data):
        return {"y": y}

    def gain(self, left, right, parent):
        gap = left.y / left.weight - right.y / right.weight
        return left.weight * right.weight / parent.weight * gap**2


def draw_case(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    rows = pick(40, 150, 500)
    X = rng.normal(size=(rows, 5)).round(pick(0, 1, 9)) * (rng.random((rows, 5)) < pick(0.4, 1))
    X[:, 4] = rng.integers(0, pick(2, 7), rows)
    signal = X[:, 0] + X[:, 4] % 2 + rng.normal(0, 0.3, rows)
    X[rng.random(X.shape) < pick(0, 0.1)] = np.nan
    classes = pick(0, 0, 2, 4)
    family = pick("RandomForest", "RandomForest", "ExtraTrees", "DecisionTree")
    parameters = {
        "random_state": seed,
        "categorical_features": pick(None, [4]),
        "min_samples_leaf": pick(1, 3),
        **pick({}, {}, {"max_depth": 3}, {"max_leaf_nodes": 6}, {"ccp_alpha": 0.005}),
    }
    if family == "RandomForest" and not classes:
        family = pick(family, "QuantileForest")
    if classes <= 2:
        parameters["monotonic_cst"] = pick(None, None, [1, 0, -1, 0, 0])
    if classes:
        y = signal.argsort().argsort() * classes // rows
        parameters["criterion"] = pick("gini", "entropy", "hellinger", own_impurity)
        parameters["class_weight"] = pick(None, "balanced", "balanced_subsample")
    else:
        y = np.exp(signal / 2)
        parameters["criterion"] = pick("squared_error", "poisson", "absolute_error", Variance())
    if family != "DecisionTree":
        parameters |= {"n_estimators": 6, "oob_score": True, "max_features_per_tree": pick(None, 3)}
        parameters |= pick({"bootstrap": True}, {"bootstrap": False, "max_samples": 0.6})
        parameters["sampling"] = pick("uniform", "stratified", "balanced") if classes else "uniform"
    arguments = {
        "sample_weight": pick(None, rng.integers(0, 4, rows), rng.exponential(size=rows)),
        "groups": pick(None, np.arange(rows) // 3)
        if parameters.get("sampling") == "uniform"
        else None,
    }
    estimator = getattr(urwald, family + ("Classifier" if classes else "Regressor"))(**parameters)
    return estimator, pick(np.asarray, pd.DataFrame, sp.csr_array)(X), y, arguments


def answers(estimator, X):
    return estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
@pytest.mark.parametrize("seed", range(150))
def test_invariants(seed, tmp_path):
    estimator, X, y, arguments = draw_case(seed)
    expected = answers(estimator.fit(X, y, **arguments), X)
    dense = X.toarray() if sp.issparse(X) else np.asarray(X)

    if is_classifier(estimator):
        assert_allclose(expected.sum(axis=1), 1)
    else:
        assert y.min() - 1e-9 <= expected.min() <= expected.max() <= y.max() + 1e-9
    assert_array_equal(answers(estimator, dense), expected)
    assert_array_equal(answers(estimator, sp.csc_array(dense)), expected)
    assert_array_equal(answers(estimator, dense[7:8]), expected[7:8])

    if estimator.monotonic_cst:
        rise = answers(estimator, dense + np.array([0.3, 0, -0.3, 0, 0])) - expected
        assert (rise[:, 1] if is_classifier(estimator) else rise).min() >= -1e-12

    best = model.active_isa()
    try:
        for threads, isa in enumerate(model.available_isas(), start=1):
            model.set_active_isa(isa)
            again = clone(estimator).set_params(n_jobs=threads).fit(X, y, **arguments)
            assert_array_equal(answers(again, X), expected, err_msg=isa)
    finally:
        model.set_active_isa(best)

    estimator.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(estimator)), urwald.load(tmp_path / "model")):
        assert_array_equal(answers(copy, X), expected)
        assert_array_equal(copy.feature_importances_, estimator.feature_importances_)

    shap = urwald.shap_values(estimator, dense[:5])
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, expected[:5], atol=1e-9)
    if estimator.oob_score:
        check_out_of_bag(estimator, X, y, arguments["sample_weight"])


def check_out_of_bag(forest, X, y, weights):
    out = np.ones((len(y), len(forest)))
    for tree, rows in enumerate(forest.estimators_samples_):
        out[rows, tree] = 0
    scored = out.any(axis=1) & (True if weights is None else weights > 0)
    shares = out[scored] / out[scored].sum(axis=1, keepdims=True)
    naive = np.einsum("rt,rt...->r...", shares, forest.predict_trees(X)[scored])
    found = forest.oob_decision_function_ if is_classifier(forest) else forest.oob_prediction_
    assert_allclose(found[scored], naive)
    importance = urwald.permutation_importance(forest, X, y)
    assert np.isfinite(importance.mean).all()
    used = {j for tree in forest for j in tree.tree_.feature}
    assert all(j in used for j in np.flatnonzero(importance.mean))
