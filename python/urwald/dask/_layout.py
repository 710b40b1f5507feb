"""How many shards a partitioned table needs, and how many of them a tree can see."""

import math
from typing import Any, NamedTuple

from urwald._parameters import is_int
from urwald.dask._survey import Survey

MODEL_BYTES_PER_ROW = 100
"""A task hands back its trees once they take so much for each of its rows."""

# Dask lets stored data fill 70% of a worker's memory, and ends the worker at 95%.
_SHARE_OF_MEMORY = 0.2
# Bytes beside the rows' own: ranks and distinct values; targets; a bag and a few growing trees.
_PER_CELL, _PER_COARSE_CELL, _PER_ROW, _PER_ROW_AND_THREAD = 12, 3, 60, 200
# Each window is ranked anew, and a shard's out-of-bag figures may rest on one window's trees.
_MOST_OVERLAPPING, _LEAST_TREES_PER_WINDOW = 8, 25


class Layout(NamedTuple):
    """Window `i` is the `width` shards from shard `i` on, in a ring. A tree sees one window."""

    shards: int
    width: int = 1

    @property
    def share(self) -> float:
        """Of the table's rows, in one window."""
        return self.width / self.shards

    def window(self, first: int) -> list[int]:
        """The shards in a window."""
        return [(first + i) % self.shards for i in range(self.width)]


def given_layout(shards: Any, width: Any) -> Layout | None:
    """The layout that the arguments of `fit` ask for, if they ask for one."""
    if shards is None and width is None:
        return None
    if not (is_int(shards) and shards >= 2):
        if shards is None:
            raise ValueError("shards_per_tree needs shards too")
        raise ValueError(f"shards must be None or an int of at least 2, not {shards!r}")
    if width is not None and not (is_int(width) and 1 <= width < shards):
        raise ValueError(
            f"shards_per_tree must be None or an int from 1 to {shards - 1}, not {width!r}"
        )
    return Layout(int(shards), int(width or 1))


def widest_layout(surveys: list[Survey], trees: int, threads: int, memory_limit: float) -> Layout:
    """The most rows for a tree, short of all, with which a worker stays within its limit."""
    rows = sum(found.rows for found in surveys)
    coarse = sum(found.coarse_cells for found in surveys)
    fine = sum(found.cells for found in surveys) - coarse
    table = sum(found.size for found in surveys) + _PER_CELL * fine + _PER_COARSE_CELL * coarse

    def fits(layout: Layout) -> bool:
        busy = min(threads, math.ceil(trees / layout.shards))
        per_row = _PER_ROW + MODEL_BYTES_PER_ROW + _PER_ROW_AND_THREAD * busy
        return (table + per_row * rows) * layout.share <= _SHARE_OF_MEMORY * memory_limit

    disjoint = Layout(max(2, int(table / (_SHARE_OF_MEMORY * memory_limit))))
    while not fits(disjoint):
        disjoint = Layout(disjoint.shards + 1)
    most = min(_MOST_OVERLAPPING, trees // _LEAST_TREES_PER_WINDOW, rows)
    overlapping = [
        Layout(shards, width) for shards in range(most + 1) for width in range(2, shards)
    ]
    return max([disjoint, *filter(fits, overlapping)], key=lambda layout: layout.share)
