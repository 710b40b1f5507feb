"""The names of aggregation policies and tie rules, and policies written in Python."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from urwald._cells import Array
from urwald._core.model import Aggregation, Forest, TieBreak
from urwald._parameters import InvalidParameterError
from urwald._user_code import AGGREGATIONS

Function = Callable[[Array], Any]
_Function = TypeVar("_Function", bound=Function)

BUILT_IN = dict(Aggregation.__members__)
_TIE_RULES = dict(TieBreak.__members__)
_FOR_CLASSES = ("mean", "vote", "oob_weighted")
_FOR_NUMBERS = ("mean", "median", "trimmed_mean", "oob_weighted")


def register_aggregation(name: str, function: Function | None = None) -> Any:
    """Give an aggregation of your own a name that `aggregation=` accepts.

    Use it as a decorator, or pass the function. Registering a name again replaces its function.

    Parameters
    ----------
    name : str
        Any name but a built-in's.
    function : callable, optional
        Takes the trees' answers for a block of rows. In classification it maps
        ``(rows, trees, classes)`` to ``(rows, classes)``, and in regression ``(rows, trees)`` to
        ``(rows,)``. Out of bag, the trees that drew a row are NaN.

    Returns
    -------
    callable
        The function, or the decorator if none was passed.

    Examples
    --------
    >>> import numpy as np
    >>> import urwald
    >>> @urwald.register_aggregation("pessimist")
    ... def pessimist(answers):
    ...     return np.nanmin(answers, axis=1)
    >>> "pessimist" in urwald.available_aggregations()
    True
    """
    if not isinstance(name, str):
        raise TypeError('the first argument is the name: write @register_aggregation("name")')
    if name in BUILT_IN:
        raise ValueError(f"{name!r} is a built-in aggregation and cannot be replaced")

    def register(function: _Function) -> _Function:
        if not callable(function):
            raise TypeError(f"an aggregation must be a function, not {function!r}")
        AGGREGATIONS[name] = function
        return function

    return register if function is None else register(function)


def available_aggregations() -> list[str]:
    """List the names that `aggregation=` accepts.

    Returns
    -------
    list of str
        The built-in policies, then the registered ones.
    """
    return [*BUILT_IN, *AGGREGATIONS]


def policies_of(estimator: Any) -> tuple[Any, Any]:
    """The aggregation and the tie rule, which a regressor does not have."""
    return estimator.aggregation, estimator.__dict__.get("tie_break", "first")


def check_policies(estimator: Any, classifies: bool) -> None:
    """Refuse an aggregation or a tie rule that this estimator cannot have."""
    aggregation, tie_break = policies_of(estimator)
    owner = type(estimator).__name__
    names = [*(_FOR_CLASSES if classifies else _FOR_NUMBERS), *AGGREGATIONS]
    if not (aggregation in names if isinstance(aggregation, str) else callable(aggregation)):
        raise InvalidParameterError(
            f"The 'aggregation' parameter of {owner} must be a function or one of "
            f"{', '.join(map(repr, names))}. Got {aggregation!r} instead."
        )
    if not (isinstance(tie_break, str) and tie_break in _TIE_RULES):
        raise InvalidParameterError(
            f"The 'tie_break' parameter of {owner} must be one of "
            f"{', '.join(map(repr, _TIE_RULES))}. Got {tie_break!r} instead."
        )


def is_built_in(aggregation: object) -> bool:
    """Whether the core runs this aggregation by itself."""
    return isinstance(aggregation, str) and aggregation in BUILT_IN


def with_policies(forest: Forest, aggregation: Any, tie_break: str) -> Forest:
    """The forest under these policies. An aggregation written in Python leaves it at the mean."""
    policies = BUILT_IN[aggregation if is_built_in(aggregation) else "mean"], _TIE_RULES[tie_break]
    if (forest.aggregation, forest.tie_break) == policies:
        return forest
    return forest.with_policy(*policies)


def by_output(answers: Array, classes: list[Array]) -> list[Array]:
    """Split the last axis, which has the classes of all outputs side by side."""
    return np.split(
        answers, np.cumsum([len(labels) for labels in classes[:-1]], dtype=int), axis=-1
    )


def as_policy(function: Function, classes: list[Array]) -> Callable[[Array], Array]:
    """A user's function as the core calls it. The function sees one output at a time."""

    def checked(block: Array) -> Array:
        result = np.asarray(function(np.ascontiguousarray(block)), dtype=np.float64)
        expected = block.shape[:1] + block.shape[2:]
        if result.shape != expected:
            raise ValueError(
                f"the aggregation must turn a block of shape {block.shape} into one of shape "
                f"{expected}, by reducing axis 1, but it returned shape {result.shape}"
            )
        return result

    def policy(block: Array) -> Array:
        parts = by_output(block, classes) if classes else np.moveaxis(block, 2, 0)
        return np.column_stack([checked(part) for part in parts])

    return policy
