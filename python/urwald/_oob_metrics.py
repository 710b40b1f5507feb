"""Scores out-of-bag predictions with a scorer or a metric that the user chose."""

import inspect
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from urwald._aggregation import by_output
from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._prediction import labels_of

# Passed as functions, these would accept labels and then give a wrong figure.
_NEED_PROBABILITIES = {
    "average_precision_score",
    "brier_score_loss",
    "d2_brier_score",
    "d2_log_loss_score",
    "log_loss",
    "roc_auc_score",
    "top_k_accuracy_score",
}


class _KnownValues(RegressorMixin, BaseEstimator):
    """What a scorer takes for a regressor: it gives the same answers whatever it is asked."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def predict(self, X: object) -> Array:
        return self.values


class _KnownClasses(ClassifierMixin, BaseEstimator):
    """The same for a classifier."""

    def __init__(self, labels: Array, shares: Array, classes: list[Array]) -> None:
        self.labels, self.shares, self.classes = labels, shares, classes
        self.classes_ = classes[0] if len(classes) == 1 else classes

    def predict(self, X: object) -> Array:
        return self.labels

    def predict_proba(self, X: object) -> Any:
        return self.shares if len(self.classes) == 1 else by_output(self.shares, self.classes)


def check_metric(metric: Any) -> None:
    """Refuse a name that is no scorer's."""
    if isinstance(metric, str):
        _scorer(metric)


def _scorer(metric: Any) -> Any:
    """A scorer's name, a scorer, or a metric of (y_true, y_pred), as a scorer."""
    from sklearn import metrics  # Slow to import, and seldom needed.

    if isinstance(metric, str):
        if metric not in metrics.get_scorer_names():
            raise ValueError(
                f"oob_score={metric!r} is not the name of a scorer; "
                "sklearn.metrics.get_scorer_names() lists them"
            )
        return metrics.get_scorer(metric)
    if next(iter(inspect.signature(metric).parameters), None) == "estimator":
        return metric
    inner = getattr(metric, "func", metric)
    ranks = any(inner is getattr(metrics, name, None) for name in _NEED_PROBABILITIES)
    return metrics.make_scorer(metric, response_method="predict_proba" if ranks else "predict")


def score(
    metric: Any,
    dataset: Dataset,
    classes: list[Array],
    predictions: Array,
    codes: Array,
    weights: Array,
) -> float:
    """The metric over the rows that have weight. `codes` are the predicted classes, flat."""
    scored = weights > 0
    if not scored.any():
        return np.nan
    known: BaseEstimator
    if dataset.labels is not None:
        y = labels_of(dataset.labels[scored].ravel(), classes)
        labels = labels_of(codes.reshape(len(scored), -1)[scored].ravel(), classes)
        known = _KnownClasses(labels, predictions[scored], classes)
    else:
        y = np.asarray(dataset.values)[scored]
        y = y[:, 0] if y.shape[1] == 1 else y
        known = _KnownValues(predictions[scored])
    weights = weights[scored]
    keywords = {} if np.ptp(weights) == 0 else {"sample_weight": weights / weights.mean()}
    if keywords and callable(metric) and not _takes_weights(metric):
        raise ValueError("the rows have weights, so the metric must take a sample_weight argument")
    with sklearn.config_context(enable_metadata_routing=False):
        return float(_scorer(metric)(known, np.empty((len(y), 0)), y, **keywords))


def _takes_weights(metric: Any) -> bool:
    parameters = inspect.signature(metric).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
