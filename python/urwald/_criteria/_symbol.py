"""The array that a formula is traced with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import numpy as np

from urwald._cells import Array
from urwald._criteria._graph import Graph


class UntraceableError(TypeError):
    """A formula does something that a program cannot."""

    def __init__(self, deed: str, advice: str) -> None:
        super().__init__(
            f"the criterion cannot be traced, as it {deed}. {advice}. To run it as it is, more "
            "slowly, set callback=True in register_criterion or in its class"
        )


def _refusal(deed: str, advice: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise UntraceableError(deed, advice)

    return refuse


def _method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


ACROSS_CUTS = (
    "mixes the cuts, which are on the first axis",
    "Work on the last axis: p.sum(axis=-1), p[..., 0], p @ cost, s.weight[..., None] * vector",
)


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array with one row for each cut, and records what is done to it.

    `numbers` has one such row, and holds the graph's number for each element.
    """

    functions: ClassVar[dict[Any, Callable[..., Any]]] = {}
    """What NumPy's and SciPy's functions do to a symbol."""

    def __init__(self, graph: Graph, numbers: Array, boolean: bool = False) -> None:
        if numbers.shape[:1] != (1,):
            raise UntraceableError(*ACROSS_CUTS)
        self.graph = graph
        self.numbers = numbers
        self.boolean = boolean

    def with_numbers(self, numbers: Array) -> Symbol:
        """The same kind of symbol with other elements."""
        return Symbol(self.graph, numbers, self.boolean)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape with a single cut."""
        return self.numbers.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self.numbers.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        """Booleans or doubles."""
        return np.dtype(bool if self.boolean else float)

    def astype(self, dtype: Any) -> Symbol:
        """Booleans as numbers, or numbers as doubles."""
        if np.dtype(dtype) != float and not (self.boolean and np.dtype(dtype).kind in "iuf"):
            raise UntraceableError(f"converts to {np.dtype(dtype)}", "Keep to doubles")
        return Symbol(self.graph, self.numbers.copy())

    def copy(self) -> Symbol:
        """A symbol that changes in place do not reach."""
        return self.with_numbers(self.numbers.copy())

    def __getitem__(self, key: Any) -> Symbol:
        return self.with_numbers(self.numbers[_within_a_cut(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.numbers[_within_a_cut(key)] = numbers_of(self.graph, value)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        mask = options.pop("where", None) if out else None
        result = self._call(function, inputs, options)
        if out is None:
            return result
        if not isinstance(out[0], Symbol):
            raise UntraceableError(
                "writes into a plain array", "Write x = x + y, or start from np.zeros_like(p)"
            )
        out[0][...] = result if mask is None else np.where(mask, result, out[0])
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self._call(function, args, options)

    def _call(self, function: Any, args: Any, options: dict[str, Any]) -> Any:
        if function not in self.functions:
            known = ", ".join(sorted({known.__name__ for known in self.functions}))
            raise UntraceableError(f"calls {function.__name__}", f"Write it with {known}")
        return self.functions[function](*args, **options)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UntraceableError(f"uses .{name} of an array", ACROSS_CUTS[1])

    sum, prod, mean, cumsum = map(_method, (np.sum, np.prod, np.mean, np.cumsum))
    max, min, any, all = map(_method, (np.max, np.min, np.any, np.all))
    clip, dot = _method(np.clip), _method(np.dot)

    __bool__ = _refusal(
        "branches on a value, with if, and, or, not, or Python's min or max",
        "Write np.where(condition, a, b), &, |, ~, np.minimum and np.maximum",
    )
    __float__ = __int__ = __index__ = __round__ = _refusal(
        "needs a plain number, as float() and math.log do",
        "Call NumPy's function, such as np.log, in place of math's",
    )
    __array__ = _refusal(
        "needs a plain array, as np.array and np.asarray do",
        "Use the argument as it is, and join values with np.stack([a, b], axis=-1)",
    )
    __len__ = __iter__ = _refusal(ACROSS_CUTS[0], ACROSS_CUTS[1] + ", p.shape[-1]")


def numbers_of(graph: Graph, value: Any) -> Array:
    """The graph's numbers for a symbol or for constants."""
    return value.numbers if isinstance(value, Symbol) else graph.constants(np.asarray(value))


def _within_a_cut(key: Any) -> tuple[Any, ...]:
    parts = key if isinstance(key, tuple) else (key,)
    if any(isinstance(part, Symbol) for part in parts):
        raise UntraceableError(
            "selects by value, as in p[p > 0]", "Write np.where(p > 0, a, b), or xlogy(p, p)"
        )
    if parts[0] is not Ellipsis and not (isinstance(parts[0], slice) and parts[0] == slice(None)):
        raise UntraceableError(*ACROSS_CUTS)
    return parts
