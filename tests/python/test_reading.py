"""Every container and dtype gives the core the same numbers as a plain array would."""

import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from urwald._core.model import FeatureKind
from urwald._tables import read_table
from urwald._targets import distinct_values

NAN = np.nan


def cells(reader, table):
    """The table as the core sees it, with NaN for all that is missing."""
    first, *rest = table.arguments
    if len(rest) == 3:
        first = sp.csr_array((rest[1], rest[0], first), (table.rows, table.columns)).toarray()
    matrix = np.array(first, dtype=float).T if len(rest) == 1 else first.astype(float)
    for j, feature in enumerate(reader.features):
        if feature.kind is not FeatureKind.numeric:
            matrix[matrix[:, j] < 0, j] = NAN
    return matrix


def frame(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"x": column})
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return pa.table({"x": column})
    return pd.DataFrame({"x": column})


def describe(X):
    return f"{type(X)} {X.schema if hasattr(X, 'schema') else X.dtypes.iloc[0]}"


def repeated(X, times):
    if isinstance(X, pa.Table):
        return pa.concat_tables([X] * times)
    return (pl if isinstance(X, pl.DataFrame) else pd).concat([X] * times)


def objects(*values):
    return pd.Series(list(values), dtype=object)


WORDS = ["b", None, "a", "b"]
TIMES = [dt.datetime(2024, 3, 31, 0, 30), None, dt.datetime(1969, 12, 31), dt.datetime(2024, 1, 1)]
DAYS = [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31), dt.date(1970, 1, 1)]
SPANS = [dt.timedelta(seconds=2), None, dt.timedelta(days=-1), dt.timedelta(0)]
CLOCKS = [dt.time(0, 0, 2), None, dt.time(1, 0), dt.time(0)]
AMOUNTS = [Decimal("0.1"), None, Decimal("-2.5"), Decimal("3.0")]
STAMPS = pd.Series(TIMES)

