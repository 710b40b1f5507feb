"""Prediction, one partition at a time."""

import copy
from typing import Any

import numpy as np

from urwald._base import BaseForest
from urwald._extras import require
from urwald.dask._partitions import whole_rows


def predict(forest: BaseForest, X: Any, *, method: str = "predict") -> Any:
    """Predict each partition of a Dask array or dataframe where it is.

    Parameters
    ----------
    forest : estimator
        A fitted forest. It is sent to each worker once.
    X : Dask array or Dask dataframe
        The table. One that is in memory is predicted at once, in this process.
    method : {"predict", "predict_proba", "predict_log_proba", "apply"}, default="predict"
        What to compute.

    Returns
    -------
    Dask collection
        Lazy, with the partitions of `X`. An array gives an array; a dataframe gives a series, or
        a dataframe if there are several columns, with the index of `X`.
    """
    dask = require("dask", extra="dask")
    methods = ("predict", "predict_proba", "predict_log_proba", "apply")
    if method not in methods or not hasattr(forest, method):
        known = [name for name in methods if hasattr(forest, name)]
        raise ValueError(f"method must be one of {known}, not {method!r}")
    forest._model()
    if not dask.is_dask_collection(X):
        return getattr(forest, method)(X)
    # The copy keeps a later fit or set_params from changing a result that is not computed yet.
    model = dask.delayed(copy.copy(forest), traverse=False)
    if hasattr(X, "divisions"):
        meta = _predict_frame(X._meta, forest, method)
        return X.map_partitions(_predict_frame, model, method, meta=meta)

    if X.ndim != 2:
        raise ValueError(f"X must be a 2D table, but its shape is {X.shape}")
    X = whole_rows(X)
    meta = _predict_block(np.empty((0, X.shape[1]), X.dtype), forest, method)
    return X.map_blocks(
        _predict_block,
        model,
        method,
        meta=meta,
        dtype=meta.dtype,
        chunks=(X.chunks[0], *((size,) for size in meta.shape[1:])),
        drop_axis=[1] if meta.ndim == 1 else None,
    )


def _predict_block(block: Any, forest: BaseForest, method: str) -> Any:
    answers = getattr(forest, method)(block)
    # Several outputs have a matrix of probabilities each.
    return np.hstack(answers) if isinstance(answers, list) else answers


def _predict_frame(frame: Any, forest: BaseForest, method: str) -> Any:
    pandas = require("pandas", extra="dask")
    answers = _predict_block(frame, forest, method)
    if answers.ndim == 1:
        return pandas.Series(answers, index=frame.index, name="prediction")
    classes = forest._model().classes
    columns = classes[0] if "proba" in method and len(classes) == 1 else None
    return pandas.DataFrame(answers, index=frame.index, columns=columns)
