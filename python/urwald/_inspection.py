"""What the calls that look into a fitted forest have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from urwald._core.model import Forest
    from urwald._fitted import Fitted


def model_of(estimator: Any) -> Fitted:
    """The fitted state of one of this package's estimators."""
    if not hasattr(estimator, "_model"):
        raise TypeError(
            f"Expected a fitted urwald estimator, not {type(estimator).__name__}. Take the last "
            "step of a pipeline, or convert a scikit-learn forest with urwald.from_sklearn."
        )
    fitted: Fitted = estimator._model()
    return fitted


def averaging_forest(estimator: Any, fitted: Fitted, purpose: str) -> Forest:
    """The forest with today's aggregation, which must not be a function."""
    if estimator._policy_function() is not None:
        raise ValueError(
            f"{purpose} need a forest that averages its trees, which an aggregation written in "
            'Python may not: set aggregation to "mean"'
        )
    forest: Forest = estimator._serving(fitted).forest
    return forest


def column_names(fitted: Fitted) -> list[str]:
    """The columns' own names, or x0, x1, ... as in scikit-learn."""
    if fitted.reader.has_names:
        return list(fitted.reader.names)
    return [f"x{j}" for j in range(fitted.n_features)]


def answer_names(fitted: Fitted) -> list[str]:
    """A name for each number in the forest's answer."""
    if len(fitted.classes) == 1:
        return [str(label) for label in fitted.classes[0]]
    if fitted.classes:
        return [f"y{k}={label}" for k, labels in enumerate(fitted.classes) for label in labels]
    return [f"y{k}" for k in range(fitted.forest.width)]
