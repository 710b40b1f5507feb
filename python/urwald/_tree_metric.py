"""The `metric` of permutation importance, as a loss of the core or a function that it calls."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from urwald._aggregation import by_output
from urwald._cells import Array
from urwald._core.inspect import Loss
from urwald._core.model import Dataset
from urwald._fitted import Fitted
from urwald._oob_metrics import score
from urwald._prediction import value_shape

TreeError = Callable[[Array, Array, Array], float]

_LOSSES = {
    "accuracy": Loss.misclassification,
    "neg_brier_score": Loss.brier,
    "neg_mean_squared_error": Loss.squared_error,
    "neg_mean_absolute_error": Loss.absolute_error,
}


def tree_metric(
    fitted: Fitted,
    data: Dataset,
    metric: Any,
    greater_is_better: bool | None,
    criterion_data: Any,
) -> tuple[str, Loss | None, TreeError | None]:
    """What is measured, in words, then a loss or a function of the scored rows, or neither."""
    if not callable(metric) and (greater_is_better is not None or criterion_data is not None):
        raise ValueError("greater_is_better and criterion_data need a function as the metric")
    if metric is None:
        name = "misclassification rate" if fitted.classes else "mean squared error"
        return f"rise in {name}", None, None
    if isinstance(metric, str):
        name = metric.replace("neg_", "rise in ") if "neg_" in metric else f"fall in {metric}"
        if metric in _LOSSES:
            return name, _LOSSES[metric], None
        from sklearn.metrics import get_scorer_names  # Slow to import, and seldom needed.

        if metric not in get_scorer_names():
            raise ValueError(f"metric={metric!r} is not among sklearn.metrics.get_scorer_names()")
        greater_is_better = True
    elif callable(metric):
        name = getattr(getattr(metric, "func", metric), "__name__", "the metric")
        if greater_is_better is None:
            greater_is_better = name.endswith("score")
        name = ("fall in " if greater_is_better else "rise in ") + name
    else:
        raise ValueError(f"metric must be None, a scorer's name or a function, not {metric!r}")
    if criterion_data is not None and len(criterion_data) != data.table.rows:
        raise ValueError(
            f"criterion_data has {len(criterion_data)} rows, but X has {data.table.rows}"
        )
    sign = -1 if greater_is_better else 1

    def error(rows: Array, answers: Array, weights: Array) -> float:
        scorer = metric
        if criterion_data is not None:
            scorer = partial(metric, criterion_data=_safe_indexing(criterion_data, rows))
        return sign * _score(scorer, fitted, data, rows, answers, weights)

    return name, None, error


def _score(
    metric: Any, fitted: Fitted, data: Dataset, rows: Array, answers: Array, weights: Array
) -> float:
    target: Any = SimpleNamespace(
        labels=None if data.labels is None else data.labels[rows],
        values=None if data.values is None else data.values[rows],
    )
    classes = fitted.classes
    if classes:
        votes = np.column_stack([part.argmax(axis=1) for part in by_output(answers, classes)])
    else:
        votes, answers = np.empty(0), answers.reshape(-1, *value_shape(fitted.forest))
    weights = weights if len(weights) else np.ones(len(rows))
    return score(metric, target, classes, answers, votes, weights)
