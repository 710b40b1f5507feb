"""The top of one tree, from left to right, which leaves room for long names."""

from __future__ import annotations

import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from urwald._cells import Moment
from urwald._codecs import TIME_TYPES
from urwald._fitted import Fitted
from urwald._inspection import answer_names, column_names, model_of
from urwald._nodes import Nodes, read_nodes
from urwald._parameters import is_int
from urwald.plot._canvas import LITERAL, axes, inches, shortened, size_of, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 256
_LETTERS = 30  # In a line of a box.
_FONT_SIZE = 8
_GAP_INCHES = 0.6  # Between the boxes of two depths.
_LINE_INCHES = 0.135


def tree(forest: Any, index: int = 0, *, max_depth: int | None = 3, ax: Axes | None = None) -> Axes:
    """Draw one tree. Rows that pass a test go up, and missing values follow the solid line.

    Parameters
    ----------
    forest : fitted forest or tree
    index : int, default=0
        Which of a forest's trees.
    max_depth : int or None, default=3
        Subtrees below this depth are drawn as one dashed box.
    ax : matplotlib Axes, optional
        By default a new figure, as large as the tree needs.

    Returns
    -------
    matplotlib Axes
    """
    fitted = model_of(forest)
    trees = fitted.forest.n_trees
    if not (is_int(index) and -trees <= index < trees):
        raise ValueError(f"index is {index!r}, but there are {trees} trees")
    if max_depth is not None and not (is_int(max_depth) and max_depth >= 0):
        raise ValueError(f"max_depth must be at least 0, or None, not {max_depth!r}")
    nodes = read_nodes(fitted.forest, index % trees)
    splits = ~nodes.is_leaf & (nodes.depth < (np.inf if max_depth is None else max_depth))
    heights = _heights(nodes, splits)
    names = column_names(fitted)
    texts = {
        node: _test(fitted, names, nodes, node) if splits[node] else _answer(fitted, nodes, node)
        for node in heights
    }

    rows = splits.sum() + 1
    widths = np.zeros(max(nodes.depth[node] for node in heights) + 1)
    for node, text in texts.items():
        depth = nodes.depth[node]
        widths[depth] = max(widths[depth], inches(text, _FONT_SIZE) + _GAP_INCHES)
    ends = np.cumsum(widths)
    centres, forks = ends - widths / 2, ends - _GAP_INCHES / 5
    lines = max(text.count("\n") + 1 for text in texts.values())
    width, height = ends[-1], max(_LINE_INCHES * (lines + 1.2) * rows, 1.5)
    size = float(_FONT_SIZE)
    if ax is not None:
        size *= min(1, *np.divide(size_of(ax), (width, height)))
    ax = axes(ax, width, height)
    font: dict[str, Any] = {"fontsize": size, "va": "center", **LITERAL}
    for node, y in heights.items():
        depth = nodes.depth[node]
        x, fork = centres[depth], forks[depth]
        box = {"boxstyle": "round,pad=0.3", "edgecolor": "0.4", "linewidth": 0.7}
        box["facecolor"] = "#eaf1f8" if splits[node] else "#fdf3e3"
        box["linestyle"] = "-" if splits[node] or nodes.is_leaf[node] else "--"
        ax.text(x, y, texts[node], bbox=box, ha="center", **font)
        for child, word in ((nodes.left[node], "yes"), (nodes.right[node], "no")):
            if splits[node]:
                takes_missing = nodes.missing_left[node] == (word == "yes")
                path = [x, fork, fork, centres[depth + 1]], [y, y, heights[child], heights[child]]
                ax.plot(*path, "-" if takes_missing else ":", color="0.4", linewidth=0.8)
                ax.text(fork + 0.03, (y + heights[child]) / 2, word, color="0.3", **font)
    ax.set(xlim=(0, width), ylim=(rows - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _heights(nodes: Nodes, splits: Any) -> dict[int, float]:
    """The drawn nodes: the ends in consecutive rows, and each split between its children."""
    if splits.sum() >= _MOST_ROWS:
        raise ValueError(
            f"A picture holds {_MOST_ROWS} leaves, not {splits.sum() + 1}: lower max_depth"
        )
    heights: dict[int, float] = {}
    pending = [0]
    while pending:
        node = pending.pop()
        if splits[node]:
            pending += [nodes.right[node], nodes.left[node]]
        else:
            heights[node] = len(heights)
    for node in np.flatnonzero(splits)[::-1].tolist():
        heights[node] = (heights[nodes.left[node]] + heights[nodes.right[node]]) / 2
    return heights


def _test(fitted: Fitted, names: list[str], nodes: Nodes, node: int) -> str:
    j, threshold = nodes.feature[node], nodes.threshold[node]
    feature = fitted.reader.features[j]
    levels = [_shown(level, feature.type) for level in fitted.reader.levels(j)]
    if (left := nodes.left_levels(node)) is not None:
        rule = _one_of([levels[k] for k in left]) if len(left) else "is missing"
    elif threshold >= (len(levels) - 1 if levels else sys.float_info.max):
        rule = "is not missing" if threshold == np.inf or levels else "is finite"
    else:
        rule = "≤ " + (levels[max(int(threshold), 0)] if levels else _cut(threshold, feature.type))
    return wrapped(names[j], _LETTERS, 2) + "\n" + wrapped(rule, _LETTERS, 3)


def _one_of(levels: list[str]) -> str:
    """As many levels as fit in two lines, and a count of the others."""
    names = [shortened(level, _LETTERS - 3) for level in levels]
    count = int(np.searchsorted(np.cumsum([len(name) + 2 for name in names]), 2 * _LETTERS - 10))
    more = f" or {len(names) - count:,} more" if count < len(names) else ""
    return f"is {', '.join(names[:count])}{more}"


def _shown(level: Any, kind: str) -> str:
    return _cut(level.microseconds, kind) if isinstance(level, Moment) else str(level)


def _cut(value: float, kind: str) -> str:
    """A threshold. The core has times as microseconds."""
    if kind not in TIME_TYPES or not abs(value) < 2**57:
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e16 else f"{value:.6g}"
    if kind == "datetime":
        return str(np.datetime64(int(value // 1e6), "s")).replace("T", " ")
    return ("-" if value < 0 else "") + str(timedelta(microseconds=abs(value)))


def _answer(fitted: Fitted, nodes: Nodes, node: int) -> str:
    values = nodes.values[node]
    if fitted.classes:
        names = answer_names(fitted)
        likely = [k for k in np.argsort(-values, kind="stable")[:2] if values[k] > 0]
        lines = [f"{shortened(names[k], _LETTERS - 6)}: {values[k]:.0%}" for k in likely]
    else:
        lines = [wrapped(", ".join(f"{value:.5g}" for value in values), _LETTERS, 2)]
    return "\n".join([*lines, f"{100 * nodes.weight[node] / nodes.weight[0]:.3g}% of the sample"])
