"""One column of any library, reduced to numbers or to codes and their distinct values."""

import datetime as dt
from decimal import Decimal
from itertools import filterfalse
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from urwald._core.model import FeatureKind, distinct_items

Array = NDArray[Any]

# What the core reads in place.
NATIVE_DTYPES = frozenset(np.dtype(code) for code in "fdbBhHiIlLqQ")
_PROBED_ROWS = 4096
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = dt.timedelta(microseconds=1)
_TICKS_PER_MICROSECOND = {"ns": 10**3, "ps": 10**6, "fs": 10**9, "as": 10**12}


class Moment(NamedTuple):
    """A datetime, a duration or a time of day, free of its unit and zone."""

    type: str
    microseconds: float


# A cell's value in a form that is the same for every library; None is missing.
Key = bool | int | float | str | Moment | None


class Cells(NamedTuple):
    """Numbers of the given `type`, or, if there are `keys`, indices into them (-1 is missing)."""

    values: Array
    type: str = ""
    keys: list[Key] | None = None
    declared: FeatureKind = FeatureKind.numeric


def key_of(value: Any) -> Key:
    """The value of one cell that is held as a Python object."""
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value  # type: ignore[no-any-return]
    if kind is float:
        return value if value == value else None
    if kind is dt.datetime:
        return _instant(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        cells = _time_cells(np.array([value]))
        return None if np.isnat(value) else Moment(cells.type, float(cells.values[0]))
    if isinstance(value, float | Decimal | Real) and not isinstance(value, Integral):
        return float(value) if value == value else None
    if isinstance(value, np.bool_ | Integral):
        return bool(value) if isinstance(value, np.bool_) else int(value)
    if kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, dt.date | dt.timedelta | dt.time):
        return _moment(value)
    if hasattr(value, "to_timestamp"):  # A pandas period.
        return key_of(value.to_timestamp())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    # Enums, UUIDs and intervals have a text of their own; other objects' text is an address.
    lacks_text = all("__str__" not in vars(base) for base in kind.__mro__[:-1]) or isinstance(
        value, complex | np.generic | np.ndarray
    )
    if lacks_text and not isinstance(value, str):
        raise _unreadable(value)
    return str(value)


def _unreadable(value: object) -> TypeError:
    return TypeError(
        f"an argument must be a string, a time or a number, not {type(value).__name__!r}"
    )


def _moment(value: Any) -> Key:
    if hasattr(value, "asm8"):  # pandas' scalars, which may hold nanoseconds.
        return key_of(value.asm8)
    if isinstance(value, dt.timedelta):
        return Moment("duration", float(value // _MICROSECOND))
    if isinstance(value, dt.time):
        since_midnight = dt.datetime.combine(_EPOCH, value, value.tzinfo or dt.UTC) - _EPOCH
        return Moment("time", float(since_midnight // _MICROSECOND))
    is_day = not isinstance(value, dt.datetime)
    return _instant(dt.datetime.combine(value, dt.time()) if is_day else value)


def _instant(value: dt.datetime) -> Moment:
    return Moment("datetime", (value - (_EPOCH if value.tzinfo else _NAIVE_EPOCH)) / _MICROSECOND)


def _time_cells(array: Array) -> Cells:
    unit, step = np.datetime_data(array.dtype)
    if step != 1 or unit not in ("s", "ms", "us", *_TICKS_PER_MICROSECOND):
        unit = unit if unit in ("ms", "us", *_TICKS_PER_MICROSECOND) else "s"
        array = array.astype(f"{array.dtype.kind}8[{unit}]")
    ticks = array.astype(np.int64)
    if unit in _TICKS_PER_MICROSECOND:
        # Whole microseconds are taken apart first, so that they are exact as in any other unit.
        whole, rest = np.divmod(ticks, _TICKS_PER_MICROSECOND[unit])
        values: Array = whole + rest / _TICKS_PER_MICROSECOND[unit]
    else:
        values = ticks * {"s": 1e6, "ms": 1e3, "us": 1.0}[unit]
    values[np.isnat(array)] = np.nan
    return Cells(values, "datetime" if array.dtype.kind == "M" else "duration")


def checked_texts(texts: list[str]) -> list[str]:
    """Refuse what a model cannot store as UTF-8, such as a file name that was badly decoded."""
    for text in filterfalse(str.isascii, texts):
        try:
            text.encode()
        except UnicodeEncodeError:
            raise ValueError(f"{text!a} is not valid Unicode") from None
    return texts


def native_numbers(array: Array) -> Array:
    """Numbers in a dtype that the core reads, without a copy if they already are."""
    dtype = array.dtype
    if dtype in NATIVE_DTYPES:
        return array
    if dtype.kind == "b":
        return array.view(np.uint8)
    if dtype.kind == "c":
        raise ValueError("Complex data not supported")
    native = dtype.newbyteorder("=")
    return array.astype(native if native in NATIVE_DTYPES else np.float64)


def may_be_rounded(array: Array) -> bool:
    """Whether integers that became these doubles may have changed. As levels they must not."""
    return array.dtype == np.float64 and bool((np.abs(array) >= 2**53).any())


def sorted_distinct(array: Array) -> tuple[Array, Array]:
    """The distinct values of a vector that holds no objects, and each row's index among them."""
    codes, first_rows = distinct_items(array)
    distinct, ranks = np.unique(array[first_rows], return_inverse=True)
    return distinct, ranks.astype(np.int32).take(codes)


def factorize(array: Array) -> tuple[Array, list[Any]]:
    """Each object's index among the distinct ones, and those, in order of appearance."""
    # Where rows share their objects, addresses are far quicker to compare than values.
    if len(distinct_items(array[:_PROBED_ROWS])[1]) < _PROBED_ROWS // 2:
        codes, first_rows = distinct_items(array)
        values = array[first_rows].tolist()
    else:
        codes, values = np.arange(len(array), dtype=np.int32), array.tolist()
    try:
        index = {value: i for i, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        raise _unreadable(next(v for v in values if v.__hash__ is None)) from None
    if len(index) < len(values):
        codes = np.fromiter(map(index.__getitem__, values), np.int32, len(values)).take(codes)
    return codes, list(index)


def coded_cells(codes: Array, values: list[Any], declared: FeatureKind) -> Cells:
    """Cells from a library's own codes and the values that they stand for."""
    if declared is not FeatureKind.ordered and len(values) > len(codes):
        used, codes = np.unique(codes, return_inverse=True)
        values = [values[i] if i >= 0 else None for i in used.tolist()]
    are_keys = set(map(type, values)) <= {str, int, type(None)}
    return Cells(codes, "", values if are_keys else list(map(key_of, values)), declared)


def array_cells(array: Array) -> Cells:
    """The cells of a one-dimensional array of any dtype."""
    if array.dtype.kind in "fiubc":
        return Cells(native_numbers(array), "bool" if array.dtype.kind == "b" else "")
    if array.dtype.kind in "Mm":
        return _time_cells(array)
    if len(array) and type(array[0]) is float and set(map(type, array)) <= {float, type(None)}:
        return Cells(array.astype(np.float64))
    return coded_cells(*factorize(array), FeatureKind.numeric)
