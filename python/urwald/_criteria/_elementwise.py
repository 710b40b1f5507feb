"""NumPy's and SciPy's elementwise functions, in terms of a program's operations."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from urwald._criteria._symbol import ACROSS_CUTS, Symbol, UntraceableError, numbers_of

_LARGEST = np.finfo(np.float64).max


def record(operation: str, *operands: Any, boolean: bool = False) -> Symbol:
    """Apply an operation to symbols and constants, which broadcast within a cut."""
    symbols = [operand for operand in operands if isinstance(operand, Symbol)]
    graph = symbols[0].graph
    numbers = graph.add_all(operation, *(numbers_of(graph, operand) for operand in operands))
    if any(symbol.ndim != numbers.ndim for symbol in symbols):
        raise UntraceableError(*ACROSS_CUTS)
    return Symbol(graph, numbers, boolean)


def _are_boolean(*values: Any) -> bool:
    return all((v if isinstance(v, Symbol) else np.asarray(v)).dtype == bool for v in values)


def _truth(x: Any) -> Any:
    return x if _are_boolean(x) else np.not_equal(x, 0)


def _not(x: Any) -> Symbol:
    return record("equal", x, 0, boolean=True)


def _closed(operation: str, a: Any, b: Any) -> Symbol:
    return record(operation, a, b, boolean=_are_boolean(a, b))


def _and(a: Any, b: Any) -> Symbol:
    return _closed("multiply", _truth(a), _truth(b))


def _or(a: Any, b: Any) -> Symbol:
    return _closed("maximum", _truth(a), _truth(b))


def _xor(a: Any, b: Any) -> Any:
    return _truth(a) != _truth(b)


def _where(condition: Any, a: Any, b: Any) -> Symbol:
    return record("where", condition, a, b, boolean=_are_boolean(a, b))


def _power(x: Any, exponent: Any) -> Any:
    """Small whole and half powers are products, which are faster and more exact."""
    if isinstance(exponent, Symbol) or np.ndim(exponent) > 0:
        return record("power", x, exponent)
    if not 0 < abs(exponent) <= 32 or (2 * exponent) % 1:
        return record("power", x, exponent)
    if exponent < 0:
        return 1 / _power(x, -exponent)
    if exponent in (0.5, 1):
        return x.astype(float) if exponent == 1 else np.sqrt(x)
    if exponent % 1:
        return _power(x, exponent - 0.5) * np.sqrt(x)
    return _power(x, exponent - 1) * x if exponent % 2 else np.square(_power(x, exponent // 2))


def _log1p(x: Any) -> Any:
    u = 1 + x  # The last factor undoes the rounding of this sum.
    return np.where((u == 1) | (u == np.inf), x, np.log(u) * (x / (u - 1)))


def _expm1(x: Any) -> Any:
    u = np.exp(x)
    return np.where(u == 1, x, np.where(abs(x) > 1, u - 1, (u - 1) * (x / np.log(u))))


def _tanh(x: Any) -> Any:
    t = np.expm1(-2 * abs(x))
    return np.where(x < 0, t, -t) / (t + 2)


def _xlogy(x: Any, y: Any, log: Any = np.log) -> Any:
    zero = np.equal(x, 0)
    return np.where(zero if x is y else zero & np.equal(y, y), 0, x * log(y))


def _rel_entr(x: Any, y: Any) -> Any:
    inside = np.where((x == 0) & (y >= 0), 0, x * np.log(x / y))
    return np.where((x < 0) | (y < 0), np.where(np.isnan(x) | np.isnan(y), np.nan, np.inf), inside)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for bound in (a_min, min):
        x = x if bound is None else np.maximum(x, bound)
    for bound in (a_max, max):
        x = x if bound is None else np.minimum(x, bound)
    return x


def _nan_to_num(x: Any, *, nan: float = 0, posinf: Any = None, neginf: Any = None) -> Any:
    high = _LARGEST if posinf is None else posinf
    low = -_LARGEST if neginf is None else neginf
    return np.where(np.isfinite(x), x, np.where(x > 0, high, np.where(x < 0, low, nan)))


_AS_THEY_ARE = ("abs", "sqrt", "exp", "log", "log2", "floor", "subtract", "divide")

ELEMENTWISE: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): partial(record, name) for name in _AS_THEY_ARE},
    **{getattr(np, name): partial(_closed, name) for name in ("multiply", "minimum", "maximum")},
    np.add: lambda a, b: _or(a, b) if _are_boolean(a, b) else record("add", a, b),
    np.negative: lambda x: record("multiply", x, -1),
    np.positive: Symbol.copy,
    np.fabs: np.abs,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.power: _power,
    np.float_power: _power,
    np.ceil: lambda x: -np.floor(-x),
    np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, abs(x))),
    np.log10: lambda x: np.log(x) / np.log(10),
    np.log1p: _log1p,
    np.exp2: lambda x: 2**x,
    np.expm1: _expm1,
    np.tanh: _tanh,
    np.less: partial(record, "less", boolean=True),
    np.less_equal: partial(record, "less_equal", boolean=True),
    np.equal: partial(record, "equal", boolean=True),
    np.greater: lambda a, b: np.less(b, a),
    np.greater_equal: lambda a, b: np.less_equal(b, a),
    np.not_equal: lambda a, b: _not(np.equal(a, b)),
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == np.inf,
    np.isfinite: lambda x: abs(x) < np.inf,
    **dict.fromkeys((np.logical_and, np.bitwise_and), _and),
    **dict.fromkeys((np.logical_or, np.bitwise_or), _or),
    **dict.fromkeys((np.logical_xor, np.bitwise_xor), _xor),
    **dict.fromkeys((np.logical_not, np.invert), _not),
    np.where: _where,
    np.clip: _clip,
    np.nan_to_num: _nan_to_num,
    special.xlogy: _xlogy,
    special.xlog1py: partial(_xlogy, log=np.log1p),
    special.entr: lambda x: np.where(x < 0, -np.inf, -_xlogy(x, x)),
    special.rel_entr: _rel_entr,
    special.expit: lambda x: 1 / (1 + np.exp(-x)),
}
