"""Nodes as users see them numbered: depth first, as in scikit-learn."""

import numpy as np

from urwald._cells import Array
from urwald._core.model import Forest


class NodeNumbers:
    """Translates the core's ids, which keep siblings together for the sake of prediction."""

    def __init__(self, forest: Forest) -> None:
        by_tree = [forest.depth_first_ids(index) for index in range(forest.n_trees)]
        ends = np.cumsum([len(ids) for ids in by_tree])
        self._starts = np.concatenate([[0], ends[:-1]])
        self._columns = np.concatenate(
            by_tree, dtype=np.result_type(np.uint32, np.min_scalar_type(ends[-1]))
        )
        for start, end in zip(self._starts.tolist(), ends.tolist(), strict=True):
            self._columns[start:end] += start

    def of_leaves(self, leaves: Array) -> Array:
        """The core's `apply`, with a column for each tree."""
        columns: Array = leaves.reshape(-1, len(self._starts)) + self._starts
        np.subtract(self.of_columns(columns), self._starts, out=columns, dtype=np.intp)
        return columns

    def of_columns(self, columns: Array) -> Array:
        """Nodes that are counted through all trees, as in the core's `decision_path`."""
        return self._columns.take(columns)