# The cells that are expected, and columns that must all give them.
SAME = {
    "integers": (
        [1, NAN, 0, 3],
        [
            *(pd.Series([1, None, 0, 3], dtype=t) for t in ("Int8", "UInt64", "Float32", float)),
            pd.Series([1, None, 0, 3], dtype="int64[pyarrow]"),
            pd.Series([1, NAN, 0, 3], dtype="float16"),
            pd.Series([1, NAN, 0, 3], dtype="Sparse[float]"),
            objects(1, pd.NA, 0, 3),
            objects(1.0, None, 0.0, 3.0),
            objects(np.int8(1), NAN, False, np.float32(3)),
            *(pl.Series([1, None, 0, 3], dtype=t) for t in (pl.Int32, pl.Int128, pl.Float32)),
            pa.array([1, None, 0, 3]),
            pa.chunked_array([[1.0, None], [0.0, 3.0]]),
        ],
    ),
    "booleans": (
        [1, NAN, 0, 1],
        [
            pd.Series([True, None, False, True], dtype="boolean"),
            pd.Series([True, None, False, True], dtype="bool[pyarrow]"),
            objects(True, NAN, False, True),
            pl.Series([True, None, False, True]),
            pa.array([True, None, False, True]),
        ],
    ),
    "decimals": ([0.1, NAN, -2.5, 3], [objects(*AMOUNTS), pl.Series(AMOUNTS), pa.array(AMOUNTS)]),
    "levels": (
        [1, NAN, 0, 1],
        [
            *(pd.Series(WORDS, dtype=t) for t in (object, "str", "string[python]", "category")),
            pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string())),
            pd.Series(pa.array(WORDS).dictionary_encode().to_pandas(types_mapper=pd.ArrowDtype)),
            pd.Categorical(WORDS, categories=["unused", "b", "a"]),
            objects(b"b", pd.NA, b"a", b"b"),
            pl.Series(WORDS),
            pl.Series(WORDS, dtype=pl.Categorical),
            pl.Series(WORDS, dtype=pl.Enum(["a", "b"])),
            pa.array(WORDS),
            pa.array(WORDS, pa.large_string()),
            pa.array(WORDS, pa.string_view()),
            pa.chunked_array([pa.array(w).dictionary_encode() for w in (WORDS[:2], WORDS[2:])]),
        ],
    ),
    "numbered levels": (
        [1, NAN, 0, 1],
        [
            pd.Categorical([7, None, 5, 7]),
            pd.Categorical([7.0, None, 5.0, 7.0], categories=[7.0, 5.0]),
            pd.Series(["7", None, "5", "7"]),
            pa.array([7, None, 5, 7]).dictionary_encode(),
        ],
    ),
    "datetimes": (
        [1711845000e6, NAN, -86400e6, 1704067200e6],
        [
            *(STAMPS.astype(f"datetime64[{unit}]") for unit in ("s", "ms", "us", "ns")),
            STAMPS.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"),
            STAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").astype(object),
            STAMPS.astype("timestamp[ns][pyarrow]"),
            objects(*TIMES),
            pd.Series(["2024-03-31T01:30+01:00", None, "1969-12-31", "2024-01-01 00:00:00Z"]),
            pl.Series(TIMES, dtype=pl.Datetime("ns")),
            pl.Series(TIMES).dt.replace_time_zone("UTC").dt.convert_time_zone("America/Lima"),
            pa.array(TIMES, pa.timestamp("s", "Asia/Kolkata")),
        ],
    ),
    "dates": (
        [86400e6, NAN, -86400e6, 0],
        [
            objects(*DAYS),
            pd.to_datetime(objects(*DAYS)),
            pd.to_datetime(objects(*DAYS)).dt.to_period("D"),
            pd.Series(DAYS, dtype="date32[pyarrow]"),
            pl.Series(DAYS),
            pl.Series(DAYS).cast(pl.String),
            pa.array(DAYS),
        ],
    ),
    "durations": (
        [2e6, NAN, -86400e6, 0],
        [
            pd.Series(SPANS),
            pd.Series(SPANS).astype("timedelta64[ns]"),
            objects(*SPANS),
            pl.Series(SPANS, dtype=pl.Duration("ms")),
            pa.array(SPANS),
        ],
    ),
    "times of day": (
        [2e6, NAN, 3600e6, 0],
        [objects(*CLOCKS), pl.Series(CLOCKS), pa.array(CLOCKS)],
    ),
}


@pytest.mark.parametrize("kind", SAME)
def test_any_form_at_fit_and_any_form_at_predict_give_the_same_cells(kind):
    expected, columns = SAME[kind]
    few = [frame(column) for column in columns]
    for training in few:
        reader, table = read_table(training)
        assert_array_equal(cells(reader, table)[:, 0], expected, err_msg=describe(training))
        for X in few:
            assert_array_equal(cells(reader, reader.table(X))[:, 0], expected, err_msg=describe(X))
    for X in few:
        times = 600 if isinstance(X, pl.DataFrame) else 20
        many = reader.table(repeated(X, times))
        assert_array_equal(cells(reader, many)[:, 0], expected * times, err_msg=describe(X))


@pytest.mark.parametrize("kind", SAME)
def test_a_column_without_values_is_missing_whatever_its_dtype(kind):
    reader, _ = read_table(frame(SAME[kind][1][0]))
    for rows in (0, 1, 80):
        gaps = [None] * rows
        for column in (
            *(pd.Series(gaps, dtype=t) for t in (object, float, "str", "category", "M8[us]")),
            *(pl.Series(gaps, dtype=t) for t in (pl.Null, pl.String, pl.Categorical)),
            *(pa.array(gaps, t) for t in (pa.null(), pa.string())),
        ):
            assert_array_equal(cells(reader, reader.table(frame(column))), np.full((rows, 1), NAN))


def test_a_column_without_values_at_fit_takes_any_type_later():
    reader, _ = read_table(frame(objects(None, None)))
    for column in (["a"], [1.5], STAMPS[:1]):
        assert np.isnan(cells(reader, reader.table(frame(column)))).all()


