"""The values that each parameter may take."""

import os
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

_LARGEST = 2**63 - 1


class InvalidParameterError(ValueError, TypeError):
    """A parameter has a value or a type that it cannot have."""


def is_int(value: object) -> bool:
    """Whether a value is an integer, which a bool is not."""
    return isinstance(value, int | Integral) and not isinstance(value, bool)


# Each rule is a description and its test.
_Rule = tuple[str, Callable[[Any], bool]]


def _int_from(least: int) -> _Rule:
    return f"an int of at least {least}", lambda v: is_int(v) and least <= v <= _LARGEST


def _number(description: str, holds: Callable[[Any], bool]) -> _Rule:
    return description, lambda v: isinstance(v, float | Real) and holds(v)


def _one_of(*names: str) -> _Rule:
    return ", ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names


def _instance(description: str, *types: type) -> _Rule:
    return description, lambda v: isinstance(v, types)


_NONE: _Rule = "None", lambda v: v is None
_BOOL = _instance("a bool", bool, np.bool_)
_SHARE = _number("a float in (0, 1]", lambda v: not isinstance(v, int) and 0 < v <= 1)
_AMOUNT = _number("a number of at least 0", lambda v: v >= 0)
_LIST: _Rule = "a list", lambda v: isinstance(v, Collection) and not isinstance(v, str | bytes)
_COLUMNS = (_NONE, _one_of("sqrt", "third", "log2"), _int_from(1), _SHARE)

# The criterion, the aggregation and the tie rule are checked where their names are kept.
_RULES: dict[str, tuple[_Rule, ...]] = {
    "n_estimators": (_int_from(1), _one_of("auto")),
    "splitter": (_one_of("best", "random", "blind"),),
    "max_features": _COLUMNS,
    "max_features_per_tree": _COLUMNS,
    "max_depth": (_NONE, _int_from(1)),
    "min_samples_split": (
        _int_from(2),
        _number(_SHARE[0], lambda v: not isinstance(v, int | Integral) and 0 < v <= 1),
    ),
    "min_samples_leaf": (_int_from(1), _number("a float in (0, 1)", lambda v: 0 < v < 1)),
    "min_weight_fraction_leaf": (_number("a number in [0, 0.5]", lambda v: 0 <= v <= 0.5),),
    "max_leaf_nodes": (_NONE, _int_from(2)),
    "min_impurity_decrease": (_AMOUNT,),
    "ccp_alpha": (_AMOUNT,),
    "monotonic_cst": (_NONE, _LIST),
    "bootstrap": (_BOOL,),
    "max_samples": (
        _NONE,
        _int_from(1),
        _number("a float above 0", lambda v: not isinstance(v, int) and 0 < v < np.inf),
    ),
    "sampling": (_one_of("uniform", "stratified", "balanced"),),
    "class_weight": (
        _NONE,
        _one_of("balanced", "balanced_subsample"),
        _instance("a dict, a list of dicts", Mapping, list),
    ),
    "categorical_features": (_one_of("from_dtype"), _NONE, _LIST),
    "oob_score": (_BOOL, _instance("a scorer's name", str), ("a metric", callable)),
    "warm_start": (_BOOL,),
    "n_jobs": (_NONE, ("an int other than 0", lambda v: is_int(v) and v != 0)),
    "verbose": (_int_from(0), _BOOL),
    "random_state": (
        _NONE,
        ("an int in [0, 2**64)", lambda v: is_int(v) and 0 <= v < 2**64),
        _instance("a NumPy random generator", np.random.RandomState, np.random.Generator),
    ),
}


def check_parameter(name: str, value: object, owner: str = "urwald") -> None:
    """Refuse a value that the parameter cannot have, saying what it can."""
    for _, holds in _RULES[name]:
        if holds(value):
            return
    allowed = " or ".join(description for description, _ in _RULES[name])
    raise InvalidParameterError(
        f"The {name!r} parameter of {owner} must be {allowed}. Got {value!r} instead."
    )


def check_parameters(estimator: object) -> None:
    """Check all the parameters that an estimator has."""
    for name in _RULES:
        if hasattr(estimator, name):
            check_parameter(name, getattr(estimator, name), type(estimator).__name__)


def threads(n_jobs: Any) -> int:
    """`n_jobs` as the core's number of threads, in which 0 leaves the choice to OpenMP."""
    if n_jobs is None:
        return 0
    if type(n_jobs) is not int or n_jobs == 0:
        check_parameter("n_jobs", n_jobs)
    if n_jobs == -1:
        return 0
    return int(min(n_jobs, 1 << 16) if n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + n_jobs))


def seed(random_state: Any) -> int:
    """`random_state` as the core's seed. None draws from NumPy's global state."""
    check_parameter("random_state", random_state)
    if is_int(random_state):
        return int(random_state)
    source = np.random if random_state is None else random_state
    return int.from_bytes(source.bytes(8), "little")


def store(estimator: object, arguments: dict[str, Any]) -> None:
    """Keep a constructor's arguments as they are, as scikit-learn requires."""
    for name, value in arguments.items():
        if name not in ("self", "__class__"):
            setattr(estimator, name, value)
