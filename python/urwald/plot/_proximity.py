"""Rows as points that lie close where they share leaves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from urwald._cells import Array
from urwald._inspection import model_of
from urwald.plot._canvas import LITERAL, axes, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ENTRIES = 10_000_000  # Of the proximity matrix; past this each row keeps its largest.
_MOST_IN_LEGEND = 20


def proximity(neighbors: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Map the training rows by classical scaling, with 1 - proximity as the squared distance.

    Parameters
    ----------
    neighbors : ForestNeighbors, or a square matrix of proximities
    y : array-like of shape (rows,), optional
        Colours the points: floats on a scale, anything else by class. By default the `y_train` of
        `neighbors`.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    if hasattr(neighbors, "fit"):
        raise TypeError("A forest keeps no rows to map: pass ForestNeighbors(forest, X_train)")
    on_scale = None
    if hasattr(neighbors, "proximity"):
        fitted = model_of(neighbors.forest)
        if y is None and fitted.n_outputs == 1:
            y, on_scale = neighbors.y_train, not fitted.classes
        rows = fitted.forest.n_rows
        most = max(_MOST_ENTRIES // max(rows, 1), 10)
        neighbors = neighbors.proximity(k=most if most < rows else None)
    points = _scaled(neighbors)
    if y is not None and (y := np.ravel(y)).shape != (len(points),):
        raise ValueError(f"y has {y.size} values, but there are {len(points)} rows")

    ax = axes(ax, 6.4, 4.8)
    style: dict[str, Any] = {"s": np.clip(8000 / len(points), 2, 24), "alpha": 0.7, "linewidths": 0}
    if y is None:
        ax.scatter(*points.T, **style)
    elif y.dtype.kind == "f" if on_scale is None else on_scale:
        ax.figure.colorbar(
            ax.scatter(points[:, 0], points[:, 1], c=y.astype(float), **style), ax=ax, label="y"
        )
    else:
        _scatter_classes(ax, points, y, style)
    ax.set_xlabel("first scaling coordinate")
    ax.set_ylabel("second scaling coordinate")
    return ax


def _scaled(proximities: Any) -> Array:
    """The two leading eigenvectors of the doubly centred matrix, which is never formed."""
    matrix = scipy.sparse.csr_array(proximities, dtype=np.float64)
    rows = matrix.shape[0]
    if matrix.shape != (rows, rows) or rows < 3:
        raise ValueError(f"A map needs a square matrix of at least 3 rows, not {matrix.shape}")

    # The identity that is added moves no eigenvector, and keeps the solver from a zero matrix.
    def times(vector: Array) -> Array:
        centred = vector - vector.mean()
        product: Array = (matrix @ centred + matrix.T @ centred) / 4
        return np.asarray(product - product.mean() + vector)

    operator = LinearOperator((rows, rows), matvec=times, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=rows)
    values, vectors = eigsh(operator, k=2, which="LA", v0=start, tol=1e-6)
    return np.asarray(vectors * np.sqrt(np.maximum(values - 1, 0)))[:, ::-1]


def _scatter_classes(ax: Axes, points: Array, y: Array, style: dict[str, Any]) -> None:
    labels, codes = np.unique(y.astype(str) if y.dtype == object else y, return_inverse=True)
    if len(labels) > _MOST_IN_LEGEND:
        ax.scatter(points[:, 0], points[:, 1], c=codes, cmap="turbo", **style)
        return
    handles = [
        ax.scatter(*points[codes == k].T, marker="o^"[k // 10], **style) for k in range(len(labels))
    ]
    look: dict[str, Any] = {
        "loc": "best",
        "fontsize": "small",
        "markerscale": np.sqrt(30 / style["s"]),
    }
    legend = ax.legend(handles, ["class"] * len(labels), **look)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shortened(str(label), 40), **LITERAL)
