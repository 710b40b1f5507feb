"""Growing the trees of a partitioned table, each on its window of shards."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from urwald import _core, _training
from urwald._base import BaseForest
from urwald._core.model import Forest, Sampling
from urwald._core.train import Options, Trainer
from urwald._fitted import Fitted
from urwald.dask._layout import MODEL_BYTES_PER_ROW, Layout
from urwald.dask._partitions import Rows, concatenate
from urwald.dask._workers import grow_range, one_per_worker, tree_ranges, worker_threads

# Two draws a row put 86% of a window into a bag. More would add little, and make the trees alike.
_MOST_DRAWS_PER_ROW = 2
_TREES_PER_THREAD = 4
_NEGLIGIBLE_BYTES = 2**22


@dataclass
class WindowGrower:
    """What a worker needs beside the rows."""

    template: BaseForest
    blank: Fitted
    seed: int
    layout: Layout
    most_threads: int  # Of any worker.

    def grow(self, pieces: list[Rows], trees: range) -> list[bytes]:
        """Models of the first of these trees: of all, unless they would take too much memory.

        Dask may repeat the call on another worker, which must then stop at the same tree.
        """
        rows = concatenate(pieces)
        if rows.X.shape[0] == 0:
            raise ValueError(f"X has too few rows or groups for {self.layout.shards} shards")
        job = _training.read_job(self.template, *rows[:4], self.blank)
        options = self.template._options(job.dataset, rows.criterion_data, self.seed, job.classes)
        if options.sampling is not Sampling.balanced:
            self._draw_as_from_all_rows(options, job.dataset)
        threads = worker_threads(self.template)
        trainer = Trainer(job.dataset, options, threads, None)
        room = max(MODEL_BYTES_PER_ROW * job.dataset.table.rows, _NEGLIGIBLE_BYTES)
        models = []
        batches = math.ceil(len(trees) / (_TREES_PER_THREAD * self.most_threads))
        for some in tree_ranges(trees, batches):
            models.append(grow_range(trainer, some, threads))
            if (room := room - len(models[-1])) < 0:
                break
        return models

    def _draw_as_from_all_rows(self, options: Options, dataset: Any) -> None:
        """Give a tree the draws that it would take from the whole table, as far as they help."""
        most = _MOST_DRAWS_PER_ROW if options.bootstrap else 1
        if options.sample_count is None:
            options.sample_share = min((options.sample_share or 1) / self.layout.share, most)
            return
        units = np.arange(dataset.table.rows) if dataset.groups is None else dataset.groups
        units = units if dataset.weights is None else units[dataset.weights > 0]
        options.sample_count = min(options.sample_count, most * len(np.unique(units)))


def grow_windows(
    grower: WindowGrower, shards: list[list[Any]], trees: list[range], client: Any, report: Any
) -> tuple[list[tuple[int, Any]], Forest]:
    """The futures of all models with their windows, and the forest. `trees` is by window."""
    pieces = [
        [piece for shard in grower.layout.window(window) for piece in shards[shard]]
        for window in range(len(trees))
    ]
    # Where workers outnumber windows, several of them share a window's trees.
    helpers = max(1, math.ceil(len(client.nthreads()) / len(trees)))
    jobs = [
        (window, some) for window, own in enumerate(trees) for some in tree_ranges(own, helpers)
    ]
    grown: dict[tuple[int, int], Any] = {}
    parts: list[dict[int, Forest]] = [{} for _ in trees]
    merge, threads = _core.exchange.merge, grower.template._threads()
    while jobs:
        calls = [(pieces[window], some) for window, some in jobs]
        futures, results = one_per_worker(client, grower.grow, calls, report)
        left = []
        for (window, some), future, models in zip(jobs, futures, results, strict=True):
            grown[window, some.start] = future
            part = parts[window][some.start] = merge(
                [_core.io.from_bytes(m, threads) for m in models]
            )
            if rest := some[part.n_trees :]:
                left.append((window, rest))
        jobs = left
    # Each window's parts first, so that the priors round alike however many tasks shared it.
    forest = merge([merge([own[first] for first in sorted(own)]) for own in parts])
    return [(window, grown[window, first]) for window, first in sorted(grown)], forest
