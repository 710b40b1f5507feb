"""Dataframes of any library, and arrays of objects, as named columns of cells."""

import sys
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from urwald._cells import Array, Cells, array_cells, coded_cells, factorize
from urwald._core.model import FeatureKind

# Below this many cells a copy costs less than looking at each column of a frame.
_CHEAP_COPY = 1 << 22
# Below this many rows Python hashes a column before polars has planned its query.
_SHORT_COLUMN = 2048


class Columns:
    """A table that is read a column at a time. This base class reads a NumPy matrix."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.shape: tuple[int, int] = source.shape
        self.names: list[str] | None = None

    def cells(self, j: int) -> Cells:
        """Column `j`."""
        return array_cells(self.source[:, j])

    def rows(self) -> Sequence[Sequence[Any]]:
        """All cells as Python objects, which is the quickest way to read a few rows."""
        return self.source.tolist()  # type: ignore[no-any-return]

    def matrix(self) -> Array | None:
        """All cells as one matrix, if they are plain numbers and that is cheap."""
        return self.source if self.source.dtype.kind in "fiubc" else None


class _NarwhalsColumns(Columns):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame)
        self.names = frame.columns

    def cells(self, j: int) -> Cells:
        assert self.names is not None
        return _series_cells(self.source.get_column(self.names[j]))

    def rows(self) -> Sequence[Sequence[Any]]:
        if self.source.implementation.is_pyarrow():  # narwhals would make a scalar of each cell.
            return list(zip(*self.source.to_native().to_pydict().values(), strict=True))
        return self.source.rows()  # type: ignore[no-any-return]

    def matrix(self) -> Array | None:
        if self.source.implementation.is_polars() and np.prod(self.shape) < _CHEAP_COPY:
            native = self.source.to_native()
            dtype, *others = set(native.dtypes)
            if not others and dtype.is_float():
                return native.to_numpy()  # type: ignore[no-any-return]
        return None


class _PandasColumns(Columns):
    """Reads NumPy-backed columns directly, where narwhals would cost more than a prediction."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame)
        self._labels = frame.columns.tolist()
        self.names = list(map(str, self._labels))

    def cells(self, j: int) -> Cells:
        series = self.source[self._labels[j]]
        if isinstance(series.dtype, np.dtype):
            return array_cells(series.to_numpy())
        if series.dtype.name == "category":
            held = series.array
            return coded_cells(held.codes, held.categories.tolist(), _declared(held.ordered))
        return _series_cells(nw.from_native(series, series_only=True))

    def rows(self) -> Sequence[Sequence[Any]]:
        # One row is quicker to take, but is cast to a common type unless that is `object`.
        if self.shape[0] == 1 and (row := self.source.iloc[0]).dtype == object:
            return [row.tolist()]
        return self.source.to_numpy(dtype=object).tolist()  # type: ignore[no-any-return]

    def matrix(self) -> Array | None:
        dtype, *others = set(self.source.dtypes.tolist())
        plain = not others and isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        return self.source.to_numpy() if plain and np.prod(self.shape) < _CHEAP_COPY else None


def _declared(ordered: bool) -> FeatureKind:
    return FeatureKind.ordered if ordered else FeatureKind.categorical


def _series_cells(series: nw.Series[Any]) -> Cells:
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _level_cells(series)
    if dtype.is_nested():
        raise TypeError(f"each cell must be one value, but the type is {dtype}")
    if dtype in (nw.Int128, nw.UInt128):
        series = series.cast(nw.Float64)
    return array_cells(series.to_numpy())


def _level_cells(series: nw.Series[Any]) -> Cells:
    """Strings and categories, which their library hashes without making an object of each."""
    text = series.dtype == nw.String
    if series.implementation.is_polars():
        return _polars_level_cells(series.to_native())
    if text and series.implementation.is_pandas():
        codes, distinct = series.to_native().factorize()
        return coded_cells(codes, distinct.tolist(), FeatureKind.numeric)
    coded = series.to_arrow().dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    codes = coded.indices.cast("int32").fill_null(-1).to_numpy()
    declared = FeatureKind.numeric if text else _declared(coded.type.ordered)
    return coded_cells(codes, coded.dictionary.to_pylist(), declared)


def _polars_level_cells(series: Any) -> Cells:
    polars = sys.modules["polars"]
    ordered = series.dtype == polars.Enum
    declared = FeatureKind.numeric if series.dtype == polars.String else _declared(ordered)
    if not ordered and len(series) < _SHORT_COLUMN:
        return coded_cells(*factorize(series.to_list()), declared)
    if not ordered:
        series = series.cast(polars.Enum(series.unique().drop_nulls().cast(polars.String)))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return coded_cells(codes, series.dtype.categories.to_list(), declared)


def columns_of(X: Any) -> Columns:
    """Any table but a sparse matrix."""
    if (pandas := sys.modules.get("pandas")) and isinstance(X, pandas.DataFrame):
        return _PandasColumns(X)
    if not isinstance(X, np.ndarray | list):
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _NarwhalsColumns(frame)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError("X is a lazy frame; collect it first, or use urwald.dask")
    array = as_array(X, "X")
    require_matrix(array)
    return Columns(array)


def as_array(values: Any, name: str) -> Array:
    """A plain NumPy array in which masked cells are missing and numbers never become text."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        if values.dtype.kind in "fiub":
            return np.where(values.mask, np.nan, values.data)
        missing: Any = values.dtype.type("NaT") if values.dtype.kind in "Mm" else None
        return np.where(values.mask, missing, values.data)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from error
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        objects = np.asarray(values, dtype=object)
        if not all(isinstance(value, str) for value in objects.flat):
            return objects
    return array


def require_matrix(X: Any) -> None:
    """Refuse what does not have rows and columns."""
    if X.ndim != 2:
        raise ValueError(
            f"X must be a 2D table, but its shape is {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
