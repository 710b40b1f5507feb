"""The estimator that goes with a forest of the core, and what a model file says of it."""

import inspect
import json
from typing import Any, TypeVar, overload

import urwald
from urwald._base import PARAMETERS_KEY, BaseForest
from urwald._core.model import Forest, Task
from urwald._fitted import Fitted
from urwald._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from urwald._stored_parameters import decode
from urwald._trees import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "from_forest",
]

_Estimator = TypeVar("_Estimator", bound=BaseForest)


@overload
def from_forest(forest: Forest, cls: None = None) -> BaseForest: ...
@overload
def from_forest(forest: Forest, cls: type[_Estimator]) -> _Estimator: ...
def from_forest(forest: Forest, cls: Any = None) -> Any:
    """A fitted estimator around a forest, with the class and parameters stored in it, if any."""
    task = forest.schema.task
    parameters = {"n_estimators": forest.n_trees, "random_state": forest.seed}
    if (stored := forest.metadata.get(PARAMETERS_KEY)) is not None:
        try:
            description = json.loads(stored)
            cls = cls or getattr(urwald, description["class"])
            parameters = {name: decode(value) for name, value in description["parameters"].items()}
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"the model's Python parameters are damaged: {error}") from error
    cls = cls or (RandomForestClassifier if task is Task.classification else RandomForestRegressor)
    if not (isinstance(cls, type) and issubclass(cls, BaseForest) and cls._task is task):
        raise ValueError(f"a model for {task.name} cannot be a {cls!r}")
    # The forest has the last word: C++ may have changed its policies since Python saved it.
    own = {"aggregation": forest.aggregation.name, "tie_break": forest.tie_break.name}
    named = {"criterion": forest.criterion} if forest.criterion else {}
    accepted = inspect.signature(cls).parameters
    estimator = cls(**{k: v for k, v in (named | parameters | own).items() if k in accepted})
    estimator._fitted = Fitted(forest)
    return estimator
