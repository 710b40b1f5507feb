"""The `metric` of permutation importance, as a loss of the core or a function that it calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from urwald._aggregation import by_output
from urwald._cells import Array
from urwald._core.inspect import Loss
from urwald._core.model import Dataset
from urwald._fitted import Fitted
from urwald._metric_trials import prefers_the_truth
from urwald._oob_metrics import Target, check_name, is_scorer, score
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
    if criterion_data is not None and len(criterion_data) != data.table.rows:
        raise ValueError(
            f"criterion_data has {len(criterion_data)} rows, but X has {data.table.rows}"
        )
    target = Target.of(data, fitted.classes)

    def measure(rows: Array, answers: Array, codes: Array, weights: Array) -> float:
        extra = None if criterion_data is None else _safe_indexing(criterion_data, rows)
        return score(metric, target.at(rows), answers, codes, weights, extra)

    if isinstance(metric, str):
        name = metric.replace("neg_", "rise in ") if "neg_" in metric else f"fall in {metric}"
        if metric in _LOSSES:
            return name, _LOSSES[metric], None
        check_name(metric, "metric")
        greater_is_better = True
    elif callable(metric):
        name = getattr(getattr(metric, "func", metric), "__name__", "the metric")
        if greater_is_better is None and is_scorer(metric):
            greater_is_better = True
        if greater_is_better is None and fitted.forest.estimates_target and data.table.rows:
            greater_is_better = prefers_the_truth(measure, target)
        if greater_is_better is None:
            greater_is_better = name.endswith("score")
        name = ("fall in " if greater_is_better else "rise in ") + name
    else:
        raise ValueError(f"metric must be None, a scorer's name or a function, not {metric!r}")
    sign = -1 if greater_is_better else 1

    def error(rows: Array, answers: Array, weights: Array) -> float:
        if classes := fitted.classes:
            votes = np.column_stack([part.argmax(axis=1) for part in by_output(answers, classes)])
        else:
            votes, answers = np.empty(0), answers.reshape(-1, *value_shape(fitted.forest))
        return sign * measure(rows, answers, votes, weights if len(weights) else np.ones(len(rows)))

    return name, None, error
