"""Dataframes of any library, and arrays of objects, as named columns of cells."""

import math
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from urwald._cells import Array, Cells, array_cells, key_of, may_be_rounded
from urwald._series import series_cells, text_objects

# Below this many cells a copy costs less than looking at each column of a frame.
_CHEAP_COPY = 1 << 22
_PLAIN = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
_PLAIN |= {nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64}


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

    def sparse(self) -> Any:
        """All cells as a SciPy matrix, if they are numbers that are stored without their zeros."""
        return None


class _NarwhalsColumns(Columns):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame)
        self.names = frame.columns

    def cells(self, j: int) -> Cells:
        assert self.names is not None
        column = self.source.to_native()[self.names[j]]
        if self._dtypes[j] in _PLAIN:  # Wrapping each of thousands of columns would take seconds.
            array = column.to_numpy()
            if self._dtypes[j] is nw.Float64 or not may_be_rounded(array):
                return array_cells(array)
        return series_cells(column)

    @cached_property
    def _dtypes(self) -> list[type]:
        return list(map(type, self.source.schema.values()))

    def rows(self) -> Sequence[Sequence[Any]]:
        if self.source.implementation.is_pyarrow():  # narwhals would make a scalar of each cell.
            return list(zip(*self.source.to_native().to_pydict().values(), strict=True))
        return self.source.rows()  # type: ignore[no-any-return]

    def matrix(self) -> Array | None:
        if self.source.implementation.is_polars() and math.prod(self.shape) < _CHEAP_COPY:
            native = self.source.to_native()
            dtype, *others = set(native.dtypes)
            if not others and dtype.is_float():
                return native.to_numpy()  # type: ignore[no-any-return]
        return None


class _PandasColumns(Columns):
    """Reads a frame directly, where narwhals would cost more than a prediction."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame)
        self._labels = frame.columns.tolist()
        self.names = list(map(str, self._labels))

    def cells(self, j: int) -> Cells:
        return series_cells(self.source[self._labels[j]])

    def rows(self) -> Sequence[Sequence[Any]]:
        # One row is quicker to take, but is cast to a common type unless that is `object`.
        if self.shape[0] == 1 and (row := self.source.iloc[0]).dtype == object:
            return [row.tolist()]
        return self.source.to_numpy(dtype=object).tolist()  # type: ignore[no-any-return]

    def matrix(self) -> Array | None:
        dtype, *others = set(self.source.dtypes.tolist())
        if others or not isinstance(dtype, np.dtype) or dtype.kind not in "fiu":
            return None
        cheap = math.prod(self.shape) < _CHEAP_COPY or self._is_one_matrix()
        return self.source.to_numpy() if cheap else None

    def sparse(self) -> Any:
        sparse_dtype = sys.modules["pandas"].SparseDtype
        for dtype in self.source.dtypes:
            if not (isinstance(dtype, sparse_dtype) and dtype.kind in "fiub"):
                return None
            if key_of(dtype.fill_value) != 0:
                return None
        arrays = [column.array for _, column in self.source.items()]
        values = np.concatenate([array.sp_values for array in arrays], dtype=np.float64)
        rows = np.concatenate([array.sp_index.to_int_index().indices for array in arrays])
        starts = np.cumsum([0, *(array.npoints for array in arrays)])
        return scipy.sparse.csc_array((values, rows, starts), shape=self.shape)

    def _is_one_matrix(self) -> bool:
        """Whether the frame wraps a matrix, which pandas then hands out without a copy."""
        top = self.source.iloc[:1]
        return bool(np.may_share_memory(top.to_numpy(), top.to_numpy()))


def columns_of(X: Any) -> Columns:
    """Any table but a sparse matrix."""
    if (pandas := sys.modules.get("pandas")) and isinstance(X, pandas.DataFrame):
        return _PandasColumns(X)
    if not isinstance(X, np.ndarray | list):
        if (pyarrow := sys.modules.get("pyarrow")) and isinstance(X, pyarrow.RecordBatch):
            X = pyarrow.Table.from_batches([X])  # The only form that narwhals takes.
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _NarwhalsColumns(frame)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError("X is a lazy frame; collect it first, or use urwald.dask")
        if nw.dependencies.is_pandas_like_series(X):
            raise ValueError(
                "X must be a 2D table, but it is a Series. Take one row of a dataframe as "
                "X.iloc[[i]], and one column as X[[name]]."
            )
    if _is_rows_with_text(X):  # NumPy would pad every cell to the length of the longest.
        X = np.array(X, dtype=object)
    array = as_array(X, "X")
    if array.ndim < 2 and (array.dtype.names or isinstance(next(array.flat, 0), Mapping)):
        raise TypeError("X holds records or a dict of columns; make a dataframe of them first")
    require_matrix(array)
    return Columns(array)


def _is_rows_with_text(X: Any) -> bool:
    if not (
        isinstance(X, list) and X and isinstance(X[0], list | tuple) and str in map(type, X[0])
    ):
        return False
    return all(isinstance(row, list | tuple) and len(row) == len(X[0]) for row in X)


def as_array(values: Any, name: str) -> Array:
    """A plain NumPy array in which masked cells are missing, and numbers keep their values."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        if values.dtype.kind in "fiub":
            numbers = np.where(values.mask, np.nan, values.data)
            if values.dtype.kind == "f" or not may_be_rounded(numbers):
                return numbers
        missing: Any = values.dtype.type("NaT") if values.dtype.kind in "Mm" else None
        return np.where(values.mask, missing, values.data)
    if (text := text_objects(values)) is not None:
        return text
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from error
    if isinstance(values, list | tuple) and (array.dtype.kind == "U" or may_be_rounded(array)):
        objects = np.asarray(values, dtype=object)
        kept = str if array.dtype.kind == "U" else float
        if not all(isinstance(value, kept) for value in objects.flat):
            return objects
    return array


def require_matrix(X: Any) -> None:
    """Refuse what does not have rows and columns."""
    if X.ndim != 2:
        raise ValueError(
            f"X must be a 2D table, but its shape is {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
