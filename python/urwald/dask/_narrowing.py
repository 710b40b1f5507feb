"""A table in fewer bytes, for the way to the workers. A forest depends only on its values."""

import numpy as np

from urwald._cells import Array
from urwald._core.model import Dataset, Table

_NARROW = np.dtype(np.uint8), np.dtype(np.int16)
_SAMPLED_ROWS = 256
_CELLS_PER_BLOCK = 2**16  # A block and its copies stay in the cache.


class Parcel:
    """A narrowed dataset, whose columns of 0 and 1 take a bit for each cell."""

    def __init__(self, dataset: Dataset) -> None:
        dataset = narrowed(dataset)
        self._rest = dataset.schema, dataset.labels, dataset.values, dataset.weights, dataset.groups
        self._table = dataset.table.arguments
        self._bits: dict[int, Array] = {}
        if len(self._table) == 2:
            columns, rows = self._table
            self._bits = {
                j: np.packbits(column)
                for j, column in enumerate(columns)
                if column.dtype == np.uint8 and column.max(initial=0) <= 1
            }
            self._table = [None if j in self._bits else c for j, c in enumerate(columns)], rows

    def opened(self) -> Dataset:
        """The rows, as a fit reads them."""
        if not self._bits:
            return Dataset(Table(*self._table), *self._rest)
        columns, rows = self._table
        unpacked = {j: np.unpackbits(bits, count=rows) for j, bits in self._bits.items()}
        return Dataset(
            Table([unpacked.get(j, c) for j, c in enumerate(columns)], rows), *self._rest
        )


def narrowed(dataset: Dataset) -> Dataset:
    """The same rows, with each dense column of small whole numbers in one or two bytes a cell."""
    cells, *rest = dataset.table.arguments
    if len(rest) == 1:
        columns = [(_narrow_columns(column[:, None]) or [column])[0] for column in cells]
    elif rest or not (columns := _narrow_columns(cells)):
        return dataset
    targets = dataset.labels, dataset.values, dataset.weights, dataset.groups
    return Dataset(Table(columns, dataset.table.rows), dataset.schema, *targets)


@np.errstate(invalid="ignore")
def _narrow_columns(matrix: Array) -> list[Array]:
    """A copy of every column, or nothing if most of them would stay as wide as they are."""
    sample = matrix[:: len(matrix) // _SAMPLED_ROWS + 1]
    likely = {
        dtype: (sample.astype(dtype) == sample).all(axis=0)
        for dtype in _NARROW
        if dtype.itemsize < matrix.itemsize
    }
    if 2 * np.count_nonzero(sum(likely.values())) < matrix.shape[1]:
        return []
    columns: dict[int, Array] = {}
    for dtype, chosen in (likely | {matrix.dtype: np.ones(matrix.shape[1], dtype=bool)}).items():
        chosen[list(columns)] = False
        columns |= _cast(matrix, np.flatnonzero(chosen), dtype)
    return [columns[j] for j in range(matrix.shape[1])]


def _cast(matrix: Array, chosen: Array, dtype: np.dtype[np.generic]) -> dict[int, Array]:
    """Those of the chosen columns whose every cell `dtype` can hold."""
    copies = np.empty((len(chosen), len(matrix)), dtype)
    exact = np.ones(len(chosen), dtype=bool)
    step = max(_CELLS_PER_BLOCK // matrix.shape[1], 64)
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step].T[chosen]
        copies[:, start : start + step] = block
        if dtype != matrix.dtype:
            exact &= (copies[:, start : start + step] == block).all(axis=1)
    return {j: copy for j, copy, ok in zip(chosen.tolist(), copies, exact, strict=True) if ok}
