"""One column of pandas, polars or pyarrow, read without making an object of each cell."""

import sys
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from urwald._cells import Array, Cells, array_cells, coded_cells, factorize, may_be_rounded
from urwald._core.model import FeatureKind

# Below this many rows Python hashes a column before polars has planned its query.
_SHORT_COLUMN = 2048


class _Levels(NamedTuple):
    """Text or categories, as hashed by their own library. A code of -1 is missing."""

    codes: Array
    values: list[Any]
    declared: FeatureKind


def series_cells(native: Any) -> Cells:
    """The cells of a column of any dtype."""
    if _has_numpy_dtype(native):
        return array_cells(np.asarray(native.values))
    if (levels := _levels(native)) is not None:
        return coded_cells(*levels)
    series = nw.from_native(native, series_only=True)
    if series.dtype.is_nested():
        raise TypeError(f"each cell must be one value, but the type is {series.dtype}")
    # NumPy gets the bare bytes of Arrow's extension types, such as UUIDs.
    if not (series.dtype == nw.Unknown and series.implementation.is_pyarrow()):
        is_wide = series.dtype in (nw.Int128, nw.UInt128)
        array = (series.cast(nw.Float64) if is_wide else series).to_numpy()
        if not (series.dtype.is_integer() and may_be_rounded(array)):
            return array_cells(array)
    return array_cells(np.fromiter(series.to_list(), object, len(series)))


def text_objects(values: Any) -> Array | None:
    """A column of text as an array in which equal strings are one object; None for all else."""
    if isinstance(values, list) or _has_numpy_dtype(values):
        return None
    levels = _levels(values)
    if levels is None or not all(isinstance(value, str | None) for value in levels.values):
        return None
    return np.array([*levels.values, None], dtype=object).take(levels.codes)


def _has_numpy_dtype(values: Any) -> bool:
    return isinstance(getattr(values, "dtype", None), np.dtype)


def _declared(ordered: bool) -> FeatureKind:
    return FeatureKind.ordered if ordered else FeatureKind.categorical


def _levels(native: Any) -> _Levels | None:
    """None unless this is a column of text or of categories."""
    if (pandas := sys.modules.get("pandas")) and isinstance(native, pandas.Series):
        held = native.array
        if isinstance(held.dtype, pandas.CategoricalDtype):
            return _Levels(held.codes, _objects(held.categories), _declared(held.ordered))
        if isinstance(held.dtype, pandas.StringDtype):
            codes, distinct = held.factorize()
            return _Levels(codes, _objects(distinct), FeatureKind.numeric)
    if (pyarrow := sys.modules.get("pyarrow")) and isinstance(native, pyarrow.Array):
        native = pyarrow.chunked_array([native])  # The only form that narwhals takes.
    series = nw.from_native(native, allow_series=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    if (dtype := series.dtype) not in (nw.String, nw.Categorical, nw.Enum):
        return None
    if series.implementation.is_polars():
        return _polars_levels(native)
    coded = series.to_arrow().dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    codes = coded.indices.cast("int32").fill_null(-1).to_numpy()
    declared = FeatureKind.numeric if dtype == nw.String else _declared(coded.type.ordered)
    return _Levels(codes, coded.dictionary.to_pylist(), declared)


def _objects(values: Any) -> list[Any]:
    """Quicker than pandas' `tolist`, which makes an Arrow scalar of each string."""
    return np.asarray(values, dtype=object).tolist()  # type: ignore[no-any-return]


def _polars_levels(series: Any) -> _Levels:
    polars = sys.modules["polars"]
    ordered = series.dtype == polars.Enum
    declared = FeatureKind.numeric if series.dtype == polars.String else _declared(ordered)
    if not ordered and len(series) < _SHORT_COLUMN:
        return _Levels(*factorize(np.array(series.to_list(), dtype=object)), declared)
    if not ordered:
        series = series.cast(polars.Enum(series.unique().drop_nulls().cast(polars.String)))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return _Levels(codes, series.dtype.categories.to_list(), declared)
