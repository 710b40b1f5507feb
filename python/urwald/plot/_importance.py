"""Importance as bars."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from urwald._parameters import is_int
from urwald.plot._canvas import LITERAL, axes, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from urwald._importance import PermutationImportance

_LONGEST_NAME = 72
_FONT_SIZE = 9
_INCHES_PER_BAR = 0.21
_INCHES_PER_LETTER = 0.075


def importance(
    result: PermutationImportance, *, top: int | None = 50, ax: Axes | None = None
) -> Axes:
    """Draw the mean importance of each column, with one standard deviation over the trees.

    Parameters
    ----------
    result : PermutationImportance
        From `urwald.permutation_importance`.
    top : int or None, default=50
        Draw only this many of the most important columns.
    ax : matplotlib Axes, optional
        By default a new figure, as large as the names need.

    Returns
    -------
    matplotlib Axes
    """
    if not hasattr(result, "per_tree"):
        raise TypeError(
            f"Expected the result of urwald.permutation_importance, not {type(result).__name__}"
        )
    if top is not None and not (is_int(top) and top > 0):
        raise ValueError(f"top must be a positive integer or None, not {top!r}")
    order = np.argsort(-result.mean, kind="stable")[:top]
    names = [shortened(result.names[j], _LONGEST_NAME) for j in order]
    width = 4.5 + _INCHES_PER_LETTER * max(map(len, names))
    ax = axes(ax, width, max(2.0, 1 + _INCHES_PER_BAR * len(order)))

    places = np.arange(len(order))
    whiskers = {"ecolor": "0.25", "elinewidth": 0.8}
    ax.barh(places, result.mean[order], xerr=result.std[order], alpha=0.7, error_kw=whiskers)
    ax.axvline(0, color="0.25", linewidth=0.8)
    points_per_bar = 72 * ax.bbox.height / ax.figure.dpi / len(order)
    ax.set_yticks(places, names, fontsize=min(_FONT_SIZE, 0.9 * points_per_bar), **LITERAL)
    ax.set_ylim(len(order) - 0.4, -0.6)
    ax.set_xlabel(f"{result.metric}\n(mean ± standard deviation over trees)", **LITERAL)
    if len(order) < len(result.names):
        ax.set_title(f"the first {len(order)} of {len(result.names):,}", fontsize=_FONT_SIZE)
    return ax
