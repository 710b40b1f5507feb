"""Trying a criterion before use."""

from typing import Any

import numpy as np

from urwald._core.model import Task
from urwald._criteria._criterion import CompiledCriterion, Criterion
from urwald._criteria._names import BUILT_IN, look_up
from urwald._frames import as_array
from urwald._targets import distinct_values

_ROWS = 2000
_ROUNDING = 1e-12


def check_criterion(criterion: Any, y: Any, data: Any = None, *, task: str | None = None) -> None:
    """Raise whatever a fit with this criterion is likely to raise, in a moment and without `X`.

    The criterion is traced and compared with its own results on arrays. It then grows a few full
    trees on made-up columns, which leads it to single rows, pure nodes and absent classes.

    Parameters
    ----------
    criterion : str, callable or Criterion
        As an estimator takes it.
    y : array-like of shape (rows,) or (rows, outputs)
        The target.
    data : array-like or dataframe, optional
        What `fit` will get as ``criterion_data``.
    task : {"classification", "regression"}, optional
        By default regression, if `y` holds floats or the criterion has `statistics` of numbers.

    Raises
    ------
    TypeError
        If the criterion is incomplete or cannot be traced.
    ValueError
        If a statistic, a gain or a leaf value is NaN or of the wrong shape, or if no cut lowers
        the impurity.

    Examples
    --------
    >>> import urwald
    >>> urwald.check_criterion(lambda p: 1 - p.max(axis=-1), [0, 1, 1, 2])
    """
    from urwald._estimators import RandomForestClassifier, RandomForestRegressor

    kinds = {"classification": RandomForestClassifier, "regression": RandomForestRegressor}
    target = as_array(y, "y")
    if target.ndim == 0 or target.size == 0:
        raise ValueError(f"y must have rows, but its shape is {target.shape}")
    task = _usual_task(criterion, target.dtype.kind).name if task is None else task
    if task not in kinds:
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
    rows = len(target)
    X = np.random.default_rng(0).random((rows, 3))
    first = target.reshape(rows, -1)[:, 0]
    sortable = distinct_values(first, "y")[1] if first.dtype.kind == "O" else first
    X[:, 0] = sortable.argsort().argsort()
    forest = kinds[task](4, criterion=criterion, max_features=1, min_samples_split=2)
    forest.set_params(max_samples=min(rows, _ROWS), random_state=0).fit(X, y, criterion_data=data)
    name, code = look_up(criterion)
    is_impurity = not isinstance(code, CompiledCriterion) and (
        callable(code) or hasattr(code, "impurity")
    )
    if not is_impurity or not _splits(forest):
        return
    # A cut without any gain may seem to have one, by rounding.
    unit = np.var(target.astype(float)) if task == "regression" else 1
    forest.set_params(min_impurity_decrease=_ROUNDING * unit, max_features=None, max_depth=4)
    if not _splits(forest.fit(X, y, criterion_data=data)):
        raise ValueError(
            f"no cut lowers the impurity of criterion {name!r}; an impurity must be least in a "
            "pure node, so look at its sign"
        )


def _splits(forest: Any) -> bool:
    return any(tree.get_n_leaves() > 1 for tree in forest.estimators_)


def _usual_task(criterion: Any, kind: str) -> Task:
    name, code = look_up(criterion)
    if isinstance(criterion, str) and name in BUILT_IN:
        return BUILT_IN[name]
    numbers = "fiub" if hasattr(code, "statistics") else "f"
    return (
        Task.regression if isinstance(code, Criterion) and kind in numbers else Task.classification
    )
