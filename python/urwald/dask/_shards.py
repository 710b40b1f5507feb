"""A partitioned table: its rows are dealt into shards, and each shard grows some of the trees."""

import math
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from urwald import _aggregation, _core, _oob, _parameters, _training
from urwald._base import BaseForest
from urwald._core.model import Forest, Sampling, Task
from urwald._core.train import Options, Trainer
from urwald._extras import require
from urwald._fitted import Fitted
from urwald._progress import progress
from urwald._warnings import warn
from urwald.dask._dealing import deal, fewest_shards
from urwald.dask._held_out import score_shard, summary_of
from urwald.dask._partitions import Rows, concatenate, partitions_of
from urwald.dask._survey import blank_model, survey
from urwald.dask._workers import (
    grow_range,
    one_per_worker,
    template_of,
    tree_ranges,
    worker_threads,
)

# Two draws a row put 86% of a shard into a bag. More would add little, and make the trees alike.
_MOST_DRAWS_PER_ROW = 2


@dataclass
class _Plan:
    template: BaseForest
    blank: Fitted
    seed: int
    shards: int

    def grow(self, pieces: list[Rows], trees: range) -> bytes:
        """Runs on a worker, with all its threads."""
        rows = concatenate(pieces)
        if rows.X.shape[0] == 0:
            raise ValueError(f"X has too few rows or groups for {self.shards} shards")
        job = _training.read_job(self.template, *rows[:4], self.blank)
        options = self.template._options(job.dataset, rows.criterion_data, self.seed, job.classes)
        if options.sampling is not Sampling.balanced:
            self._draw_as_from_all_rows(options, job.dataset)
        threads = worker_threads(self.template)
        return grow_range(Trainer(job.dataset, options, threads, None), trees, threads)

    def _draw_as_from_all_rows(self, options: Options, dataset: Any) -> None:
        """Give a tree the draws that it would take from the whole table, as far as they help."""
        most = _MOST_DRAWS_PER_ROW if options.bootstrap else 1
        if options.sample_count is None:
            options.sample_share = min((options.sample_share or 1) * self.shards, most)
            return
        units = np.arange(dataset.table.rows) if dataset.groups is None else dataset.groups
        units = units if dataset.weights is None else units[dataset.weights > 0]
        options.sample_count = min(options.sample_count, most * len(np.unique(units)))


def fit_on_shards(estimator: BaseForest, rows: Rows, client: Any, shards: int | None) -> Fitted:
    """Survey the partitions, deal their rows, grow the trees, and score them if that is asked."""
    _check(estimator, shards)
    delayed = require("dask", extra="dask").delayed
    template = template_of(estimator)
    shared = delayed(template, traverse=False)
    parts = partitions_of(rows, client)
    surveys = client.gather(
        client.compute([delayed(survey)(part, i, shared) for i, part in enumerate(parts)])
    )
    blank = blank_model(surveys, estimator._task)

    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    limit = min((worker["memory_limit"] or math.inf for worker in workers), default=math.inf)
    shards = shards or fewest_shards(surveys, estimator.n_estimators, limit)
    trees = tree_ranges(range(estimator.n_estimators), shards)
    if len(trees) < shards:
        warn(
            f"X is dealt into {shards} shards and a tree sees only one, so n_estimators="
            f"{len(trees)} leaves {1 - len(trees) / shards:.0%} of the rows unused",
        )
    plan = _Plan(template, blank, _parameters.seed(estimator.random_state), shards)
    starts = np.cumsum([0] + [found.rows for found in surveys[:-1]]).tolist()
    how = shards, len(trees), plan.seed, estimator._task is Task.classification
    hands = [
        delayed(deal, nout=len(trees))(part, start, *how)
        for part, start in zip(parts, starts, strict=True)
    ]
    dealt = client.compute([piece for hand in hands for piece in hand])
    pieces = [dealt[shard :: len(trees)] for shard in range(len(trees))]

    # Where workers outnumber shards, several of them share a shard's trees.
    helpers = max(1, math.ceil(len(workers) / len(trees)))
    jobs = [(s, some) for s, own in enumerate(trees) for some in tree_ranges(own, helpers)]
    with progress(estimator.verbose, "Growing trees") as report:
        grown, models = one_per_worker(client, plan.grow, [(pieces[s], r) for s, r in jobs], report)
    forests = [_core.io.from_bytes(model, estimator._threads()) for model in models]
    forest = _merged([shard for shard, _ in jobs], forests)
    forest = forest.with_metadata(dict(max(found.metadata for found in surveys)))
    fitted = Fitted(_aggregation.with_policies(forest, *_aggregation.policies_of(estimator)))
    fitted.adopt(blank.reader, blank.classes)
    if estimator.oob_score:
        others = [
            (template, blank, own, [f for f, (s, _) in zip(grown, jobs, strict=True) if s != shard])
            for shard, own in enumerate(pieces)
        ]
        with progress(estimator.verbose, "Out of bag") as report:
            _, scores = one_per_worker(client, score_shard, others, report)
        fitted.extras["oob"] = summary_of(estimator, forest, scores)
    return fitted


def _merged(shards: list[int], forests: list[Forest]) -> Forest:
    """Each shard's parts first, so that the priors round alike however many workers shared it."""
    by_shard = groupby(zip(shards, forests, strict=True), key=itemgetter(0))
    merge = _core.exchange.merge
    return merge([merge([forest for _, forest in parts]) for _, parts in by_shard])


def _check(estimator: BaseForest, shards: int | None) -> None:
    estimator._require_code()
    _parameters.check_parameters(estimator)
    _aggregation.check_policies(estimator, estimator._task is Task.classification)
    _oob.check_before_fit(estimator)
    if shards is not None and not (_parameters.is_int(shards) and shards >= 2):
        raise ValueError(f"shards must be None or an int of at least 2, not {shards!r}")
    needs_all_rows = {
        "a quantile forest": hasattr(estimator, "predict_interval"),
        "a warm start": estimator.warm_start and "_fitted" in vars(estimator),
        "aggregation='oob_weighted'": estimator.aggregation == "oob_weighted",
        "oob_score with a single tree": estimator.oob_score and estimator.n_estimators == 1,
    }
    for what, asked in needs_all_rows.items():
        if asked:
            raise ValueError(f"{what} needs X in memory, not as a Dask array or dataframe")
