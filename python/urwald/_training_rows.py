"""A fitted forest with its own copy of the training rows, and the core objects built on them."""

import copy
from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core.model import Dataset, Forest, Table
from urwald._core.neighbors import IntervalWidth, Neighbors, QuantileForest
from urwald._progress import Progress


def copy_rows(dataset: Dataset) -> dict[str, Any]:
    """The table and the target as plain data, which the caller's later changes do not reach."""
    parts = {"table": dataset.table.arguments, "labels": dataset.labels, "values": dataset.values}
    return copy.deepcopy(parts)


class TrainingRows:
    """Builds the core's objects when they are first needed, and keeps them."""

    def __init__(self, forest: Forest, rows: dict[str, Any]) -> None:
        self.forest = forest
        self.rows = rows
        self._neighbors: Neighbors | None = None
        self._quantile_forest: QuantileForest | None = None
        self._widths: dict[float, list[IntervalWidth]] = {}

    def neighbors(self, threads: int, report: Progress | None) -> Neighbors:
        """Refuses rows that are not those the forest was fitted on."""
        if self._neighbors is None:
            table = Table(*self.rows["table"])
            dataset = Dataset(table, self.forest.schema, self.rows["labels"], self.rows["values"])
            self._neighbors = Neighbors(self.forest, dataset, threads, report)
        return self._neighbors

    def quantile_forest(self, threads: int, report: Progress | None) -> QuantileForest:
        """The rows indexed by leaf, with their targets ranked."""
        if self._quantile_forest is None:
            self._quantile_forest = QuantileForest(self.neighbors(threads, report), threads, report)
        return self._quantile_forest

    def quantiles(self, table: Table, q: Any, threads: int, report: Progress | None) -> Array:
        """Rows x outputs x levels, without the axis of a single output or of a scalar `q`."""
        levels = np.asarray(q)
        if levels.dtype.kind not in "fiu" or levels.ndim > 1:
            raise ValueError(f"quantiles must be a number or a list of numbers, not {q!r}")
        core = self.quantile_forest(threads, report)
        result = _by_output(core.quantiles(table, levels.ravel().tolist(), threads, report))
        return result if levels.ndim else result[..., 0]

    def intervals(
        self, table: Table, coverage: float, threads: int, report: Progress | None
    ) -> Array:
        """Rows x outputs x 2, without the axis of a single output."""
        core = self.quantile_forest(threads, report)
        if coverage not in self._widths:
            self._widths[coverage] = core.calibrate(coverage, threads, report)
        return _by_output(core.intervals(table, self._widths[coverage], threads, report))


def _by_output(result: Array) -> Array:
    return result[:, 0] if result.shape[1] == 1 else result
