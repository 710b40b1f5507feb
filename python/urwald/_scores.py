"""The estimators' default scores, which read `y` and the weights as `fit` does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from urwald._cells import Array
from urwald._labels import refuse_fractions
from urwald._targets import distinct_values, finite_numbers, read_weights, target_matrix

# Takes the truth and the predictions, both with a column for each output, and the weights.
Metric = Callable[[Array, Array, Array | None], float]


def score(metric: Metric, y: Any, predicted: Array, sample_weight: Any) -> float:
    """The metric of the predictions."""
    truth, _ = target_matrix(y, len(predicted))
    if not len(truth):
        raise ValueError("a score needs at least 1 row, and X has 0")
    predicted = predicted.reshape(len(predicted), -1)
    if truth.shape != predicted.shape:
        raise ValueError(f"y has {truth.shape[1]} outputs, but the forest has {predicted.shape[1]}")
    weights = read_weights(sample_weight, len(truth))
    return metric(truth, predicted, None if weights is None else _in_unit_of(weights, weights))


def _in_unit_of(values: Array, reference: Array) -> Array:
    """Each column times a power of two, which is exact, so that sums of squares stay in range."""
    return np.asarray(np.ldexp(values, -np.frexp(np.abs(reference).max(axis=0))[1]))


def accuracy(truth: Array, predicted: Array, weights: Array | None) -> float:
    """The share of right rows. scikit-learn's metric takes neither all labels nor all outputs."""
    right = np.ones(len(truth), dtype=bool)
    for given, found in zip(truth.T, predicted.T, strict=True):
        distinct, codes = distinct_values(given, "y")
        if isinstance(distinct[0], str) != isinstance(found[0], str) and not (given == found).any():
            raise ValueError(f"y has labels like {distinct[0]!r}, but the forest {found[0]!r}")
        if found.dtype.kind != "O" and distinct.dtype.kind == "f":
            refuse_fractions(distinct)
        right &= distinct[codes] == found
    return float(np.average(right, weights=weights))


def r_squared(truth: Array, predicted: Array, weights: Array | None) -> float:
    """The mean R² of the outputs, in any unit."""
    truth = finite_numbers(truth, "y")
    scaled = _in_unit_of(truth, truth), _in_unit_of(predicted, truth)
    return float(r2_score(*scaled, sample_weight=weights))
