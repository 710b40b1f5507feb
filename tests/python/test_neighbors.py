"""ForestNeighbors against dense formulas on the leaves that `apply` reports."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import urwald
from urwald import ForestNeighbors

ROWS = 120
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(ROWS, 4))
NEW = RANDOM.normal(size=(30, 4))
Y = X[:, 0] + X[:, 1] ** 2 + RANDOM.normal(size=ROWS)
LABELS = np.digitize(Y, [0, 2])
UNEVEN = RANDOM.exponential(size=ROWS) ** 2 * (RANDOM.random(ROWS) > 0.2)


def regressor(**settings):
    return urwald.RandomForestRegressor(70, random_state=0, **settings)


def same_leaf(forest, rows):
    """Rows x training rows x trees."""
    return forest.apply(rows)[:, None] == forest.apply(X)[None]


def draws(forest):
    return np.transpose([np.bincount(bag, minlength=ROWS) for bag in forest.estimators_samples_])


def keep_largest(matrix, k):
    kept = np.argsort(-matrix, axis=1, kind="stable")[:, :k]
    result = np.zeros_like(matrix)
    np.put_along_axis(result, kept, np.take_along_axis(matrix, kept, axis=1), axis=1)
    return result


def test_weights_are_shares_of_the_draws_in_a_leaf():
    forest = regressor().fit(X, Y)
    drawn = same_leaf(forest, NEW) * draws(forest)
    weights = ForestNeighbors(forest, X).weights(NEW)
    assert_allclose(weights.toarray(), (drawn / drawn.sum(axis=1, keepdims=True)).mean(axis=2))
    assert weights.has_canonical_format


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"bootstrap": False},
        {"bootstrap": False, "max_samples": 0.5},
        {"max_samples": 4.0},
        {"max_depth": 2},
        {"splitter": "random"},
        {"ccp_alpha": 0.05},
        {"max_features_per_tree": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"sample_weight": UNEVEN},
        {"sample_weight": np.arange(ROWS) % 3},
        {"groups": np.arange(ROWS) // 4},
    ],
    ids=["plain", "uneven", "whole", "groups"],
)
def test_weights_times_y_is_the_prediction(settings, extra):
    forest = regressor(**settings).fit(X, Y, **extra)
    assert_allclose(ForestNeighbors(forest, X).weights(NEW) @ Y, forest.predict(NEW), atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        {"sampling": "balanced"},
        {"sampling": "stratified"},
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
    ],
    ids=str,
)
def test_weights_times_indicators_is_the_probability(settings):
    forest = urwald.RandomForestClassifier(30, min_samples_leaf=4, random_state=0, **settings)
    near = ForestNeighbors(forest.fit(X, LABELS, UNEVEN), X, LABELS)
    assert_allclose(near.weights(NEW) @ np.eye(3)[LABELS], forest.predict_proba(NEW), atol=1e-7)


def test_frames_with_gaps_and_sparse_tables():
    frame = pd.DataFrame(np.where(X > 1, np.nan, X)).assign(town=np.array(list("abc"))[LABELS])
    for table in frame.rename(columns=str), scipy.sparse.csr_array(X * (X > 0)):
        forest = regressor().fit(table, Y)
        near = ForestNeighbors(forest, table, Y)
        assert_allclose(near.weights(table[:40]) @ Y, forest.predict(table[:40]), atol=1e-12)


def test_many_rows_in_several_blocks_on_any_number_of_threads():
    many = np.random.default_rng(1).normal(size=(20_000, 3))
    forest = urwald.RandomForestRegressor(4, random_state=0).fit(many, many[:, 0])
    one, three = (ForestNeighbors(forest.set_params(n_jobs=n), many).weights(many) for n in (1, 3))
    assert (one != three).nnz == 0
    assert_allclose(one @ many[:, 0], forest.predict(many), atol=1e-12)


@pytest.mark.parametrize("depth", [None, 2])
def test_proximity(depth):
    forest = regressor(max_depth=depth).fit(X, Y)
    near = ForestNeighbors(forest, X)
    together = same_leaf(forest, X)
    out = draws(forest) == 0
    both = out[:, None] & out[None]
    oob = (together & both).sum(axis=2) / np.maximum(both.sum(axis=2), 1)
    assert_array_equal(near.proximity(NEW).toarray(), same_leaf(forest, NEW).mean(axis=2))
    for expected, option in (together.mean(axis=2), False), (oob, True):
        assert_array_equal(near.proximity(oob=option).toarray(), expected)
        for k in 1, 7, 1000:
            assert_array_equal(near.proximity(k=k, oob=option).toarray(), keep_largest(expected, k))


@pytest.mark.parametrize("k", [3, ROWS])
@pytest.mark.parametrize("by", ["weight", "proximity"])
def test_kneighbors(by, k):
    near = ForestNeighbors(regressor().fit(X, Y), X)
    closeness = (near.weights if by == "weight" else near.proximity)(NEW).toarray()
    distances, indices = near.kneighbors(NEW, k, by=by)
    assert_array_equal(indices, np.argsort(-closeness, axis=1, kind="stable")[:, :k])
    assert_array_equal(distances, 1 - np.take_along_axis(closeness, indices, axis=1))


@pytest.mark.parametrize("depth", [None, 6, 2])
def test_the_closest_are_found_without_reading_the_large_leaves(depth, isa):
    many = np.random.default_rng(2).normal(size=(6000, 4))
    kept = np.arange(6000) % 7 > 0
    forest = urwald.RandomForestClassifier(40, max_depth=depth, random_state=0)
    leaves = forest.fit(many, many[:, 0] + many[:, 1] > 0, kept).apply(many)
    near = ForestNeighbors(forest, many)
    expected = (forest.apply(NEW)[:, None] == leaves).mean(axis=2) * kept
    for k in 1, 10, 100:
        assert_array_equal(near.proximity(NEW, k=k).toarray(), keep_largest(expected, k))
    own = (leaves[:30, None] == leaves).mean(axis=2) * kept * kept[:30, None]
    assert_array_equal(near.proximity(k=5)[:30].toarray(), keep_largest(own, 5))


@pytest.mark.parametrize("by", ["weight", "proximity"])
def test_the_closest_among_many_copies_are_the_first(by):
    random = np.random.default_rng(3)
    many = random.integers(0, 3, size=(40_000, 3))
    forest = urwald.RandomForestRegressor(12, n_jobs=2, random_state=0)
    near = ForestNeighbors(forest.fit(many, many.sum(axis=1) + random.normal(size=40_000)), many)
    every = (near.weights if by == "weight" else near.proximity)(many[:60]).toarray()
    distances, indices = near.kneighbors(many[:60], 7, by=by)
    assert_array_equal(indices, np.argsort(-every, axis=1, kind="stable")[:, :7])
    assert_array_equal(distances, 1 - np.take_along_axis(every, indices, axis=1))


@pytest.mark.parametrize("depth", [1, 4])
def test_the_closest_out_of_bag_are_those_of_the_whole_matrix(depth):
    many = np.random.default_rng(4).normal(size=(2000, 4))
    forest = regressor(max_depth=depth).fit(many, many.sum(axis=1), np.arange(2000) % 9 > 0)
    near = ForestNeighbors(forest, many)
    every = near.proximity(oob=True)[::20].toarray()
    for k in 1, 5, 900:
        assert_array_equal(near.proximity(k=k, oob=True)[::20].toarray(), keep_largest(every, k))


def test_proximity_on_200_000_rows():
    many = np.random.default_rng(1).normal(size=(200_000, 2))
    forest = urwald.RandomForestRegressor(3, random_state=0).fit(many, many.sum(axis=1))
    proximity, leaves = ForestNeighbors(forest, many).proximity(), forest.apply(many)
    assert proximity.shape == (200_000, 200_000)
    for row in 0, 199_999:
        assert_array_equal(proximity[[row]].toarray()[0], (leaves == leaves[row]).mean(axis=1))


@pytest.mark.parametrize("depth", [None, 1], ids=["small leaves", "large leaves"])
def test_outlier_scores(depth):
    forest = urwald.RandomForestClassifier(40, max_depth=depth, random_state=0).fit(X, LABELS)
    proximity = same_leaf(forest, X).mean(axis=2)
    for classes, given in (LABELS, LABELS), (np.zeros(ROWS), None):
        scores = ForestNeighbors(forest, X, given).outlier_scores()
        for label in np.unique(classes):
            own = classes == label
            raw = ROWS / (proximity[own][:, own] ** 2).sum(axis=1)
            raw -= np.median(raw)
            assert_allclose(scores[own], raw / (1.4826 * np.median(abs(raw))), atol=1e-9)


def test_wrong_labels_are_the_outliers():
    truth = np.arange(ROWS) % 2
    table, labels = X + 5 * truth[:, None], np.where(np.arange(ROWS) < 3, 1 - truth, truth)
    forest = urwald.RandomForestClassifier(100, random_state=0).fit(table, labels)
    assert set(ForestNeighbors(forest, table, labels).outlier_scores().argsort()[-3:]) == {0, 1, 2}


@pytest.mark.parametrize("depth", [None, 1])
def test_a_row_of_weight_zero_is_no_row(depth):
    kept = UNEVEN > 0
    near = ForestNeighbors(regressor(max_depth=depth).fit(X, Y, kept), X, Y)
    without = ForestNeighbors(regressor(max_depth=depth).fit(X[kept], Y[kept]), X[kept], Y[kept])
    for oob in False, True:
        assert near.proximity(oob=oob).nnz == without.proximity(oob=oob).nnz
    assert_array_equal(near.outlier_scores()[kept], without.outlier_scores())
    assert np.isnan(near.outlier_scores()[~kept]).all()
    assert kept[near.kneighbors(NEW, kept.sum())[1]].all()


def test_large_leaves_are_refused_or_cut_to_k():
    many = np.random.default_rng(1).normal(size=(200_000, 1))
    forest = urwald.RandomForestRegressor(2, max_depth=1, random_state=0).fit(many, many[:, 0])
    near = ForestNeighbors(forest, many)
    with pytest.raises(ValueError, match="k closest"):
        near.proximity()
    assert near.proximity(many[:50], k=4).nnz == 200
    with pytest.raises(ValueError, match="max_entries is 10"):
        ForestNeighbors(forest, many, max_entries=10).weights(many[:1])


def test_it_keeps_its_own_rows_and_model_even_in_a_pickle():
    table, target = X.copy(), Y.copy()
    forest = regressor().fit(table, target)
    expected = ForestNeighbors(forest, X, Y).quantiles(NEW, 0.3)
    near = ForestNeighbors(forest, table, target)
    table[:], target[:] = 0, 0
    forest.fit(NEW, NEW[:, 0])
    assert_array_equal(near.quantiles(NEW, 0.3), expected)
    assert_array_equal(pickle.loads(pickle.dumps(near)).quantiles(NEW, 0.3), expected)
    assert near.weights(NEW[:0]).shape == (0, ROWS)


def test_a_pickle_names_nothing_private_and_is_checked():
    near = ForestNeighbors(regressor().fit(X, Y), X, Y, max_entries=999)
    stored = pickle.dumps(near)
    assert b"_neighbors" not in stored
    assert b"_training" not in stored
    twin = pickle.loads(stored)
    assert (twin.max_entries, repr(twin)) == (999, repr(near))
    assert_array_equal(twin.y_train, Y)

    state = near.__getstate__()
    for change, message in [
        ({"version": 2}, "newer urwald"),
        ({"rows": {}}, "damaged"),
        ({"rows": state["rows"] | {"table": ("text", 1, 2)}}, "damaged"),
        ({"rows": state["rows"] | {"table": (X + 1,)}}, "not the training table"),
        ({"rows": state["rows"] | {"values": Y + 1}}, "not the training target"),
        ({"attributes": state["attributes"] | {"forest": None}}, "damaged"),
        ({"attributes": state["attributes"] | {"max_entries": 0}}, "max_entries"),
    ]:
        with pytest.raises(ValueError, match=message):
            object.__new__(ForestNeighbors).__setstate__(state | change)


def test_progress_bars_follow_the_forest(capsys):
    near = ForestNeighbors(regressor().fit(X, Y).set_params(verbose=1), X, Y)
    near.proximity(), near.outlier_scores(), near.quantiles(NEW, 0.5)
    shown = capsys.readouterr().err
    assert all(f"{name}: 100%" in shown for name in ("Neighbours", "Outlier scores", "Quantiles"))


def test_refusals():
    forest = regressor(bootstrap=False).fit(X, Y)
    near = ForestNeighbors(forest, X)
    classifier = urwald.RandomForestClassifier(3).fit(X, LABELS)
    for call, message in [
        (lambda: ForestNeighbors(forest, X[::-1]), "not the training table"),
        (lambda: ForestNeighbors(forest, X, Y + 1), "not the training target"),
        (lambda: ForestNeighbors(regressor(), X), "not fitted"),
        (lambda: near.proximity(oob=True), "no out-of-bag rows"),
        (lambda: near.proximity(NEW, oob=True), "between training rows"),
        (lambda: near.proximity(k=0), "k must be"),
        (lambda: near.kneighbors(NEW, ROWS + 1), "120 training rows"),
        (lambda: near.kneighbors(NEW, by="leaf"), "by must be"),
        (lambda: near.quantiles(NEW, 0.5), "y_train"),
        (lambda: ForestNeighbors(classifier, X, LABELS).quantiles(NEW, 0.5), "regression"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
