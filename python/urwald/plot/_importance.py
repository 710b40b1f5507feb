"""Importance as bars."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from urwald._parameters import is_int
from urwald.plot._canvas import LITERAL, axes, inches, shortened, size_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from urwald._importance import PermutationImportance

_MOST_LETTERS = 100
_FONT_SIZE = 9
_INCHES_PER_BAR = 0.21
_NAME_INCHES = 5.5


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
    room, size = _NAME_INCHES, float(_FONT_SIZE)
    if ax is not None:
        width, height = size_of(ax)
        room, size = 0.7 * width, min(size, 0.85 * 72 * height / len(order))
    names = [_fitted_into(room, result.names[j], size) for j in order]
    width = 4.5 + max(inches(name, size) for name in names)
    ax = axes(ax, width, max(2.0, 1 + _INCHES_PER_BAR * len(order)))

    places = np.arange(len(order))
    whiskers = {"ecolor": "0.25", "elinewidth": 0.8}
    ax.barh(places, result.mean[order], xerr=result.std[order], alpha=0.7, error_kw=whiskers)
    ax.axvline(0, color="0.25", linewidth=0.8)
    ax.set_yticks(places, names, fontsize=size, **LITERAL)
    ax.set_ylim(len(order) - 0.4, -0.6)
    ax.set_xlabel(f"{result.metric}\n(mean ± standard deviation over trees)", **LITERAL)
    if len(order) < len(result.names):
        ax.set_title(f"the first {len(order)} of {len(result.names):,}", fontsize=_FONT_SIZE)
    return ax


def _fitted_into(room: float, name: str, size: float) -> str:
    """`name`, shortened if it is much wider than `room` inches."""
    whole = shortened(name, _MOST_LETTERS)
    return shortened(whole, max(int(len(whole) * room / max(inches(whole, size), 0.1)), 12))
