"""A tree's nodes as NumPy arrays: what views, plots and exporters read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from urwald import _core

if TYPE_CHECKING:
    from urwald._core.model import Forest


@dataclass(frozen=True)
class Nodes:
    """Arrays by node. The root is node 0, and children come after their parent.

    A leaf has -1 for its children and feature, and NaN for its threshold. A value at or below the
    threshold goes left. For a feature in `positions` that value is the position of the row's
    level, where -1 marks a level that this tree treats as missing.
    """

    left: NDArray[np.int64]
    right: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    depth: NDArray[np.int64]
    weight: NDArray[np.float64]
    rows: NDArray[np.uint32]  # empty if the tree came without them
    values: NDArray[np.float64]  # (nodes, width); above the leaves, their weighted mean
    positions: dict[int, NDArray[np.int32]]

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        """Whether each node is a leaf."""
        return self.left < 0

    def left_levels(self, node: int) -> NDArray[np.intp] | None:
        """Return the seen levels that a split sends left, or None unless it is categorical."""
        positions = self.positions.get(int(self.feature[node]))
        if positions is None:
            return None
        return np.flatnonzero((positions >= 0) & (positions <= self.threshold[node]))


def read_nodes(forest: Forest, index: int) -> Nodes:
    """Unpack tree `index` of a core forest."""
    return Nodes(**_core.exchange.read_nodes(forest, index))
