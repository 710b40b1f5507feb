"""What an exported model takes, and a user's table in that form."""

from typing import Any

import numpy as np
import scipy.sparse

from urwald._base import BaseForest
from urwald._cells import Array, Moment
from urwald._codecs import Codec
from urwald._core.model import Feature, Forest, Table

_LARGEST_CATEGORY = 2**32 - 1


def array_dtype(forest: Forest) -> str | None:
    """The dtype of the numeric array that a forest was fitted on; None for any other table."""
    return forest.metadata.get("input_dtype")


def matrix_dtype(forest: Forest) -> np.dtype[Any] | None:
    """The dtype of an ONNX model's one input; None if it has an input for each column."""
    if any(has_text(feature) for feature in forest.schema.features):
        return None
    dtype = np.dtype(array_dtype(forest) or np.float64)
    return dtype if dtype.itemsize <= 8 else np.dtype(np.float64)


def has_text(feature: Feature) -> bool:
    """Whether a feature's levels are strings."""
    return bool(feature.levels) and Codec(feature).type == "string"


def input_names(features: list[Feature]) -> list[str]:
    """The columns' own names, or x0, x1 and so on if any lacks one."""
    names = [feature.name for feature in features]
    return names if all(names) else [f"x{j}" for j in range(len(names))]


def level_numbers(feature: Feature, j: int) -> Array:
    """Levels that are numbers, booleans or times, as doubles."""
    keys = [key.microseconds if isinstance(key, Moment) else key for key in Codec(feature).keys]
    numbers = np.array(keys, dtype=np.float64)
    if numbers.tolist() != keys:
        raise ValueError(
            f"Column {feature.name or j!r} cannot be exported: it has levels beyond 2**53, which "
            "a double cannot hold. Fit on them as strings."
        )
    return numbers


def treelite_categories(forest: Forest) -> dict[int, Array]:
    """By feature with levels, the number that stands for each level in treelite."""
    categories = {}
    by_value = array_dtype(forest) is not None
    for j, feature in enumerate(forest.schema.features):
        if count := len(feature.levels):
            numbers = level_numbers(feature, j) if by_value else np.arange(count)
            bad = (numbers != np.floor(numbers)) | (numbers < 0) | (numbers > _LARGEST_CATEGORY)
            if bad.any():
                raise ValueError(
                    f"Column {j} cannot be exported: it has the level {numbers[bad][0]}, and "
                    f"treelite's categories are whole numbers from 0 to {_LARGEST_CATEGORY}"
                )
            categories[j] = numbers.astype(np.int64)
    return categories


def _cells(table: Table) -> Array:
    """A fresh matrix of the core's numbers, in which a level is its index."""
    first, *rest = table.arguments
    if len(rest) > 1:
        shape = table.rows, table.columns
        first = scipy.sparse.csr_array((rest[1], rest[0], first), shape=shape).toarray()
    return np.array(first, dtype=np.float64).T if len(rest) == 1 else first.astype(np.float64)


def _look_up(indices: Array, values: Array, missing: Any) -> Array:
    known = (indices >= 0) & (indices < len(values))
    values = np.append(values, np.array([missing], dtype=np.result_type(values, type(missing))))
    return values[np.where(known, indices, -1).astype(np.intp)]


def onnx_inputs(forest: BaseForest, X: Any) -> dict[str, Array]:
    """Turn a table into the inputs of the model from `to_onnx`.

    Parameters
    ----------
    forest : estimator
        The fitted forest that was exported.
    X : array, sparse matrix or dataframe
        Any table that `forest.predict` takes.

    Returns
    -------
    dict
        Arrays by input name, for `InferenceSession.run`.

    Raises
    ------
    ValueError
        If the model takes a matrix whose dtype cannot hold the values of `X`.
    """
    fitted = forest._model()
    features = fitted.forest.schema.features
    cells = _cells(fitted.table(X))
    texts = {}
    for j, feature in enumerate(features):
        if has_text(feature):
            levels = feature.levels
            missing = "?" * (1 + max(map(len, levels))) if "" in levels else ""
            texts[j] = _look_up(cells[:, j], np.array(levels, dtype=object), missing)
        elif feature.levels:
            cells[:, j] = _look_up(cells[:, j], level_numbers(feature, j), np.nan)
    if (dtype := matrix_dtype(fitted.forest)) is None:
        names = enumerate(input_names(features))
        return {name: texts.get(j, cells[:, j]).reshape(-1, 1).copy() for j, name in names}
    if isinstance(X, np.ndarray) and X.dtype == dtype and not np.ma.is_masked(X):
        return {"X": np.ascontiguousarray(X)}  # It may mark a gap by a number that is no level.
    with np.errstate(all="ignore"):
        matrix = np.ascontiguousarray(cells, dtype=dtype)
    if not np.array_equal(matrix, cells, equal_nan=True):
        raise ValueError(f"the model takes {dtype}, as at fit, which cannot hold the values of X")
    return {"X": matrix}


def treelite_input(forest: BaseForest, X: Any) -> Array:
    """Turn a table into the matrix that the model from `to_treelite` takes.

    Parameters
    ----------
    forest : estimator
        The fitted forest that was exported.
    X : array, sparse matrix or dataframe
        Any table that `forest.predict` takes.

    Returns
    -------
    ndarray of float64
        The columns in the order of the fit. Missing values and new levels are NaN.
    """
    fitted = forest._model()
    cells = _cells(fitted.table(X))
    for j, categories in treelite_categories(fitted.forest).items():
        cells[:, j] = _look_up(cells[:, j], categories, np.nan)
    return np.ascontiguousarray(cells)
