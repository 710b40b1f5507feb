"""What a column meant at fit, and how later cells of that column become the core's numbers."""

import math
from functools import cached_property

import numpy as np

from urwald._cells import Array, Cells, Key, Moment, checked_texts, sorted_distinct
from urwald._core.model import Feature, FeatureKind
from urwald._written import check_is_text, moment_in, number_in, plain_spelling

TIME_TYPES = ("datetime", "duration", "time")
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
        return [level if self.type == "string" else number_in(level) for level in levels]

    @cached_property
    def _index(self) -> dict[Key, int]:
        return {key: i for i, key in enumerate(self.keys)}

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

    def code(self, key: Key) -> float:
        """One cell: its number, its level's index, or NaN."""
        if key is None:
            return math.nan
        if self.type == "datetime" and isinstance(key, str):
            key = moment_in(key) or key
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
        given = _type_of(key)
        if given == self.type or not self._index or {given, self.type} == {"number", "bool"}:
            return math.nan
        if isinstance(key, str) and self.type not in TIME_TYPES:
            if (number := number_in(key)) is not None:
                return self._index.get(number, math.nan)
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
        codes = np.array([*map(self.code, cells.keys), math.nan], dtype=np.float64)
        if self.has_levels:
            codes = np.fmax(codes, -1).astype(np.min_scalar_type(-len(self._index) - 1))
        return codes.take(cells.values)


def learn_feature(name: str, cells: Cells, categorical: bool | None) -> Feature:
    """The feature that a column stands for. `categorical` is None to follow its dtype."""
    if cells.keys is None and not categorical:
        return Feature(name, type=cells.type if cells.type in TIME_TYPES else "")
    cells = _with_keys(cells)
    keys = cells.keys or []
    ordered = cells.declared is FeatureKind.ordered
    if not ordered:  # Libraries differ in which unused categories they keep.
        used = np.zeros(len(keys) + 1, dtype=bool)
        used[cells.values] = True
        keys = [key for key, is_used in zip(keys, used.tolist(), strict=False) if is_used]
    keys = [key for key in dict.fromkeys(keys) if key is not None]
    examples = {_type_of(key): key for key in keys}
    if examples.keys() == {"number", "bool"}:
        keys = [int(key) if isinstance(key, bool) else key for key in keys]
        del examples["bool"]
    declared = cells.declared is not FeatureKind.numeric
    if len(examples) > 1:
        if not (categorical or declared):
            first, second, *_ = examples.values()
            raise ValueError(f"it mixes {first!r} and {second!r}; give it one type")
        keys = list(dict.fromkeys(map(_text_of, keys)))
        examples = {"string": None}
    type_name = next(iter(examples), "")
    if type_name != "string" and not (declared if categorical is None else categorical):
        # A column without any value says nothing of its type, so it accepts any at predict.
        kind = FeatureKind.numeric if keys else FeatureKind.categorical
        return Feature(name, kind, type=type_name if type_name in TIME_TYPES else "")
    levels = [_text_of(key) for key in (keys if ordered else sorted(keys))]  # type: ignore[type-var]
    if type_name == "string" and not (categorical or declared):
        if all(map(moment_in, levels)):
            return Feature(name, type="datetime")
        check_is_text(name, levels)
    kind = FeatureKind.ordered if ordered else FeatureKind.categorical
    return Feature(name, kind, checked_texts(levels), type_name)
