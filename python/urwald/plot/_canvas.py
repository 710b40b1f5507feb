"""Axes and text for all plots."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

from urwald._extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Text properties that keep a name such as $a_b$ from being read as mathematics or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    """`ax`, or the axes of a new figure of this size in inches."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", extra="plot")
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def size_of(ax: Axes) -> tuple[float, float]:
    """Width and height in inches."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def inches(text: str, size: float) -> float:
    """The width of the longest line of `text` at this font size, with a little to spare."""
    paths = require("matplotlib.textpath", extra="plot").text_to_path
    font = require("matplotlib.font_manager", extra="plot").FontProperties(size=size)
    widths = [paths.get_text_width_height_descent(s, font, False)[0] for s in text.splitlines()]
    return float(1.1 * max(widths, default=0) / 72)


def shortened(text: str, most: int) -> str:
    """`text` on one line, cut in the middle if need be: similar names differ at the ends."""
    text = " ".join(text.splitlines())
    if len(text) <= most:
        return text
    head = most // 2
    return text[:head] + "…" + text[len(text) - (most - head - 1) :]


def wrapped(text: str, width: int, lines: int) -> str:
    """`text` in lines of at most `width` characters, shortened to fill about `lines` of them."""
    return textwrap.fill(shortened(text, width * lines), width, break_on_hyphens=False)
