"""Scores known predictions with a scorer or a metric that the user chose."""

import inspect
import re
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing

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
# In the names of scikit-learn's scorers and metrics.
_FOR_QUANTITIES = re.compile("error|deviance|variance|r2")
_NEED_EVERY_CLASS = re.compile("log_loss|brier|top_k")


class Target(NamedTuple):
    """Class indices or values, with a column for each output, and the labels of each output."""

    y: Array
    classes: list[Array]

    @classmethod
    def of(cls, dataset: Dataset, classes: list[Array]) -> Self:
        """The target of a dataset."""
        return cls(np.asarray(dataset.labels if classes else dataset.values), classes)

    def at(self, rows: Array) -> "Target":
        """That of some rows."""
        return Target(self.y[rows], self.classes)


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


def check_name(metric: Any, parameter: str) -> None:
    """Refuse a name that is no scorer's."""
    if isinstance(metric, str) and metric not in scorer_names():
        raise ValueError(f"{parameter}={metric!r} is not among sklearn.metrics.get_scorer_names()")


def scorer_names() -> list[str]:
    """The names that scikit-learn knows."""
    from sklearn.metrics import get_scorer_names  # Slow to import, and seldom needed.

    return list(get_scorer_names())


def is_scorer(metric: Any) -> bool:
    """Whether a function takes (estimator, X, y), and so gives more for a better estimator."""
    return next(iter(inspect.signature(metric).parameters), None) == "estimator"


def _scorer(metric: Any) -> Any:
    """A scorer's name, a scorer, or a metric of (y_true, y_pred), as a scorer."""
    from sklearn import metrics

    if isinstance(metric, str):
        return metrics.get_scorer(metric)
    if is_scorer(metric):
        return metric
    inner = getattr(metric, "func", metric)
    ranks = any(inner is getattr(metrics, name, None) for name in _NEED_PROBABILITIES)
    return metrics.make_scorer(metric, response_method="predict_proba" if ranks else "predict")


def score(
    metric: Any,
    target: Target,
    predictions: Array,
    codes: Array,
    weights: Array,
    criterion_data: Any = None,
) -> float:
    """The metric over the rows that have weight. `codes` are the predicted classes."""
    scored = np.flatnonzero(weights > 0)
    if not len(scored):
        return np.nan
    y, predictions = target.y[scored], predictions[scored]
    codes, weights = codes.reshape(len(weights), -1)[scored], weights[scored]
    known: BaseEstimator
    if classes := _classes_for(metric, target.classes):
        # A rare class is often missing from the rows that one tree left out.
        name = _library_name(metric) if len(classes) == 1 else ""
        absent = np.flatnonzero(np.bincount(y[:, 0], minlength=len(classes[0])) == 0)
        if len(absent) and _NEED_EVERY_CLASS.search(name):  # Each gets a row without weight.
            y, codes = (np.append(indices, absent) for indices in (y, codes))
            certain = absent[:, None] == np.arange(len(classes[0]))
            predictions, weights = (
                np.vstack([predictions, certain]),
                np.pad(weights, (0, len(absent))),
            )
        y, labels = labels_of(y.ravel(), classes), labels_of(codes.ravel(), classes)
        if name.startswith("roc_auc_ov") and 0 < len(absent) < len(classes[0]) - 1:
            predictions, classes = _without(predictions, absent), [np.delete(classes[0], absent)]
        known = _KnownClasses(labels, predictions, classes)
    else:
        y = y[:, 0] if y.shape[1] == 1 else y
        known = _KnownValues(predictions)
    keywords = {} if np.ptp(weights) == 0 else {"sample_weight": weights / weights.mean()}
    if keywords and callable(metric) and not _takes_weights(metric):
        raise ValueError("the rows have weights, so the metric must take a sample_weight argument")
    if criterion_data is not None:
        metric = partial(metric, criterion_data=_safe_indexing(criterion_data, scored))
    with sklearn.config_context(enable_metadata_routing=False):
        return float(_scorer(metric)(known, np.empty((len(y), 0)), y, **keywords))


def _library_name(metric: Any) -> str:
    """The name of a scorer or a function of scikit-learn; empty for anything else."""
    if isinstance(metric, str):
        return metric
    is_theirs = inspect.isfunction(metric) and metric.__module__.startswith("sklearn.")
    return metric.__name__ if is_theirs else ""


def _without(shares: Array, classes: Array) -> Array:
    """The probabilities given that the class is none of these; even where no other has a share."""
    some = np.delete(shares, classes, axis=1)
    some[~some.any(axis=1)] = 1
    # Dividing the other rows by a sum that is 1 but for rounding would break their ties.
    changed = shares[:, classes].any(axis=1)
    some[changed] /= some[changed].sum(axis=1, keepdims=True)
    return some


def _classes_for(metric: Any, classes: list[Array]) -> list[Array]:
    """A named scorer gets indices for labels that are no numbers: it sorts them many times."""
    if not isinstance(metric, str) or _FOR_QUANTITIES.search(metric):
        return classes
    return [c if c.dtype.kind in "fiub" else np.arange(len(c)) for c in classes]


def reads_criterion_data(metric: Any) -> bool:
    """Whether a metric asks for that argument by name."""
    return callable(metric) and "criterion_data" in inspect.signature(metric).parameters


def _takes_weights(metric: Any) -> bool:
    parameters = inspect.signature(metric).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