def test_nanoseconds_stay_apart():
    X = frame(pd.to_timedelta([1, 2, 1001], unit="ns"))
    for source in (X, pl.from_pandas(X)):
        reader, table = read_table(source)
        assert_array_equal(cells(reader, table)[:, 0], [0.001, 0.002, 1.001])
        assert_array_equal(cells(reader, reader.table(source)), cells(reader, table))


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True),
        pl.Series(["high", "low"], dtype=pl.Enum(["low", "mid", "high"])),
        pa.DictionaryArray.from_arrays([2, 0], ["low", "mid", "high"], ordered=True),
    ],
    ids=["pandas", "polars", "pyarrow"],
)
def test_ordered_categories_keep_their_order_and_their_unused_levels(column):
    reader, table = read_table(frame(column))
    assert reader.features[0].kind is FeatureKind.ordered
    assert reader.features[0].levels == ["low", "mid", "high"]
    assert_array_equal(cells(reader, table)[:, 0], [2, 0])


def test_intervals_and_enums_are_levels():
    reader, table = read_table(frame(pd.cut([15, 1, 5], [0, 2, 10, 20])))
    assert_array_equal(cells(reader, table)[:, 0], [2, 0, 1])
    red, blue = enum.Enum("Colour", "red blue")
    reader, table = read_table(frame(objects(red, blue, red)))
    assert_array_equal(cells(reader, table)[:, 0], [1, 0, 1])


def test_text_levels_are_found_after_a_reader_took_them_for_numbers():
    reader, _ = read_table(frame(["01", "2", "x"]))
    assert_array_equal(cells(reader, reader.table(frame([2, 1, 3])))[:, 0], [1, 0, NAN])
    for levels in (["01", "1"], ["a", "b"]):
        with pytest.raises(ValueError, match=r"'x'.*text at fit, but now holds numbers"):
            read_table(frame(levels))[0].table(frame([1]))


@pytest.mark.parametrize("choice", [["b"], [1], [False, True], np.array([1]), pd.Index(["b"])])
def test_categorical_features_by_name_index_or_mask(choice):
    X = pd.DataFrame({"a": pd.Categorical([3, 9]), "b": [2**60 + 1, 2**60]})
    reader, table = read_table(X, choice)
    assert [f.kind for f in reader.features] == [FeatureKind.numeric, FeatureKind.categorical]
    assert_array_equal(cells(reader, table), [[3, 1], [9, 0]])


@pytest.mark.parametrize("choice", [["c"], [2], [-1], [True], [0.5]])
def test_categorical_features_must_be_columns(choice):
    with pytest.raises(ValueError, match="categorical_features"):
        read_table(pd.DataFrame({"a": [1], "b": [2]}), choice)


@pytest.mark.parametrize(
    ("column", "shown"),
    [
        (["1,5", "2,25", "3", "4,75", "5,1"], "1,5"),
        (["1", "2", "3", "4", "5", "?"], r"\?"),
        (["$1.50", "$2", "$3", "$4", "$1,000"], r"\$"),
        (objects(1, 2, "three"), "three"),
    ],
)
def test_numbers_left_as_text_are_refused_at_fit_unless_declared(column, shown):
    with pytest.raises(ValueError, match=f"'x'.*{shown}"):
        read_table(frame(column))
    assert len(read_table(frame(column), ["x"])[0].features[0].levels) == len(column)


def test_codes_of_digits_are_levels():
    postcodes = ["01067", "10115", "20095", "50667", "80331"]
    assert read_table(frame(postcodes))[0].features[0].levels == postcodes


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_in_a_local_form_are_refused_at_fit_and_at_predict(form):
    days = pd.date_range("2024-01-01", periods=6)
    reader, _ = read_table(frame(days.strftime("%Y-%m-%d")))
    for read in (read_table, reader.table):
        with pytest.raises(ValueError, match=f"'x'.*{days[0].strftime(form)}"):
            read(frame(days.strftime(form)))
    assert len(read_table(frame(days.strftime(form)), ["x"])[0].features[0].levels) == 6


