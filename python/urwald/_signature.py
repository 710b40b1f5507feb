"""Tells users' functions apart, also after they have been pickled and restored."""

import hashlib
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType

import numpy as np

_DEPTH = 8


def signature(function: object) -> str:
    """A name with a digest of the code, and of the values that the function closes over.

    What can be changed in place is left out of a closure, and so are globals: a function that
    keeps a log of its calls stays the same function.
    """
    digest = hashlib.sha256("\0".join(_parts(function, _DEPTH)).encode(errors="replace"))
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name} ({digest.hexdigest()[:12]})"


def _parts(value: object, depth: int) -> Iterator[str]:
    inner: list[object] = []
    match value:
        case None | bool() | int() | float() | str() | bytes() | np.generic():
            yield repr(value)
        case np.ndarray() if not value.dtype.hasobject:
            yield hashlib.sha256(value.tobytes()).hexdigest()
        case tuple():
            inner = list(value)
        case CodeType():
            inner = [value.co_code, value.co_names, value.co_consts]
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            keywords = (value.__kwdefaults__ or {}).items()
            inner = [value.__code__, value.__defaults__, *keywords, *cells]
        case MethodType():
            inner = [value.__func__, value.__self__]
        case partial():
            inner = [value.func, value.args, *value.keywords.items()]
        case _:
            yield str(getattr(value, "__name__", type(value).__name__))
            if callable(value) and not hasattr(value, "__name__"):
                inner = sorted(getattr(value, "__dict__", {}).items())
    for each in inner if depth else ():
        yield from _parts(each, depth - 1)
