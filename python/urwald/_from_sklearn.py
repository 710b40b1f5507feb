"""Forests that scikit-learn has fitted."""

import inspect
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

import urwald
from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.exchange import assemble
from urwald._core.model import Feature, Output, Schema, Task
from urwald._estimators import from_forest
from urwald._labels import output_of
from urwald._tables import TableReader

# scikit-learn's ExtraTree* are subclasses of its DecisionTree*.
_KINDS = [
    family + task
    for family in ("RandomForest", "ExtraTrees", "DecisionTree")
    for task in ("Classifier", "Regressor")
]


def from_sklearn(estimator: Any) -> BaseForest:
    """Turn a fitted scikit-learn forest or tree into one of urwald that predicts the same.

    scikit-learn rounds its input to float32 before it compares. Each threshold is moved to the
    last double that this rounding sends left, so the answers agree for float64 input too.

    Parameters
    ----------
    estimator : scikit-learn estimator
        A fitted ``RandomForest*``, ``ExtraTrees*``, ``DecisionTree*`` or ``ExtraTree*``.

    Returns
    -------
    estimator
        The urwald estimator of the same name, fitted, with the same parameters. It does not know
        its trees' bags, so it has no out-of-bag figures, and its nodes have other numbers.

    Raises
    ------
    TypeError
        If `estimator` is of another kind.
    """
    cls = _counterpart(estimator)
    check_is_fitted(estimator)
    trees = getattr(estimator, "estimators_", [estimator])
    names = getattr(estimator, "feature_names_in_", [""] * estimator.n_features_in_)
    features = [Feature(name) for name in names]
    outputs = [Output()] * estimator.n_outputs_
    classes: list[Array] = []
    used = np.ones(trees[0].tree_.value.shape[1:], dtype=bool)
    if is_classifier(estimator):
        classes = estimator.classes_ if estimator.n_outputs_ > 1 else [estimator.classes_]
        # Each output has room for the most classes of any.
        used = np.arange(used.shape[1]) < np.array([[len(labels)] for labels in classes])
        priors = np.mean([tree.tree_.value[0] for tree in trees], axis=0)
        outputs = [
            Output(named.classes, named.type, prior[: len(named.classes)].tolist())
            for named, prior in zip(map(output_of, classes), priors, strict=True)
        ]
    schema = Schema(Task.classification if classes else Task.regression, features, outputs)

    parameters = _shared_parameters(estimator, cls)
    if "n_estimators" in parameters:  # People shorten `estimators_`, or join several.
        parameters["n_estimators"] = len(trees)
    arrays = (_arrays(tree, used) for tree in trees)
    forest = assemble(schema, int(used.sum()), parameters["criterion"], arrays)
    result: BaseForest = from_forest(forest, cls)
    result.set_params(**parameters)
    result._model().adopt(TableReader(features), [labels.copy() for labels in classes])
    return result


def _counterpart(estimator: Any) -> Any:
    from sklearn import ensemble, tree  # Slow to import, and loaded if there is such a forest.

    for name in _KINDS:
        if isinstance(estimator, getattr(tree if "Decision" in name else ensemble, name)):
            return getattr(urwald, name)
    raise TypeError(
        "from_sklearn takes scikit-learn's random forests, extra trees and single trees, not "
        f"{type(estimator).__module__}.{type(estimator).__name__}"
    )


def _shared_parameters(estimator: Any, cls: Any) -> dict[str, Any]:
    # Nothing is known of the bags, so there is nothing to score or to continue.
    names = inspect.signature(cls).parameters.keys() - {"oob_score", "warm_start"}
    parameters = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    if parameters["criterion"] == "friedman_mse":  # It chooses the same splits.
        parameters["criterion"] = "squared_error"
    elif not isinstance(parameters["criterion"], str):
        parameters["criterion"] = type(parameters["criterion"]).__name__
    return parameters


def _arrays(estimator: Any, used: Array) -> dict[str, Any]:
    tree = estimator.tree_
    seed = estimator.random_state
    return {
        "left": tree.children_left,
        "right": tree.children_right,
        "feature": tree.feature,
        "threshold": float32_boundaries(tree.threshold),
        "missing_left": tree.missing_go_to_left,
        "weight": tree.weighted_n_node_samples,
        "rows": tree.n_node_samples,
        "values": tree.value[:, used],
        "importances": estimator.feature_importances_,
        "seed": int(seed) if isinstance(seed, int | np.integer) else 0,
    }


def float32_boundaries(thresholds: Array) -> Array:
    """For each threshold, the largest double that is at or below it once rounded to float32."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        above = np.nextafter(below, np.float32(np.inf))
        # Rounding overflows as if there were one more float32, at 2**128.
        ends = np.array([below, above], dtype=np.float64).clip(-(2.0**128), 2.0**128)
        halfway = ends.mean(axis=0)
        last = np.where(
            halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf)
        )
    return np.where(np.isinf(thresholds), thresholds, last)