def test_a_level_is_found_under_other_spaces_and_unicode_forms():
    reader, _ = read_table(frame(["K\u00f6ln", "New York"]))
    later = frame(["Ko\u0308ln", " New\u00a0York ", "new york"])
    assert_array_equal(cells(reader, reader.table(later))[:, 0], [0, 1, NAN])
    with pytest.warns(UserWarning, match="'x' has both ' a' and 'a'"):
        reader, _ = read_table(frame(["a", " a"]))
    assert_array_equal(cells(reader, reader.table(frame(["a", " a", "a "])))[:, 0], [1, 0, NAN])


@pytest.mark.parametrize("column", [objects([1], [2]), pl.Series([[1], [2]]), objects(object(), 1)])
def test_a_cell_must_be_one_value(column):
    with pytest.raises(TypeError, match="Column 'x'"):
        read_table(frame(column))


@pytest.mark.parametrize(
    ("value", "message"), [("a\ud800", "not valid Unicode"), (10**400, "too large")], ids=["a", "b"]
)
def test_a_value_that_no_model_can_hold_is_refused(value, message):
    with pytest.raises(ValueError, match=f"Column 'x'.*{message}"):
        read_table(frame(objects(value, value)))


@pytest.mark.parametrize("X", [{"a": [1]}, [{"a": 1}], np.zeros(2, [("a", float)])])
def test_records_are_pointed_to_a_dataframe(X):
    with pytest.raises(TypeError, match="make a dataframe"):
        read_table(X)


def test_native_numbers_are_not_copied():
    matrix = np.arange(200, dtype=np.float32).reshape(50, 4)
    for X in (matrix, matrix[::-2, ::2], np.asfortranarray(matrix), matrix > 3):
        assert np.shares_memory(read_table(X)[1].arguments[0], X)
    X = pd.DataFrame({"a": np.arange(80.0), "b": np.arange(80), "c": ["u", "v"] * 40})
    for source in (X, pl.from_pandas(X), pa.Table.from_pandas(X)):
        reader, table = read_table(source)
        for read in (table, reader.table(source)):
            for name, array in zip("ab", read.arguments[0], strict=False):
                assert np.shares_memory(array, source[name].to_numpy())


def test_a_large_frame_that_wraps_a_matrix_is_read_as_that_matrix():
    matrix = np.zeros((1 << 12, 1 << 10), np.uint8)
    (read,) = read_table(pd.DataFrame(matrix, copy=False))[1].arguments
    assert np.shares_memory(read, matrix)


@pytest.mark.parametrize(
    "dtype", ["u1", "i2", ">i4", "f4", "i8", "g", "S3", "U5", "M8[s]", "T", "O"]
)
@pytest.mark.parametrize("count", [3, 5000])
def test_distinct_values_are_numpys(dtype, count):
    column = np.random.default_rng(0).integers(0, count, 20_000)[::-2].astype(dtype)
    for found, expected in zip(
        distinct_values(column, "y"), np.unique(column, return_inverse=True), strict=True
    ):
        assert found.tolist() == expected.tolist()


def test_lists_and_masked_arrays():
    reader, table = read_table([[1.5, "a", None], [2, "b", 4]])
    assert_array_equal(cells(reader, table), [[1.5, 0, NAN], [2, 1, 4]])
    reader, table = read_table(np.ma.masked_equal([[1, -9], [3, 4]], -9))
    assert_array_equal(cells(reader, table), [[1, NAN], [3, 4]])


def test_sparse_input_is_put_in_order_on_a_copy_and_may_have_categories():
    X = sp.csr_array(([5.0, 1, 2, -1], [2, 0, 0, 2], [0, 3, 3, 4]), shape=(3, 3))
    assert_array_equal(cells(*read_table(X)), [[3, 0, 5], [0, 0, 0], [0, 0, -1]])
    assert X.indices.tolist() == [2, 0, 0, 2]
    assert_array_equal(cells(*read_table(X, [2])), [[3, 0, 2], [0, 0, 1], [0, 0, 0]])
