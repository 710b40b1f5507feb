"""Out-of-bag figures on a partitioned table: the trees that have not seen a shard score it."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from urwald import _core, _oob, _oob_metrics
from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Forest
from urwald._fitted import Fitted
from urwald._prediction import value_shape
from urwald.dask._partitions import Rows, concatenate
from urwald.dask._workers import worker_threads


class ShardScore(NamedTuple):
    """The figures of one shard, and the weight of its rows."""

    weight: float
    score: float
    error: float


def score_shard(
    template: BaseForest, blank: Fitted, pieces: list[Rows], others: list[list[bytes]]
) -> ShardScore:
    """Runs on a worker, with all its threads."""
    X, y, sample_weight, _, data = concatenate(pieces)
    if X.shape[0] == 0 or (sample_weight is not None and not np.any(sample_weight)):
        return ShardScore(0, 0, 0)
    forest: Any = copy.copy(template).set_params(n_jobs=worker_threads(template), verbose=0)
    parts = [_core.io.from_bytes(model, forest.n_jobs) for models in others for model in models]
    forest._fitted = fitted = Fitted(_core.exchange.merge(parts))
    fitted.adopt(blank.reader, blank.classes)
    dataset = fitted.dataset(X, y, sample_weight)
    rows = dataset.table.rows
    weights = np.ones(rows) if dataset.weights is None else dataset.weights

    def answers(call: Callable[..., Array]) -> Array:
        return np.reshape(forest._aggregated(call, fitted, dataset.table), (rows, -1))

    metric = template.oob_score
    is_default = isinstance(metric, bool | np.bool_)
    if is_default and not fitted.forest.estimates_target:
        raise ValueError("the criterion chooses the leaf values, so oob_score must be a metric")
    values = codes = answers(_core.predict.aggregate)
    error = np.nan
    if fitted.classes:
        codes = answers(_core.predict.predict_classes)
        error = np.average((codes != dataset.labels).any(axis=1), weights=weights)
    elif fitted.forest.estimates_target:
        error = np.average(np.square(values - dataset.values).mean(axis=1), weights=weights)
    if is_default and fitted.classes:
        return ShardScore(weights.sum(), 1 - error, error)
    values = values if fitted.classes else values.reshape(rows, *value_shape(fitted.forest))
    metric = "r2" if is_default else metric
    target = _oob_metrics.Target.of(dataset, fitted.classes)
    data = data if _oob_metrics.reads_criterion_data(metric) else None
    score = _oob_metrics.score(metric, target, values, codes, weights, data)
    return ShardScore(weights.sum(), score, error)


def summary_of(estimator: BaseForest, forest: Forest, scores: list[ShardScore]) -> _oob.OobResult:
    """The shards' figures, averaged. Nothing is gathered by row, and a curve has only its end."""
    weights = [shard.weight for shard in scores]
    error = np.average([shard.error for shard in scores], weights=weights)
    # A shard that lacks a rare class has no AUC, say.
    scored = [shard for shard in scores if shard.weight and not np.isnan(shard.score)]
    score = np.nan
    if scored:
        score = np.average([s.score for s in scored], weights=[s.weight for s in scored])
    curve = np.array([error] if forest.estimates_target else [])
    return _oob.OobResult(_oob._policies(estimator), np.empty(0), float(score), curve)
