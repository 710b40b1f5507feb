"""Out-of-bag evaluation at fit, and the attributes that report it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from urwald import _aggregation, _oob_metrics
from urwald._cells import Array
from urwald._core import predict as core
from urwald._core.model import Forest
from urwald._metric_trials import check_suits
from urwald._oob_metrics import Target
from urwald._plain_data import saveable
from urwald._prediction import value_shape
from urwald._progress import Progress
from urwald._signature import signature
from urwald._training import Job
from urwald._warnings import warn


@saveable
@dataclass(frozen=True)
class OobResult:
    """The figures, and the policies under which they were found."""

    policies: str
    predictions: Array  # Empty after a fit on partitions, whose curve is its last point alone.
    score: float
    curve: Array  # Empty if the leaves do not estimate the target.


class UnavailableError(ValueError, AttributeError):
    """An out-of-bag result would mislead. `hasattr` then says that there is none."""


def check_before_fit(estimator: Any) -> None:
    """Refuse what would otherwise fail only after the trees have grown."""
    if not estimator.oob_score:
        if estimator.aggregation == "oob_weighted":
            raise ValueError(
                'aggregation="oob_weighted" weighs trees by their out-of-bag scores, so it needs '
                "oob_score=True"
            )
        return
    # Balanced sampling would leave rows out, but none of the smallest class.
    if not estimator.bootstrap and estimator.max_samples is None:
        raise ValueError(
            "Out of bag estimation only available if bootstrap=True, or with max_samples"
        )
    _oob_metrics.check_name(estimator.oob_score, "oob_score")


def check_metric(estimator: Any, job: Job) -> None:
    """The same for the metric, once the target has been read."""
    metric = estimator.oob_score
    if _oob_metrics.reads_criterion_data(metric) and job.criterion_data is None:
        raise ValueError("the oob_score metric takes criterion_data, but fit was given none")
    if metric and isinstance(metric, str):
        check_suits(metric, Target.of(job.dataset, job.classes))


def finish_fit(
    estimator: Any, forest: Forest, job: Job, progress: Progress | None
) -> tuple[Forest, OobResult | None]:
    """The forest with its policies and its trees' scores, and the out-of-bag results if wanted."""
    forest = _aggregation.with_policies(forest, *_aggregation.policies_of(estimator))
    metric = estimator.oob_score
    if not metric:
        return forest, None
    is_default = isinstance(metric, bool | np.bool_)
    if is_default and not forest.estimates_target:
        raise ValueError(
            f"the criterion {forest.criterion!r} chooses the leaf values, so predictions need not "
            "estimate y and have no default score: pass a metric as oob_score"
        )
    dataset, classes = job.dataset, job.classes
    function = estimator._policy_function()
    policy = _aggregation.as_policy(function, classes) if function else None
    oob = core.out_of_bag(forest, dataset, estimator._threads(), progress, policy)
    shape = (forest.width,) if classes else value_shape(forest)
    predictions = oob["predictions"].reshape(-1, *shape)
    if unscored := int(np.isnan(oob["predictions"][:: forest.width]).sum()):
        warn(
            f"Some inputs do not have OOB scores: {unscored} of {len(predictions)} rows are NaN "
            "and are not scored, as every tree drew them. More trees help, unless the sampling "
            "has no other row or group to draw.",
        )
    score = oob["score"]
    if not is_default:
        data = job.criterion_data if _oob_metrics.reads_criterion_data(metric) else None
        answers = predictions, oob["classes"], oob["weights"]
        score = _oob_metrics.score(metric, Target.of(dataset, classes), *answers, data)
    result = OobResult(_policies(estimator), predictions, score, oob["curve"])
    return forest.with_scores(oob["tree_scores"]), result


def _policies(estimator: Any) -> str:
    """The aggregation and the tie rule, as text that survives pickling."""
    aggregation, tie_break = _aggregation.policies_of(estimator)
    if not _aggregation.is_built_in(aggregation):
        _aggregation.check_policies(estimator, estimator._task.name == "classification")
        aggregation = signature(estimator._policy_function())
    return f"aggregation={aggregation}, tie_break={tie_break}"


class OutOfBag:
    """The results of a fit with `oob_score`. They raise under other policies than the fit's."""

    def _oob(self: Any, name: str) -> OobResult:
        result: OobResult | None = self._model().extras.get("oob")
        if result is None:
            raise AttributeError(f"{name} is set only by a fit with oob_score=True")
        if result.policies != _policies(self):
            raise UnavailableError(
                f"{name} would be stale: it was computed with {result.policies}, and the policies "
                "have changed since. Set them back, or fit again."
            )
        return result

    def _oob_in_full(self, name: str) -> OobResult:
        result = self._oob(name)
        if not result.predictions.size:
            raise UnavailableError(
                f"{name} is not gathered by a fit on a Dask array or dataframe; it has oob_score_ "
                "and oob_error_"
            )
        return result

    def _oob_curve(self, name: str) -> Array:
        curve = self._oob(name).curve
        if not len(curve):
            raise UnavailableError(
                f"{name} has no meaning when the criterion chooses the leaf values; "
                "oob_score_ has the result of your metric"
            )
        return curve

    @property
    def oob_score_(self) -> float:
        """Accuracy, R², or the metric that `oob_score` gives, on the rows that have an estimate."""
        return self._oob("oob_score_").score

    @property
    def oob_error_(self) -> float:
        """The share of misclassified rows, or the mean squared error."""
        return float(self._oob_curve("oob_error_")[-1])

    @property
    def oob_curve_(self) -> Array:
        """`oob_error_` after 1, 2, ... trees."""
        self._oob_in_full("oob_curve_")
        return self._oob_curve("oob_curve_")

    @property
    def oob_prediction_(self: Any) -> Array:
        """A regressor's estimate for each training row; NaN if every tree drew the row."""
        if self._model().classes:
            raise AttributeError("a classifier has oob_decision_function_, not oob_prediction_")
        result: OobResult = self._oob_in_full("oob_prediction_")
        return result.predictions

    @property
    def oob_decision_function_(self: Any) -> Array:
        """A classifier's probabilities for each training row; NaN if every tree drew the row.

        With several outputs the shape is (rows, classes, outputs), padded with zeros.
        """
        classes = self._model().classes
        if not classes:
            raise AttributeError("a regressor has oob_prediction_, not oob_decision_function_")
        shares: Array = self._oob_in_full("oob_decision_function_").predictions
        if len(classes) == 1:
            return shares
        stacked = np.zeros((len(shares), max(map(len, classes)), len(classes)))
        for k, part in enumerate(_aggregation.by_output(shares, classes)):
            stacked[:, : part.shape[1], k] = part
        stacked[np.isnan(shares[:, 0])] = np.nan
        return stacked
