"""The out-of-bag error over the number of trees."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from urwald._inspection import model_of
from urwald.plot._canvas import axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def oob_curve(forest: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the out-of-bag error after 1, 2, ... trees. Where it is flat, there are enough.

    Parameters
    ----------
    forest : estimator fitted with ``oob_score=True``
    ax : matplotlib Axes, optional
    **style
        Passed to ``Axes.plot``, such as a `label` to tell several forests apart.

    Returns
    -------
    matplotlib Axes
    """
    classifies = bool(model_of(forest).classes)
    curve = forest.oob_curve_
    ax = axes(ax)
    ax.plot(np.arange(1, len(curve) + 1), curve, **style)
    ax.set_xlabel("trees")
    ax.set_ylabel(
        "out-of-bag " + ("misclassification rate" if classifies else "mean squared error")
    )
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.3)
    return ax
