"""What both ways of training need on the workers."""

from itertools import pairwise
from typing import Any

from sklearn.base import clone

from urwald._base import BaseForest
from urwald._extras import require


def tree_ranges(trees: range, parts: int) -> list[range]:
    """Cut `trees` into at most `parts` ranges of nearly equal length, none of them empty."""
    parts = min(parts, len(trees))
    return [trees[a:b] for a, b in pairwise(len(trees) * i // parts for i in range(parts + 1))]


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
