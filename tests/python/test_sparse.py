"""Training on tables so empty that only their entries are kept."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree

import urwald

ROWS, COLUMNS = 1500, 800


@pytest.fixture(scope="module")
def table():
    """Ten telling columns among rare ones, with both signs and gaps."""
    random = np.random.default_rng(0)
    density = np.where(np.arange(COLUMNS) < 10, 0.3, 0.005)
    X = random.normal(size=(ROWS, COLUMNS)).round(2) * (random.random((ROWS, COLUMNS)) < density)
    y = X[:, :10].sum(axis=1) + random.normal(0, 0.3, ROWS)
    X[random.random(X.shape) < 0.001] = np.nan
    assert np.count_nonzero(X) < X.size / 64
    return X, y


def untidy(X):
    """Each entry as two halves, in descending order of columns, beside a stored zero."""
    tidy = sp.csr_array(X)
    indices, values = [], []
    for row in range(len(X)):
        own = slice(*tidy.indptr[row : row + 2])
        indices.append([*np.tile(tidy.indices[own][::-1], 2), row % COLUMNS])
        values.append([*np.tile(tidy.data[own][::-1] / 2, 2), 0])
    starts = np.cumsum([0, *map(len, indices)])
    return sp.csr_array((np.concatenate(values), np.concatenate(indices), starts), X.shape)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (urwald.RandomForestClassifier, {}),
        (urwald.RandomForestClassifier, {"criterion": "hellinger", "class_weight": "balanced"}),
        (urwald.ExtraTreesClassifier, {"max_leaf_nodes": 50}),
        (urwald.RandomForestRegressor, {"criterion": "absolute_error", "max_features": 10}),
    ],
)
def test_every_format_gives_the_forest_of_the_dense_array(table, kind, settings):
    X, y = table
    y = y if kind is urwald.RandomForestRegressor else y > 0
    forest = kind(2, random_state=0, **settings)
    expected = forest.fit(X, y).predict_trees(X)
    assert np.corrcoef(forest.predict(X), y)[0, 1] > 0.1
    for matrix in (sp.csr_matrix(X), sp.csc_array(X), sp.coo_array(X), untidy(X)):
        assert_array_equal(forest.fit(matrix, y).predict_trees(matrix), expected)


def test_a_shallow_tree_is_scikit_learns(table):
    X, y = sp.csr_array(np.nan_to_num(table[0])), table[1]
    ours, theirs = (
        library.DecisionTreeRegressor(max_depth=5, min_samples_leaf=8).fit(X, y).predict(X)
        for library in (urwald, tree)
    )
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("kind", ["RandomForestClassifier", "ExtraTreesClassifier"])
def test_forests_are_as_accurate_as_scikit_learns(table, kind):
    X, y = sp.csr_array(np.nan_to_num(table[0])), table[1] > 0
    ours, theirs = (
        getattr(library, kind)(40, bootstrap=True, oob_score=True, random_state=0).fit(X, y)
        for library in (urwald, ensemble)
    )
    assert ours.oob_score_ > theirs.oob_score_ - 0.02


def test_a_tree_keeps_to_its_subspace(table):
    X, y = table
    forest = urwald.RandomForestRegressor(3, max_features_per_tree=20, random_state=0)
    for member in forest.fit(sp.csr_array(X), y).estimators_:
        assert 0 < np.count_nonzero(member.feature_importances_) <= 20


@pytest.mark.parametrize("rows", [1, 2, 300])
def test_very_wide_rows_reach_the_leaves_of_their_dense_form(table, rows):
    X, y = table
    wide = sp.hstack([sp.csr_array((ROWS, 5000)), sp.csr_array(X)], format="csr")
    forest = urwald.RandomForestRegressor(3, random_state=0).fit(wide, y)
    assert_array_equal(forest.apply(wide[:rows]), forest.apply(wide[:rows].toarray()))


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_frame_of_sparse_columns_stays_sparse_and_keeps_its_names():
    rng = np.random.default_rng(0)
    words = pd.Series(rng.integers(0, 200, 10_000))
    X, y = pd.get_dummies(words, prefix="w", sparse=True, dtype=float), words % 3
    X["flag"] = pd.arrays.SparseArray(words == 7)
    X["gappy"] = pd.arrays.SparseArray(np.where(words == 8, np.nan, 0), fill_value=0)
    forest = urwald.RandomForestRegressor(2, max_depth=8, random_state=0)
    expected = forest.fit(X.sparse.to_dense(), y).predict(X.sparse.to_dense())
    assert peak_bytes(lambda: forest.fit(X, y).predict(X)) < X.size * 8 / 4
    assert np.array_equal(forest.predict(X.iloc[:, ::-1]), expected)

    imputer = urwald.ForestImputer(n_estimators=2, random_state=0)
    part = X.iloc[:500, -3:]
    filled = imputer.fit_transform(part)
    assert part.gappy.isna().any() and filled.dtypes.equals(part.dtypes)
    assert np.array_equal(filled.gappy, np.zeros(500))


def test_sparse_columns_filled_with_another_value_keep_it():
    values = np.tile([np.nan, 0, 1], 30)
    X, y = pd.DataFrame({"a": pd.arrays.SparseArray(values)}), np.arange(90) % 3
    assert urwald.DecisionTreeClassifier().fit(X, y).score(X, y) == 1


def test_one_long_text_in_a_list_of_rows_does_not_widen_every_cell():
    rows = [[0.5, "a"]] * 2000 + [[1.5, "b" * 2000]]
    assert peak_bytes(lambda: urwald.DecisionTreeRegressor().fit(rows, np.arange(2001))) < 2**21
