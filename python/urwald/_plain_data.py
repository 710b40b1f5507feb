"""Nested plain values as bytes that can be read back without running any code."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, TypeVar

import numpy as np

_Record = TypeVar("_Record", bound=type)
_RECORDS: dict[str, type] = {}
_NUMERIC_KINDS = "biuf"


def saveable(record: _Record) -> _Record:
    """Allow a dataclass of plain values in a model file, under its name."""
    _RECORDS[record.__name__] = record
    return record


def encode(value: object) -> bytes:
    """One line of JSON, followed by the contents of the arrays that it describes."""
    contents = bytearray()

    def stored(data: bytes) -> list[int]:
        contents.extend(data)
        return [len(contents) - len(data), len(contents)]

    def describe(item: Any) -> Any:
        if isinstance(item, np.ndarray) and item.dtype.kind in _NUMERIC_KINDS:
            return {"array": [item.dtype.str, item.shape, *stored(item.tobytes())]}
        if isinstance(item, np.generic) and item.dtype.kind in _NUMERIC_KINDS:
            return item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if isinstance(item, bytes):
            return {"bytes": stored(item)}
        if dataclasses.is_dataclass(item) and type(item) in _RECORDS.values():
            names = [field.name for field in dataclasses.fields(item)]
            fields = {name: describe(getattr(item, name)) for name in names}
            return {"record": [type(item).__name__, fields]}
        if type(item) is list:
            return [describe(each) for each in item]
        if type(item) is tuple:
            return {"tuple": [describe(each) for each in item]}
        if type(item) is dict:
            return {"dict": [[describe(key), describe(each)] for key, each in item.items()]}
        raise TypeError(f"a model file cannot hold a {type(item).__name__}; use pickle instead")

    return json.dumps(describe(value)).encode() + b"\n" + contents


def decode(data: bytes) -> Any:
    """The value that `encode` was given."""
    line, _, contents = data.partition(b"\n")

    def restore(item: Any) -> Any:
        match item:
            case list():
                return [restore(each) for each in item]
            case {"array": [dtype, shape, start, end]} if np.dtype(dtype).kind in _NUMERIC_KINDS:
                return np.frombuffer(contents[start:end], dtype).reshape(shape).copy()
            case {"bytes": [start, end]}:
                return contents[start:end]
            case {"record": [name, fields]}:
                return _RECORDS[name](**{key: restore(each) for key, each in fields.items()})
            case {"tuple": items}:
                return tuple(restore(items))
            case {"dict": pairs}:
                return dict(restore(pairs))
            case dict():
                raise ValueError("unknown kind of value")
        return item

    try:
        return restore(json.loads(line))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"the model's Python data is damaged: {error}") from error
