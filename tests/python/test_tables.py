"""Tables as users hold them, through fit and predict."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from urwald import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor


def regressor(**parameters):
    return RandomForestRegressor(**{"n_estimators": 10, "random_state": 0, **parameters})


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=300),
            "count": rng.integers(0, 9, 300),
            "flag": rng.random(300) < 0.5,
            "kind": pd.Categorical(rng.choice(list("ade"), 300)),
            "when": pd.to_datetime(rng.integers(1.6e9, 1.7e9, 300), unit="s", utc=True),
        }
    ).astype({"when": "datetime64[ns, UTC]"})
    y = X["size"] + X["count"] / 3 + X["flag"] + 2 * (X["kind"] == "d") + X["when"].dt.year
    forest = regressor(max_features=None).fit(X, y)
    assert forest.feature_importances_.min() > 0.01
    return X, y, forest


def test_missing_or_not_is_a_candidate_split():
    X, y = [[0], [0], [0], [np.nan], [np.nan]], [0, 0, 0, 1, 1]
    assert_array_equal(DecisionTreeClassifier().fit(X, y).predict(X), y)


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [1, 0, 0, 0]])
def test_a_gap_first_seen_at_predict_goes_to_the_heavier_child(y):
    tree = DecisionTreeClassifier().fit([[0], [1], [2], [3]], y)
    assert_array_equal(tree.predict([[0], [1], [np.nan], [2], [3]]), [*y[:2], 0, *y[2:]])


@pytest.mark.filterwarnings("ignore:No value of column")
def test_a_new_level_is_missing(mixed):
    X, _, forest = mixed
    unknown = forest.predict(X.assign(kind="f"))
    assert_array_equal(unknown, forest.predict(X.assign(kind=None)))
    for level in "ade":
        assert (unknown != forest.predict(X.assign(kind=level))).any()


FORMS = {
    "other order of categories": lambda X: X.assign(
        kind=X["kind"].cat.set_categories(list("ezda"))
    ),
    "strings": lambda X: X.astype({"kind": str}),
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "microseconds": lambda X: X.assign(when=X["when"].dt.as_unit("us")),
    "another zone": lambda X: X.assign(when=X["when"].dt.tz_convert("Asia/Kathmandu")),
    "integers as floats": lambda X: X.astype({"count": float, "flag": object}),
    "another index": lambda X: X.set_axis([7] * len(X)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_same_table_in_another_form_gives_the_same_answers_and_model(mixed, form):
    X, y, forest = mixed
    expected = forest.predict(X)
    for rows in (1, 5, len(X)):
        assert_array_equal(forest.predict(form(X[:rows])), expected[:rows])
    assert_array_equal(regressor(max_features=None).fit(form(X), y).predict(X), expected)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("rows", [1, 300])
def test_columns_are_matched_by_name(mixed, library, rows):
    X, forest = mixed[0][:rows], mixed[2]
    assert_array_equal(forest.predict(library(X.iloc[:, ::-1])), forest.predict(X))
    with pytest.raises(ValueError, match="now missing:\n- flag"):
        forest.predict(library(X.drop(columns="flag")))
    with pytest.raises(ValueError, match="unseen at fit time:\n- extra"):
        forest.predict(library(X.assign(extra=1)))
    with pytest.raises(ValueError, match=r"'size'.*'1,5'"):
        forest.predict(library(X.assign(size=["2"] * (rows - 1) + ["1,5"])))
    with pytest.raises(ValueError, match=r"'when'.*datetimes at fit, but now holds numbers"):
        forest.predict(library(X.assign(when=1.7e9)))


def test_numbered_columns_are_matched_too_but_are_no_feature_names():
    X = pd.DataFrame(np.random.default_rng(0).random((40, 3)))
    forest = regressor().fit(X, X[0])
    assert not hasattr(forest, "feature_names_in_")
    assert_array_equal(forest.predict(X[[2, 0, 1]]), forest.predict(X.to_numpy()))


def test_names_on_one_side_only_warn_and_repeated_names_are_refused(mixed):
    X, y, forest = mixed
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(forest.predict(X.to_numpy()), forest.predict(X))
    with pytest.warns(UserWarning, match="fitted without feature names"):
        regressor().fit(X.to_numpy(), y).predict(X)
    with pytest.raises(ValueError, match="more than one column named 'size'"):
        regressor().fit(X[["size", "size"]], y)


def unaligned(X):
    result = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    result[:] = X
    return result


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "masked": np.ma.masked_invalid,
    **{code: lambda X, code=code: X.astype(code) for code in (">f8", ">i4", *"efgbBhHiIqQO")},
    **{f: lambda X, f=f: sp.coo_array(X).asformat(f) for f in ("csr", "csc", "coo", "lil", "dok")},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_array_is_as_the_plain_one_and_is_not_modified(layout):
    plain = np.random.default_rng(0).integers(0, 6, (70, 4)).astype(float)
    y = plain @ [1, 2, 3, 4]
    X = layout(plain.copy())
    expected = regressor().fit(plain, y)
    assert_array_equal(expected.predict(X), expected.predict(plain))
    assert_array_equal(regressor().fit(X, y).predict(plain), expected.predict(plain))
    assert_array_equal(X.toarray() if sp.issparse(X) else X, plain)


def test_a_column_of_4000_levels_costs_no_accuracy_and_does_not_fool_oob():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((24_000, 4)), columns=list("abcd"))
    y = 3 * X["a"] + 2 * X["b"] * X["c"] + rng.normal(0, 0.5, len(X))
    ids = rng.integers(0, 4000, len(X))

    def errors(table):
        forest = regressor(n_estimators=60, oob_score=True).fit(table[:12_000], y[:12_000])
        return np.mean((forest.predict(table[12_000:]) - y[12_000:]) ** 2), forest.oob_error_

    held_out, oob = errors(X.assign(id=pd.Categorical(ids)))
    assert held_out < 1.01 * min(errors(X)[0], errors(X.assign(id=ids))[0])
    assert oob == pytest.approx(held_out, rel=0.08)


def test_a_huge_sparse_matrix_is_never_made_dense():
    size = 200_000  # Dense, this would take 320 GB.
    y = 1 - np.arange(size) % 2
    X = sp.eye_array(size, format="csr") + sp.csr_array((y, (np.arange(size), 0 * y)), (size, size))
    tree = DecisionTreeClassifier().fit(X, y)
    assert_array_equal(tree.predict(X), y)


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1, np.nan, np.nan]}, r"y contains NaN at row 2"),
        ({"y": [0, -np.inf, 1, 0]}, r"y contains -inf at row 1"),
        ({"y": [0, 1, 0, None]}, r"y contains .* at row 3"),
        ({"y": pd.Series([0, pd.NA, 1, 0], dtype="Int8")}, r"y contains .* at row 1"),
        ({"y": [0, 1, 0]}, "X has 4 rows and y has 3"),
        ({"sample_weight": [1, 1, -1, -2]}, r"sample_weight contains -1.0 at row 2"),
        ({"sample_weight": [1, np.nan, 1, 1]}, r"sample_weight contains NaN at row 1"),
        ({"sample_weight": [1, 1, "a", 1]}, r"sample_weight must hold numbers, but row 2"),
        ({"sample_weight": [0, 0, 0, 0]}, "sample_weight is zero"),
        ({"groups": ["a", None, "b", "b"]}, "groups contains None at row 1"),
        ({"groups": [1, 2]}, "groups has 2"),
    ],
)
def test_bad_rows_are_named(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        kind(2).fit(**{"X": np.eye(4), "y": [0, 1, 0, 1], **arguments})


def test_a_batch_in_which_no_level_is_known_is_reported(recwarn):
    X = pd.DataFrame({"month": ["may", "jun"] * 50})
    tree = DecisionTreeClassifier().fit(X, [0, 1] * 50)
    tree.predict(X.replace("may", "jul"))
    tree.predict(X.assign(month=None))
    assert not recwarn
    with pytest.warns(UserWarning, match="'month'.* missing: it has 'May'") as caught:
        tree.predict(X.assign(month=X.month.str.title()))
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match=r"X\.iloc\[\[i\]\]"):
        tree.predict(X.iloc[0])


def test_a_constraint_finds_a_column_whose_label_is_a_number():
    X = pd.DataFrame({2024: [0, 1, 2, 3], 2023: 0})
    forest = regressor(monotonic_cst={2024: 1}, min_samples_split=2).fit(X, [4, 3, 2, 1])
    assert np.ptp(forest.predict(X)) == 0


@pytest.mark.parametrize("rows", [5, 200])
@pytest.mark.parametrize("hold", [np.asarray, pd.DataFrame, pl.DataFrame, sp.csr_array])
@pytest.mark.parametrize("dtypes", [(np.float32, np.float64), (np.float64, np.float32)])
def test_levels_match_across_float32_and_float64(dtypes, hold, rows):
    labels = np.arange(200) % 6
    X = np.array([0.1, 1 / 3, 0.1 * 3 * 10, -7.7e-9, 2, np.inf])[labels, None]
    tree = DecisionTreeClassifier(categorical_features=[0]).fit(hold(X.astype(dtypes[0])), labels)
    assert_array_equal(tree.predict(hold(X[:rows].astype(dtypes[1]))), labels[:rows])


@pytest.mark.parametrize(
    ("levels", "new"),
    [
        ([2.0**24, 1], 2.0**24 + 1),  # Another id.
        ([0.5, 0.1], 0.5 + 1e-12),  # Neither side was float32.
        ([0.1, 0.1 + 1e-12], float(np.float32(0.1))),  # Either would do.
        ([0.5, 1], 1e300),
        ([0.5, np.inf], 1e300),
    ],
)
def test_a_number_that_is_only_near_a_level_is_new(levels, new):
    labels = np.repeat([0, 1, 2], [20, 20, 60])
    X = np.array([*levels, np.nan])[labels, None]
    tree = DecisionTreeClassifier(categorical_features=[0]).fit(X, labels)
    assert tree.predict([[levels[0]], [levels[1]], [new]]).tolist() == [0, 1, 2]
