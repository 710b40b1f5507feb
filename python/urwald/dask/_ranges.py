"""A table that fits each worker: it is sent once, and the workers grow ranges of trees."""

import math
import threading
from concurrent.futures import CancelledError
from typing import Any

from urwald import _core
from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Forest
from urwald._core.train import Trainer
from urwald._extras import require
from urwald._fitted import Fitted
from urwald._progress import progress
from urwald.dask._narrowing import Parcel
from urwald.dask._partitions import Rows
from urwald.dask._workers import grow_range, template_of, worker_threads

_MOST_SENDINGS = 4


class _Grower:
    """Travels as the rows and the parameters; each worker's copy ranks the table once."""

    def __init__(
        self, template: BaseForest, rows: Parcel, data: Any, seed: int, classes: list[Array]
    ) -> None:
        self._arguments = template, rows, data, seed, classes
        self._lock = threading.Lock()
        self._trainer: Trainer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Grower, self._arguments

    def grow(self, trees: range) -> bytes:
        """Runs on one of the worker's threads, beside other ranges."""
        template, rows, data, seed, classes = self._arguments
        with self._lock:
            if self._trainer is None:
                dataset = rows.opened()
                options = template._options(dataset, data, seed, classes)
                self._trainer = Trainer(dataset, options, worker_threads(template), None)
        return grow_range(self._trainer, trees, threads=1)


def fit_in_ranges(estimator: BaseForest, rows: Rows, client: Any) -> Fitted:
    """The result of a local fit, with the trees grown on the cluster."""
    job = estimator._prepare(*rows)
    trees = range(job.earlier.forest.n_trees if job.earlier else 0, estimator.n_estimators)
    if not trees:  # A warm start with nothing to add, which a local fit warns of or refuses.
        return estimator._complete(job, estimator._grow(job))
    parcel, seed = Parcel(job.dataset), job.options.seed
    grower = _Grower(template_of(estimator), parcel, rows.criterion_data, seed, job.classes)
    ranges = _shrinking_ranges(trees, sum(client.nthreads().values()))
    parts = _grow_all(grower, ranges, client, estimator.verbose)
    if job.earlier:  # The earlier trees, in a forest that describes this fit.
        trainer = Trainer(job.dataset, job.options, estimator._threads(), None)
        parts.insert(0, trainer.extend(job.earlier.forest, 0, 0, 1, None))
    return estimator._complete(job, _core.exchange.merge(parts))


def _shrinking_ranges(trees: range, threads: int) -> list[range]:
    """Long ranges first, which need few tasks, and short ones last, so that all end together.

    Dask gives each thread its next task ahead of time, so none gets over half of its share at once.
    """
    ranges = []
    while trees:
        size = math.ceil(len(trees) / (2 * max(threads, 1)))
        ranges.append(trees[:size])
        trees = trees[size:]
    return ranges


def _grow_all(grower: _Grower, ranges: list[range], client: Any, verbose: int) -> list[Forest]:
    """Dask reruns a lost task, but scattered data is gone with its last holder: send it again."""
    distributed = require("distributed", extra="dask")
    grown: dict[range, Forest] = {}
    with progress(verbose, "Growing trees") as report:
        for attempt in range(1, _MOST_SENDINGS + 1):
            tasks: dict[Any, range] = {}
            try:
                (sent,) = client.scatter([grower], hash=False, timeout=60)
                left = [trees for trees in ranges if trees not in grown]
                # Submitted one by one, the first tasks would all wait where the table landed.
                arguments = [sent] * len(left), left
                tasks.update(
                    zip(client.map(_Grower.grow, *arguments, pure=False), left, strict=True)
                )
                for task in distributed.as_completed(tasks):
                    grown[tasks[task]] = _core.io.from_bytes(task.result(), 1)
                    del tasks[task]
                    if report:
                        report(sum(map(len, grown)), sum(map(len, ranges)))
                break
            except (CancelledError, OSError):
                if attempt == _MOST_SENDINGS:
                    raise
            finally:
                client.cancel(list(tasks))
    return [grown[trees] for trees in ranges]
