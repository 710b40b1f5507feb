"""What a column meant at fit, and how later cells of that column become the core's numbers."""

import ctypes
import math
from collections.abc import Iterable
from functools import cached_property
from itertools import compress, repeat
from typing import Any, cast

import numpy as np

from urwald._cells import Array, Cells, Key, Moment, checked_texts, key_of, sorted_distinct
from urwald._core.model import Feature, FeatureKind
from urwald._warnings import warn
from urwald._written import check_is_text, datetime_in, number_in, plain_spelling

TIME_TYPES = ("datetime", "duration", "time")
_FEW_LEVELS = 64  # A column with more may hold ids, which are rightly all new.
_TELLING_CELLS = 50
_NOUNS = {"": "numbers", "number": "numbers", "bool": "booleans", "string": "text"}


def _noun(type_name: str) -> str:
    return _NOUNS.get(type_name, f"{type_name}s")


def _type_of(key: Key) -> str:
    if isinstance(key, Moment):
        return key.type
    return "string" if isinstance(key, str) else "bool" if isinstance(key, bool) else "number"


def _text_of(key: Key) -> str:
    value = key.microseconds if isinstance(key, Moment) else key
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _as_float32(number: float) -> float:
    """NaN for a finite number that float32 cannot hold."""
    rounded = ctypes.c_float(number).value
    return rounded if math.isinf(rounded) == math.isinf(number) else math.nan


def _with_keys(cells: Cells) -> Cells:
    if cells.keys is not None:
        return cells
    distinct, codes = sorted_distinct(cells.values)
    keys: list[Key] = [value if value == value else None for value in distinct.tolist()]
    if cells.type == "bool":
        keys = [bool(key) for key in keys]
    elif cells.type:
        keys = [Moment(cells.type, key) if isinstance(key, float) else None for key in keys]
    return Cells(codes, "", keys)


class Codec:
    """Encodes the cells of one feature. Errors do not name the column; the caller does."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self.has_levels = feature.kind is not FeatureKind.numeric
        self.type = feature.type or ("string" if self.has_levels else "")

    @cached_property
    def keys(self) -> list[Key]:
        """The levels as values."""
        levels = self.feature.levels
        if self.type in TIME_TYPES:
            return [Moment(self.type, float(level)) for level in levels]
        return [*levels] if self.type == "string" else [*map(number_in, levels)]

    @cached_property
    def _index(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def _index_by_number(self) -> dict[Key, list[int]]:
        """Finds text levels that a CSV reader has since taken for numbers."""
        index: dict[Key, list[int]] = {}
        for i, level in enumerate(self.feature.levels):
            if (number := number_in(level)) is not None:
                index.setdefault(number, []).append(i)
        return index

    @cached_property
    def _index_by_spelling(self) -> dict[str, float]:
        """Finds text levels under other spaces or Unicode forms; NaN where several would do."""
        index: dict[str, float] = {}
        for i, spelling in enumerate(map(plain_spelling, self.feature.levels)):
            index[spelling] = math.nan if spelling in index else i
        return index

    @cached_property
    def _index_by_float32(self) -> dict[float, float]:
        """Finds number levels by what float32 makes of them; NaN where several would do."""
        index: dict[float, float] = {}
        for i, rounded in enumerate(map(_as_float32, cast("list[float]", self.keys))):
            index[rounded] = math.nan if rounded in index else i
        return index

    @cached_property
    def _may_be_float32(self) -> bool:
        return self._index_by_float32.keys() == self._index.keys()

    def _level_in_other_precision(self, number: float) -> float:
        """The level that float32 rounds to this number, or that it rounds this number to."""
        rounded = _as_float32(number)
        if rounded != number and not self._may_be_float32:
            return math.nan
        found = self._index_by_float32.get(rounded, math.nan)
        if math.isnan(found):
            return found
        # Two whole numbers are two ids, even where float32 cannot tell them apart.
        level = cast("float", self.keys[int(found)])
        return found if number % 1 or level % 1 else math.nan

    def code(self, key: Key) -> float:
        """One cell: its number, its level's index, or NaN."""
        if self.type == "datetime" and isinstance(key, str):
            key = key_of(datetime_in(key) or key)
        if key is None:
            return math.nan
        if self.has_levels:
            found = self._index.get(key)
            return self._other_level(key) if found is None else found
        if isinstance(key, Moment):
            if key.type == self.type:
                return key.microseconds
        elif not isinstance(key, str) and self.type not in TIME_TYPES:
            return key
        raise self._mismatch(key)

    def _other_level(self, key: Key) -> float:
        """A value that is no level as it stands: one in another spelling, or a new one."""
        if isinstance(key, str) and self.type == "string":
            return self._index_by_spelling.get(plain_spelling(key), math.nan)
        if isinstance(key, float) and self.type == "number":
            return self._level_in_other_precision(key)
        given = _type_of(key)
        if given == self.type or not self._index or {given, self.type} == {"number", "bool"}:
            return math.nan
        if isinstance(key, str) and self.type not in TIME_TYPES:
            if (number := number_in(key)) is not None:
                return self.code(number)
        elif given in ("number", "bool") and self.type == "string" and self._index_by_number:
            matches = self._index_by_number.get(key, [math.nan])
            if len(matches) == 1:
                return matches[0]
        raise self._mismatch(key)

    def _mismatch(self, key: Key) -> ValueError:
        shown = "" if isinstance(key, Moment) else f" such as {key!r}"
        return ValueError(
            f"it held {_noun(self.type)} at fit, but now holds {_noun(_type_of(key))}{shown}"
        )

    def encode(self, cells: Cells) -> Array:
        """All cells; numbers are not copied."""
        if cells.keys is None and not self.has_levels:
            held = cells.type if cells.type in TIME_TYPES else ""
            if held == (self.type if self.type in TIME_TYPES else ""):
                return cells.values
        cells = _with_keys(cells)
        assert cells.keys is not None
        if not self.type:  # Show the value that kept a reader from parsing the column.
            for key in cells.keys:
                if isinstance(key, str) and number_in(key) is None:
                    raise self._mismatch(key)
        keys = [*cells.keys, None]  # The last is for the code -1.
        if not self.has_levels:
            return np.fromiter(map(self.code, keys), np.float64, len(keys)).take(cells.values)
        narrowest = np.min_scalar_type(-len(self._index) - 1)
        codes = np.fromiter(map(self._index.get, keys, repeat(-1)), narrowest, len(keys))
        for i in np.flatnonzero(codes < 0).tolist():
            if not math.isnan(code := self.code(keys[i])):
                codes[i] = code
        return codes.take(cells.values)

    def warn_if_all_new(self, column: str | int, cells: Cells, codes: Array) -> None:
        """A new level is missing. If a batch has nothing else, it is likely in another coding."""
        if len(codes) < _TELLING_CELLS or codes.max() >= 0 or not 0 < len(self.keys) <= _FEW_LEVELS:
            return
        cells = _with_keys(cells)
        keys = [*(cells.keys or ()), None]
        given = cells.values[np.array([key is not None for key in keys])[cells.values]]
        if len(given) >= _TELLING_CELLS:
            warn(
                f"No value of column {column!r} is a level seen at fit, so all are taken as "
                f"missing: it has {keys[given[0]]!r}, and had levels such as {self.keys[0]!r}.",
            )


