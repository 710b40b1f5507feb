"""One forest from several."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sklearn.base import clone, is_classifier

from urwald import _core
from urwald._base import BaseForest
from urwald._fitted import Fitted
from urwald._forests import RandomForestClassifier, RandomForestRegressor
from urwald._quantile_forest import _ROWS

_Forest = TypeVar("_Forest", bound=BaseForest)


def merge(forests: Iterable[_Forest]) -> _Forest:
    """Join fitted forests into one that has all their trees, in order.

    Each tree counts the same, whichever forest it comes from. The forests may have been fitted on
    different rows and with different parameters.

    Parameters
    ----------
    forests : iterable of estimators
        Fitted on the same columns, levels and classes, and set to the same aggregation. They are
        not changed.

    Returns
    -------
    estimator
        Of the first forest's class and parameters; single trees give a random forest. It has no
        ``oob_*`` attributes, since those of the parts would be stale.

    Raises
    ------
    ValueError
        If the forests differ in their schemas, naming the difference, or hold duplicate trees
        (the same seed on the same data).
    """
    parts = [forests] if isinstance(forests, BaseForest) else list(forests)
    for part in parts:
        if not isinstance(part, BaseForest):
            raise TypeError(f"merge takes urwald's fitted forests, not {type(part).__name__}")
    merged = _core.exchange.merge([part._current_forest() for part in parts])
    first = parts[0]
    if any(part._policy_function() != first._policy_function() for part in parts):
        raise ValueError("cannot merge: the forests differ in their aggregation")
    fitted = Fitted(merged)
    fitted.adopt(first._model().reader, first._model().classes)
    if (rows := first._model().extras.get(_ROWS)) is not None:
        if not merged.n_rows:
            raise ValueError(
                "cannot merge: a quantile forest keeps one table of training rows, so all the "
                "forests must be fitted on the same rows with the same sampling"
            )
        fitted.extras[_ROWS] = rows

    result: _Forest = _forest_like(first) if first._single_tree else clone(first)
    result.set_params(n_estimators=merged.n_trees)
    result._fitted = fitted
    return result


def _forest_like(tree: BaseForest) -> Any:
    forest = (RandomForestClassifier if is_classifier(tree) else RandomForestRegressor)()
    own = tree.get_params(deep=False)
    forest.set_params(**{name: own[name] for name in forest.get_params().keys() & own})
    return forest
