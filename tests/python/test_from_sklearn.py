import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import urwald
from urwald._from_sklearn import float32_boundaries

KINDS = [
    ensemble.RandomForestClassifier(5, class_weight="balanced", min_samples_leaf=2),
    ensemble.RandomForestRegressor(5, max_leaf_nodes=40),
    ensemble.ExtraTreesClassifier(5),
    ensemble.ExtraTreesRegressor(5),
    tree.DecisionTreeClassifier(ccp_alpha=0.002),
    tree.DecisionTreeRegressor(),
    tree.ExtraTreeClassifier(),
    tree.ExtraTreeRegressor(),
]


def near_roundings(fitted, X, rng):
    """Rows whose cells are at and next to the places where rounding to float32 crosses a split."""
    probes = X[rng.integers(len(X), size=4000)]
    nodes = getattr(fitted, "estimators_", [fitted])[0].tree_
    for j in range(X.shape[1]):
        cuts = nodes.threshold[(nodes.feature == j) & np.isfinite(nodes.threshold)]
        single = cuts.astype(np.float32)
        halves = [(np.nextafter(single, to) + single.astype(float)) / 2 for to in (-np.inf, np.inf)]
        values = np.concatenate([cuts, single, *halves])
        values = [values, np.nextafter(values, -np.inf), np.nextafter(values, np.inf), [np.nan]]
        probes[:, j] = rng.choice(np.concatenate(values), len(probes))
    return probes


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: type(kind).__name__)
def test_predicts_the_same(kind, outputs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) * [1, 1e3, 1e4] + [0, 0, 1.7e9]
    X[:30, 0] = np.nan
    y = rng.integers([3, 5], size=(200, 2))[:, :outputs].squeeze()
    theirs = clone(kind).set_params(random_state=0).fit(X, y, sample_weight=rng.random(200))
    ours = pickle.loads(pickle.dumps(urwald.from_sklearn(theirs)))
    probes = np.vstack([X, near_roundings(theirs, X, rng)])
    assert_array_equal(ours.predict(probes), theirs.predict(probes))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, rtol=1e-5)
    if kind.max_leaf_nodes is None:
        assert_array_equal(ours.apply(probes), theirs.apply(probes))
        last = (getattr(model, "estimators_", [model])[-1].tree_ for model in (ours, theirs))
        assert_array_equal(*(nodes.n_node_samples for nodes in last))
    if is_classifier(kind):
        shares = [model.predict_proba(probes) for model in (ours, theirs)]
        assert_array_equal(*(np.hstack(each) if outputs > 1 else each for each in shares))


@pytest.mark.parametrize(
    "form",
    [np.float16, np.float32, np.int64, np.bool_, np.ndarray.tolist, scipy.sparse.csc_array],
    ids=lambda form: form.__name__,
)
def test_any_form_of_input(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3)) * 1000 * (rng.random((600, 3)) < 0.7)
    theirs = ensemble.ExtraTreesRegressor(5, random_state=0).fit(X[:200], rng.normal(size=200))
    assert_array_equal(urwald.from_sklearn(theirs).predict(form(X)), theirs.predict(form(X)))


def test_a_shortened_forest():
    X = np.random.default_rng(0).normal(size=(60, 2))
    theirs = ensemble.RandomForestRegressor(9, random_state=0).fit(X, X[:, 0])
    del theirs.estimators_[4:]
    ours = urwald.from_sklearn(theirs)
    assert ours.n_estimators == 4
    assert_allclose(ours.predict(X), np.mean([t.predict(X) for t in theirs.estimators_], axis=0))


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(-3.5e38, 3.5e38) | st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(1e-50)
@example(-1e-50)
@example(float(np.finfo(np.float32).max))
def test_a_boundary_is_the_last_double_that_goes_left(threshold):
    last = float32_boundaries(np.array([threshold]))[0]
    with np.errstate(over="ignore"):
        assert float(np.float32(last)) <= threshold < float(np.float32(np.nextafter(last, np.inf)))


def test_keeps_names_labels_and_parameters(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    y = np.where(X["a"] > 0, "yes", "no")
    theirs = ensemble.RandomForestClassifier(30, max_depth=4, oob_score=True, random_state=0)
    urwald.from_sklearn(theirs.fit(X, y)).save(tmp_path / "model")
    ours = urwald.load(tmp_path / "model")
    assert type(ours) is urwald.RandomForestClassifier
    assert (ours.n_estimators, ours.max_depth) == (30, 4)
    assert_array_equal(ours.predict(X[["b", "a"]]), theirs.predict(X))
    assert not hasattr(ours, "oob_score_")
    assert ours.fit(X, y).score(X, y) == 1


def test_refuses_what_is_no_fitted_forest():
    with pytest.raises(NotFittedError):
        urwald.from_sklearn(ensemble.RandomForestClassifier())
    with pytest.raises(TypeError, match="GradientBoostingRegressor"):
        urwald.from_sklearn(
            ensemble.GradientBoostingRegressor(n_estimators=1).fit([[0], [1]], [0, 1])
        )
