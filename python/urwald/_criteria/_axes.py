"""NumPy's functions along axes, for symbols. None of them may cross from one cut to another."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from urwald._criteria._symbol import ACROSS_CUTS, Symbol, UntraceableError, numbers_of


def _inner_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    axes = range(ndim)
    chosen = tuple(axes) if axis is None else tuple(axes[a] for a in np.atleast_1d(axis).tolist())
    if 0 in chosen:
        raise UntraceableError(*ACROSS_CUTS)
    return chosen


def _reduce(operation: str, x: Symbol, axis: Any = None, *, keepdims: bool = False) -> Symbol:
    """The terms are sorted, so that their order in the array leaves no mark on the graph."""
    axes = _inner_axes(axis, x.ndim)
    terms = np.moveaxis(x.numbers, axes, range(len(axes)))
    terms = np.sort(terms.reshape(-1, *terms.shape[len(axes) :]), axis=0)
    numbers = x.graph.accumulate(operation, terms)[-1]
    boolean = x.boolean and operation in ("minimum", "maximum")
    return Symbol(x.graph, np.array(np.expand_dims(numbers, axes if keepdims else ())), boolean)


def _mean(x: Symbol, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = math.prod(x.shape[a] for a in _inner_axes(axis, x.ndim))
    return _reduce("add", x, axis, keepdims=keepdims) / count


def _of_truths(operation: str, x: Symbol, axis: Any = None, *, keepdims: bool = False) -> Symbol:
    return _reduce(operation, x != 0, axis, keepdims=keepdims)


def _cumsum(x: Symbol, axis: Any = None) -> Symbol:
    (axis,) = _inner_axes(axis, x.ndim)
    sums = x.graph.accumulate("add", np.moveaxis(x.numbers, axis, 0))
    return Symbol(x.graph, np.moveaxis(sums, 0, axis))


def _matmul(a: Any, b: Any) -> Any:
    a, b = (x if isinstance(x, Symbol) else np.asarray(x, dtype=float) for x in (a, b))
    if isinstance(b, Symbol) and b.ndim < 3:
        raise UntraceableError(*ACROSS_CUTS)
    inner = b.shape[-2] if b.ndim > 1 else b.shape[0]
    if a.shape[-1] != inner:
        raise ValueError(f"@ has {a.shape[-1]} values on its left, but {inner} on its right")
    if b.ndim == 1:
        return (a * b).sum(axis=-1)
    if a.ndim == 1 or b.ndim == 2:
        return (a[..., None] * b).sum(axis=-2)
    return (a[..., None] * b[..., None, :, :]).sum(axis=-2)


def _concatenate(parts: Any, axis: Any = 0) -> Symbol:
    first = next(part for part in parts if isinstance(part, Symbol))
    (axis,) = _inner_axes(axis, first.ndim)
    numbers = np.concatenate([numbers_of(first.graph, part) for part in parts], axis)
    return Symbol(first.graph, numbers)


def _expand_dims(x: Symbol, axis: int) -> Symbol:
    return x.with_numbers(np.expand_dims(x.numbers, _inner_axes(axis, x.ndim + 1)))


def _full_like(x: Symbol, fill_value: float, dtype: Any = float) -> Symbol:
    return x.with_numbers(x.graph.constants(np.full(x.shape, fill_value))).astype(dtype)


ALONG_AXES: dict[Any, Callable[..., Any]] = {
    np.sum: partial(_reduce, "add"),
    np.prod: partial(_reduce, "multiply"),
    **dict.fromkeys((np.max, np.amax), partial(_reduce, "maximum")),
    **dict.fromkeys((np.min, np.amin), partial(_reduce, "minimum")),
    np.nansum: lambda x, *args, **options: np.where(np.isnan(x), 0, x).sum(*args, **options),
    np.mean: _mean,
    np.any: partial(_of_truths, "maximum"),
    np.all: partial(_of_truths, "minimum"),
    np.count_nonzero: partial(_of_truths, "add"),
    np.cumsum: _cumsum,
    **dict.fromkeys((np.matmul, np.dot), _matmul),
    np.concatenate: _concatenate,
    np.stack: lambda parts, axis=0: _concatenate([np.expand_dims(p, axis) for p in parts], axis),
    np.column_stack: lambda parts: _concatenate(
        [p[:, None] if p.ndim < 2 else p for p in parts], 1
    ),
    np.expand_dims: _expand_dims,
    np.broadcast_to: lambda x, shape: x.with_numbers(np.broadcast_to(x.numbers, shape)),
    np.full_like: _full_like,
    np.zeros_like: partial(_full_like, fill_value=0),
    np.ones_like: partial(_full_like, fill_value=1),
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
}
