"""What comes with each row: labels or target values, weights and groups."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from urwald._cells import Array, array_cells, factorize, may_be_rounded, sorted_distinct
from urwald._codecs import Codec
from urwald._core.model import MAX_OUTPUTS, Feature, check_limit
from urwald._frames import as_array, columns_of
from urwald._warnings import warn


def warn_if_reordered(X: Any, **arguments: Any) -> None:
    """Rows are paired by position. Say so where pandas' indexes would pair them differently."""
    if not is_pandas_dataframe(X):
        return
    for name, values in arguments.items():
        if not (is_pandas_series(values) or is_pandas_dataframe(values)):
            continue
        ours, theirs = X.index, values.index
        if len(ours) != len(theirs) or ours.nlevels != theirs.nlevels or ours.equals(theirs):
            continue
        if ours.is_unique and ours.isin(theirs).all():
            warn(
                f"{name} has the index of X in another order, but rows are paired by position. "
                f"Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() if the "
                "positions are right."
            )


def target_matrix(y: Any, rows: int) -> tuple[Array, bool]:
    """`y` with a column for each output, and whether it came as a one-column matrix."""
    if y is None:
        raise ValueError("A forest requires y to be passed, but the target y is None")
    if not isinstance(y, np.ndarray) and scipy.sparse.issparse(y):
        raise ValueError("sparse multilabel-indicator for y is not supported.")
    array = _outputs_of(y) if len(getattr(y, "columns", ())) > 1 and len(y) else as_array(y, "y")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"y must be a vector or a matrix, but its shape is {array.shape}")
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    _require_rows(array, rows, "y")
    if array.ndim == 1:
        return array[:, None], False
    check_limit(array.shape[1], MAX_OUTPUTS, "outputs in y")
    return array, array.shape[1] == 1


def _outputs_of(frame: Any) -> Array:
    """The cells as objects where a common type would round long integers or make times numbers."""
    first = columns_of(frame[:1]).rows()[0]
    are_alike = len(set(map(type, first))) == 1 or all(map(_is_number, first))
    if are_alike and not may_be_rounded(array := as_array(frame, "y")):
        return array
    return np.array(columns_of(frame).rows(), dtype=object)


def _require_rows(array: Array, rows: int, name: str) -> None:
    if len(array) != rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {rows} rows and {name} has {len(array)}"
        )


def _vector(array: Array, rows: int, name: str) -> Array:
    """One value for each row, which may come as a table of one column."""
    if array.ndim == 0 or array.size != len(array):
        raise ValueError(f"{name} must be 1D, but its shape is {array.shape}")
    _require_rows(array, rows, name)
    return array.ravel()


def refuse_first(bad: Array, values: Array, name: str, rule: str) -> None:
    """Raise for the first row that is marked, showing its value."""
    if bad.any():
        at = tuple(np.argwhere(bad)[0])
        shown = "NaN" if values.dtype.kind == "f" and np.isnan(values[at]) else values[at]
        raise ValueError(f"Input {name} contains {shown} at row {at[0]}; {rule}")


def finite_numbers(array: Array, name: str) -> Array:
    """The array as doubles, none of which is missing or infinite."""
    if array.dtype.kind not in "fiub":
        try:
            flat = Codec(Feature()).encode(array_cells(array.ravel()))
        except (TypeError, ValueError):
            flat = array.ravel()
            row = next(i for i, v in enumerate(flat) if v is not None and not _is_number(v))
            raise ValueError(
                f"{name} must hold numbers, but row {row * len(array) // array.size} "
                f"has {flat[row]!r}"
            ) from None
        array = flat.reshape(array.shape)
    values = np.ascontiguousarray(array, dtype=np.float64)
    refuse_first(~np.isfinite(values), values, name, "it must be finite")
    return values


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, np.timedelta64)


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def distinct_values(column: Array, name: str) -> tuple[Array, Array]:
    """The sorted distinct values of a column without gaps, and each row's index among them."""
    if column.dtype.kind not in "OT":
        distinct, codes = sorted_distinct(column)
        if column.dtype.kind in "fMm" and not np.isfinite(distinct).all():
            refuse_first(~np.isfinite(column), column, name, "every row needs a value")
        return distinct, codes
    codes, values = factorize(column)
    if any(missing := [_is_missing(value) for value in values]):
        refuse_first(np.take(missing, codes), column, name, "every row needs a value")
    if all(isinstance(value, int | float | np.number | np.bool_) for value in values):
        found = np.array(values)
        if found.dtype.kind != "O":
            return distinct_values(found.take(codes), name)
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:  # Enums have no order, nor have numbers among strings.
        order = sorted(range(len(values)), key=lambda i: repr(values[i]))
    distinct = np.fromiter((values[i] for i in order), object, len(order))
    return distinct, np.argsort(order).astype(np.int32).take(codes)


def read_weights(sample_weight: Any, rows: int) -> Array | None:
    """Valid weights by row."""
    if sample_weight is None:
        return None
    weights = weights_by_row(sample_weight, rows)
    if rows and not weights.any():
        raise ValueError("sample_weight is zero in row 0 and in every other row")
    return weights


def weights_by_row(sample_weight: Any, rows: int) -> Array:
    """The same for a part of a table, in which all may be zero."""
    array = as_array(sample_weight, "sample_weight")
    array = np.full(rows, array) if array.ndim == 0 else array
    weights = finite_numbers(_vector(array, rows, "sample_weight"), "sample_weight")
    refuse_first(weights < 0, weights, "sample_weight", "it cannot be negative")
    return weights


def read_groups(groups: Any, rows: int) -> Array | None:
    """Each row's group as a number."""
    if groups is None:
        return None
    return distinct_values(_vector(as_array(groups, "groups"), rows, "groups"), "groups")[1]