def _used_keys(cells: Cells) -> list[Key]:
    """The distinct values of a column. Libraries differ in which unused categories they keep."""
    keys: Iterable[Key] = cells.keys or []
    if cells.declared is not FeatureKind.ordered:
        used = np.zeros(len(cells.keys or []) + 1, dtype=bool)
        used[cells.values] = True
        keys = compress(keys, used.tolist())
    distinct = dict.fromkeys(keys)
    distinct.pop(None, None)
    return list(distinct)


def _with_one_type(keys: list[Key], may_mix: bool) -> tuple[list[Any], str]:
    """The values as one type, and its name. Booleans pass for numbers, and a mix for text."""
    if set(map(type, keys)) == {str}:
        return keys, "string"
    examples = dict(zip(map(_type_of, keys), keys, strict=True))
    if examples.keys() == {"number", "bool"}:
        return [int(key) if isinstance(key, bool) else key for key in keys], "number"
    if len(examples) <= 1:
        return keys, next(iter(examples), "")
    if not may_mix:
        first, second, *_ = examples.values()
        raise ValueError(f"it mixes {first!r} and {second!r}; give it one type")
    return list(dict.fromkeys(map(_text_of, keys))), "string"


def learn_feature(name: str, cells: Cells, categorical: bool | None) -> Feature:
    """The feature that a column stands for. `categorical` is None to follow its dtype."""
    if cells.keys is None and not categorical:
        return Feature(name, type=cells.type if cells.type in TIME_TYPES else "")
    cells = _with_keys(cells)
    declared = cells.declared is not FeatureKind.numeric
    keys, type_name = _with_one_type(_used_keys(cells), categorical or declared)
    if type_name != "string" and not (declared if categorical is None else categorical):
        # A column without any value says nothing of its type, so it accepts any at predict.
        kind = FeatureKind.numeric if keys else FeatureKind.categorical
        return Feature(name, kind, type=type_name if type_name in TIME_TYPES else "")
    is_bare_text = type_name == "string" and not (categorical or declared)
    if is_bare_text and all(map(datetime_in, keys)):
        return Feature(name, type="datetime")
    ordered = cells.declared is FeatureKind.ordered
    keys = keys if ordered else sorted(keys)
    levels = checked_texts(keys if type_name == "string" else list(map(_text_of, keys)))
    if is_bare_text:
        check_is_text(name, levels)
    kind = FeatureKind.ordered if ordered else FeatureKind.categorical
    return Feature(name, kind, levels, type_name)
