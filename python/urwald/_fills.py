"""Writes the core's numbers back into the user's table, as values of each column's own type."""

import datetime as dt
from decimal import Decimal
from numbers import Integral
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np

from urwald._cells import Array, Cells
from urwald._codecs import TIME_TYPES, Codec
from urwald._core.model import Feature, FeatureKind
from urwald._frames import Columns

_EPOCH = dt.datetime(1970, 1, 1)
_STEPS = (86_400_000_000, 1_000_000, 1_000)  # A day, a second and a millisecond.


def _values_at(columns: Columns, j: int, rows: list[int]) -> list[Any]:
    source = columns.source
    if isinstance(source, np.ndarray):
        return list(source[rows, j])
    if isinstance(source, nw.DataFrame):
        assert columns.names is not None
        return source.get_column(columns.names[j])[rows].to_list()
    return source.iloc[rows, j].tolist()  # type: ignore[no-any-return]


class Decoder(NamedTuple):
    """Remembers from a training column how to turn the core's numbers into its values."""

    type: str
    levels: Array | None = None
    step: int = 0  # Values are rounded to a multiple of this, unless it is 0.
    example: Any = None

    @classmethod
    def learn(cls, feature: Feature, columns: Columns, j: int) -> Self:
        """The decoder of column `j`, which `feature` was learned from."""
        cells = Codec(feature).encode(columns.cells(j))
        if feature.kind is not FeatureKind.numeric:
            codes, first = np.unique(cells, return_index=True)
            values = _values_at(columns, j, first[codes >= 0].tolist())
            levels = np.empty(len(feature.levels), dtype=object)
            levels[codes[codes >= 0]] = np.fromiter(values, object, len(values))
            return cls(feature.type, levels)
        finite = np.isfinite(cells)
        (example,) = _values_at(columns, j, [int(finite.argmax())])
        step = 0
        if feature.type in TIME_TYPES:
            step = next((step for step in _STEPS if not (cells[finite] % step).any()), 1)
        elif isinstance(example, Integral | np.bool_):
            step = int(cells.dtype.kind != "f" or not (cells[finite] % 1).any())
        return cls(feature.type, None, step, example)

    def values(self, numbers: Array) -> Array:
        """Plain numbers stay an array of numbers; anything else becomes objects."""
        if self.levels is not None:
            return self.levels[numbers.astype(np.intp)]
        if self.step:
            numbers = np.rint(numbers / self.step) * self.step
        if self.type in TIME_TYPES or isinstance(self.example, Decimal):
            return np.fromiter(map(self._value, numbers.tolist()), object, len(numbers))
        if self.step and isinstance(self.example, bool | np.bool_):
            return numbers.astype(bool)
        return numbers.astype(np.int64) if self.step and abs(numbers).max() < 2**63 else numbers

    def _value(self, number: float) -> Any:
        if isinstance(self.example, Decimal):
            return Decimal(number).quantize(self.example)
        span = dt.timedelta(microseconds=number)
        if self.type == "duration":
            return span
        text = self.example if isinstance(self.example, str) else None  # In ISO 8601.
        example = dt.datetime.fromisoformat(text) if text else self.example
        moment = (_EPOCH + span).replace(tzinfo=getattr(example, "tzinfo", None) and dt.UTC)
        if self.type == "time":
            return moment.timetz()
        if text is None:
            return moment.date() if type(example) is dt.date else moment
        separator = text[len("2000-01-01") :][:1]
        if not separator and self.step == _STEPS[0]:
            return moment.date().isoformat()
        return moment.isoformat(separator or " ")


def is_empty(cells: Cells) -> Array:
    """Which cells hold nothing. The core also calls a level that it has never seen missing."""
    if cells.keys is None:
        return np.isnan(cells.values)
    return np.array([key is None for key in cells.keys] + [True])[cells.values]


# By column of the user's table, its empty rows and their values.
Fills = dict[int, tuple[Array, Array]]


