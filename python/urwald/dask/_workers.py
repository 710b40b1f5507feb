"""What both ways of training need on the workers."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from sklearn.base import clone

from urwald import _core
from urwald._base import BaseForest
from urwald._core.train import Trainer
from urwald._extras import require


def tree_ranges(trees: range, parts: int) -> list[range]:
    """Cut `trees` into at most `parts` ranges of nearly equal length, none of them empty."""
    parts = min(parts, len(trees))
    return [trees[a:b] for a, b in pairwise(len(trees) * i // parts for i in range(parts + 1))]


def grow_range(trainer: Trainer, trees: range, threads: int) -> bytes:
    """These trees as a model's bytes, which are small, and which Dask can count and spill."""
    forest = trainer.extend(trainer.blank, trees.start, len(trees), threads, None)
    return _core.io.to_bytes(forest, threads)


def template_of(estimator: BaseForest) -> BaseForest:
    """The parameters without an earlier fit. Its pickle carries the user's code by value."""
    template: BaseForest = clone(estimator)
    return template


def worker_threads(template: BaseForest) -> int:
    """`n_jobs` if it is a count, or else the threads that Dask has given to this worker."""
    if template.n_jobs is not None and template.n_jobs > 0:
        return template._threads()
    worker: Any = require("distributed", extra="dask").get_worker()
    return int(worker.state.nthreads)


def one_per_worker(
    client: Any, function: Callable[..., Any], calls: list[tuple[Any, ...]], report: Any
) -> tuple[list[Any], list[Any]]:
    """The futures and the results of all calls, of which a worker has one at a time.

    Left to itself, Dask would fetch the rows of a shard for each of a worker's threads at once.
    """
    running = require("distributed", extra="dask").as_completed()
    futures: list[Any] = []
    places: dict[Any, str | None] = {}
    results: dict[Any, Any] = {}
    try:
        while len(results) < len(calls):
            idle = [worker for worker in client.nthreads() if worker not in places.values()]
            for worker in (idle or [None] * (not places))[: len(calls) - len(futures)]:
                where = {"workers": [worker], "allow_other_workers": True} if worker else {}
                futures.append(client.submit(function, *calls[len(futures)], pure=False, **where))
                places[futures[-1]] = worker
                running.add(futures[-1])
            done = next(running)
            results[done] = done.result()
            del places[done]
            if report:
                report(len(results), len(calls))
    finally:
        client.cancel(list(places))
    return futures, [results[future] for future in futures]
