"""Training and prediction on a Dask cluster."""

from typing import Any, TypeVar

from urwald._base import BaseForest
from urwald._extras import require
from urwald.dask._layout import given_layout
from urwald.dask._partitions import Rows
from urwald.dask._predict import predict
from urwald.dask._ranges import fit_in_ranges
from urwald.dask._shards import fit_on_shards

__all__ = ["fit", "predict"]

_Forest = TypeVar("_Forest", bound=BaseForest)


def fit(
    estimator: _Forest,
    X: Any,
    y: Any,
    client: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    criterion_data: Any = None,
    shards: int | None = None,
    shards_per_tree: int | None = None,
) -> _Forest:
    """Fit a forest on the workers of a Dask cluster.

    A table in memory is sent to the workers once, and each grows some of the trees. The forest and
    its out-of-bag figures are those of ``estimator.fit``, bit for bit.

    A Dask array or dataframe is never gathered. Its rows are dealt at random into shards, and each
    tree sees as many of them as fit one worker. ``oob_score_`` and ``oob_error_`` then score each
    row with the trees that have not seen its shard.

    With the same `shards` and `shards_per_tree`, neither the number of workers nor the loss of one
    changes the result.

    Parameters
    ----------
    estimator : estimator
        Any of urwald's forests. If the fit fails, it is unchanged.
    X : array, sparse matrix, dataframe, Dask array or Dask dataframe
        The table.
    y : array-like or Dask collection
        The target, in the order of the rows of `X`.
    client : distributed.Client, default=None
        None is the current client.
    sample_weight, groups, criterion_data : array-like or Dask collection, default=None
        As in ``estimator.fit``.
    shards : int, default=None
        For a Dask array or dataframe. None chooses this and `shards_per_tree` so that a tree has
        as many rows as the workers' memory limit allows, up to 7/8 of them.
    shards_per_tree : int, default=None
        Less than `shards`, which it needs; None is then 1. More rows give a more accurate forest.

    Returns
    -------
    estimator
        The same object, fitted.
    """
    if not isinstance(estimator, BaseForest):
        raise TypeError(f"estimator must be one of urwald's, not {type(estimator).__name__}")
    distributed = require("distributed", extra="dask")
    is_lazy = require("dask", extra="dask").is_dask_collection
    if isinstance(estimator.n_estimators, str):
        raise ValueError(
            f"on a cluster n_estimators must be a number, not {estimator.n_estimators!r}"
        )
    client = distributed.get_client() if client is None else client
    client.wait_for_workers(1)
    rows = Rows(X, y, sample_weight, groups, criterion_data)
    layout = given_layout(shards, shards_per_tree)
    if is_lazy(X):
        estimator._fitted = fit_on_shards(estimator, rows, client, layout)
    elif layout is not None:
        raise ValueError("shards is for a Dask array or dataframe, but X is in memory")
    else:
        rows = Rows(*(client.compute(part).result() if is_lazy(part) else part for part in rows))
        estimator._fitted = fit_in_ranges(estimator, rows, client)
    return estimator