def write(columns: Columns, fills: Fills, order: list[int]) -> Any:
    """A filled copy of the table, of the same kind, with its columns in the given order."""
    source = columns.source
    if isinstance(source, np.ndarray):
        return _write_array(source, fills)
    native = source.to_native() if isinstance(source, nw.DataFrame) else source
    library = nw.get_native_namespace(source) if isinstance(source, nw.DataFrame) else None
    if library is not None and source.implementation.is_polars():
        filled = [_polars_column(library, native.to_series(j), *fills[j]) for j in fills]
        return native.with_columns(filled)[:, order]
    if library is not None and source.implementation.is_pyarrow():
        arrays = native.columns
        for j, (rows, values) in fills.items():
            arrays[j] = _arrow_column(library, arrays[j], rows, values)
        fields = [native.field(j).with_type(arrays[j].type) for j in order]
        schema = library.schema(fields, native.schema.metadata)
        return library.Table.from_arrays([arrays[j] for j in order], schema=schema)
    frame = native.copy()
    for j, (rows, values) in fills.items():
        frame.isetitem(j, _pandas_column(frame.iloc[:, j], rows, values))
    return frame.iloc[:, order]


def _write_array(source: Array, fills: Fills) -> Array:
    table = source.copy()
    for j, (rows, values) in fills.items():
        if table.dtype.kind == "f" and not _are_numbers(values):
            table = table.astype(object)
        table[rows, j] = values
    return table


def _are_numbers(values: Array) -> bool:
    return values.dtype != object or isinstance(
        values[0], int | float | Decimal | np.number | np.bool_
    )


def _listed(values: Array, whole: bool) -> list[Any]:
    """A column that held fractions at fit may arrive as one of integers."""
    if not (whole and values.dtype.kind == "f"):
        return values.tolist()  # type: ignore[no-any-return]
    # As doubles, the largest integers of 64 bits are rounded to just beyond their type.
    inside = np.where(np.isin(values, (2.0**63, 2.0**64)), np.nextafter(values, 0), values)
    return list(map(round, inside.tolist()))


def _spliced(size: int, rows: Array) -> Array:
    """Positions that put the values appended to a column in the place of `rows`."""
    positions = np.arange(size)
    positions[rows] = size + np.arange(len(rows))
    return positions


# In each library, a column without any value may have got its type by default, and then loses it.


def _pandas_column(series: Any, rows: Array, values: Array) -> Any:
    if hasattr(series, "sparse"):  # Its cells cannot be assigned.
        return _pandas_column(series.sparse.to_dense(), rows, values).astype(series.dtype)
    added = type(series)(_listed(values, series.dtype.kind in "iub"))
    if series.dtype.name == "category":
        known = series.cat.categories
        series = series.cat.add_categories(added[~added.isin(known)].unique())
    elif series.dtype == object:
        added = type(series)(values.tolist(), dtype=object)
    elif len(rows) == len(series) and series.dtype.kind == "f" and not _are_numbers(values):
        return added.array
    cells = series.array.copy()
    cells[rows] = added.astype(series.dtype).array
    return type(series)(cells, index=series.index, dtype=series.dtype)


def _polars_column(polars: Any, series: Any, rows: Array, values: Array) -> Any:
    added = polars.Series(series.name, _listed(values, series.dtype.is_integer()))
    if len(rows) == len(series) and series.dtype in (polars.Null, polars.String):
        return added
    if (
        isinstance(series.dtype, polars.Enum)
        and not added.is_in(series.dtype.categories.to_list()).all()
    ):
        series = series.cast(polars.String)
    if len(rows) == len(series) and series.dtype.is_float() and not _are_numbers(values):
        return added
    return polars.concat([series, added.cast(series.dtype)]).gather(_spliced(len(series), rows))


def _arrow_column(arrow: Any, column: Any, rows: Array, values: Array) -> Any:
    kind = column.type
    unsigned = kind if arrow.types.is_uint64(kind) else None  # Arrow would infer int64.
    added = arrow.array(_listed(values, arrow.types.is_integer(kind)), unsigned)
    by_default = arrow.types.is_floating(kind) and not _are_numbers(values)
    if len(rows) == len(column) and (arrow.types.is_null(kind) or by_default):
        return added
    if arrow.types.is_dictionary(kind):
        added = added.cast(kind.value_type).dictionary_encode()
    both = arrow.chunked_array([*column.chunks, added.cast(kind, safe=False)], kind)
    return both.unify_dictionaries().take(_spliced(len(column), rows))
