"""A partitioned table: its rows are dealt into shards, and a tree sees only some of them."""

import math
from typing import Any

import numpy as np

from urwald import _aggregation, _oob, _parameters
from urwald._base import BaseForest
from urwald._core.model import Task
from urwald._extras import require
from urwald._fitted import Fitted
from urwald._progress import progress
from urwald._warnings import warn
from urwald.dask._dealing import deal
from urwald.dask._held_out import score_shard, summary_of
from urwald.dask._layout import Layout, widest_layout
from urwald.dask._partitions import Rows, partitions_of
from urwald.dask._survey import blank_model, survey
from urwald.dask._windows import WindowGrower, grow_windows
from urwald.dask._workers import one_per_worker, template_of, tree_ranges


def fit_on_shards(estimator: BaseForest, rows: Rows, client: Any, layout: Layout | None) -> Fitted:
    """Survey the partitions, deal their rows, grow the trees, and score them if that is asked."""
    _check(estimator)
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
    threads = max([template.n_jobs or 1, *(worker["nthreads"] for worker in workers)])
    layout = layout or widest_layout(surveys, estimator.n_estimators, threads, limit)
    trees = tree_ranges(range(estimator.n_estimators), layout.shards)
    used = min(layout.shards, len(trees) + layout.width - 1)
    if used < layout.shards:
        warn(
            f"X is dealt into {layout.shards} shards and a tree sees only {layout.width}, so "
            f"n_estimators={len(trees)} leaves {1 - used / layout.shards:.0%} of the rows unused",
        )
    seed = _parameters.seed(estimator.random_state)
    grower = WindowGrower(template, blank, seed, layout, threads)
    starts = np.cumsum([0] + [found.rows for found in surveys[:-1]]).tolist()
    how = layout.shards, used, seed, estimator._task is Task.classification
    hands = [
        delayed(deal, nout=used)(part, start, *how)
        for part, start in zip(parts, starts, strict=True)
    ]
    dealt = client.compute([piece for hand in hands for piece in hand])
    pieces = [dealt[shard::used] for shard in range(used)]

    with progress(estimator.verbose, "Growing trees") as report:
        grown, forest = grow_windows(grower, pieces, trees, client, report)
    forest = forest.with_metadata(blank.forest.metadata)
    fitted = Fitted(_aggregation.with_policies(forest, *_aggregation.policies_of(estimator)))
    fitted.adopt(blank.reader, blank.classes)
    if estimator.oob_score:
        others = [
            (template, blank, own, [f for window, f in grown if shard not in layout.window(window)])
            for shard, own in enumerate(pieces)
        ]
        with progress(estimator.verbose, "Out of bag") as report:
            _, scores = one_per_worker(client, score_shard, [o for o in others if o[-1]], report)
        fitted.extras["oob"] = summary_of(estimator, forest, scores)
    return fitted


def _check(estimator: BaseForest) -> None:
    estimator._require_code()
    _parameters.check_parameters(estimator)
    _aggregation.check_policies(estimator, estimator._task is Task.classification)
    _oob.check_before_fit(estimator)
    needs_all_rows = {
        "a quantile forest": hasattr(estimator, "predict_interval"),
        "a warm start": estimator.warm_start and "_fitted" in vars(estimator),
        "aggregation='oob_weighted'": estimator.aggregation == "oob_weighted",
        "oob_score with a single tree": estimator.oob_score and estimator.n_estimators == 1,
    }
    for what, asked in needs_all_rows.items():
        if asked:
            raise ValueError(f"{what} needs X in memory, not as a Dask array or dataframe")
