"""Criteria by name."""

import copy
from functools import partial
from typing import Any

from urwald import _core
from urwald._criteria._criterion import CompiledCriterion, Criterion
from urwald._user_code import CRITERIA

BUILT_IN = _core.criteria.BUILT_IN
_ALIASES = {"friedman_mse": "squared_error"}  # They choose the same splits.


def register_criterion(name: str, criterion: Any = None, *, callback: bool = False) -> Any:
    """Give a split criterion of your own a name that `criterion=` accepts.

    Use it as a decorator, or pass the criterion. Registering a name again replaces its criterion.

    Parameters
    ----------
    name : str
        Any name but a built-in's.
    criterion : callable or Criterion, optional
        A function from class proportions, with the classes on the last axis, to their impurity; a
        `Criterion`; or a subclass of it that needs no arguments.
    callback : bool, default=False
        If true, the formulas are not traced but called with NumPy arrays during training. They can
        then do anything, and are many times slower.

    Returns
    -------
    callable or Criterion
        The criterion, or the decorator if none was passed.

    Examples
    --------
    >>> import urwald
    >>> @urwald.register_criterion("tsallis")
    ... def tsallis(p):
    ...     return 1 - (p**3).sum(axis=-1)
    >>> "tsallis" in urwald.available_criteria()
    True
    """
    if not isinstance(name, str):
        raise TypeError('the first argument is the name: write @register_criterion("name")')
    if name in BUILT_IN or name in _ALIASES:
        raise ValueError(f"{name!r} is a built-in criterion and cannot be replaced")

    def register(criterion: Any) -> Any:
        code = _as_code(criterion)
        if callback:
            code = copy.copy(code) if isinstance(code, Criterion) else partial(code)
            vars(code)["callback"] = True
        CRITERIA[name] = code
        return criterion

    return register if criterion is None else register(criterion)


def available_criteria() -> list[str]:
    """List the names that `criterion=` accepts.

    Returns
    -------
    list of str
        The built-in criteria, then the registered ones.
    """
    return [*BUILT_IN, *CRITERIA]


def look_up(criterion: Any) -> tuple[str, Any]:
    """The name of a criterion, and its function, its `Criterion` or the core's."""
    if isinstance(criterion, str):
        if (name := _ALIASES.get(criterion, criterion)) in BUILT_IN:
            return name, _core.criteria.builtin(name)
        if name not in CRITERIA and name.endswith(" (your own)"):
            raise ValueError(
                f"a model file holds no code, so it lacks its criterion, {name}: pass that again "
                "with set_params(criterion=...)"
            )
        if name not in CRITERIA:
            raise ValueError(
                f"unknown criterion {name!r}; choose from {available_criteria()}, or register it "
                "with urwald.register_criterion"
            )
        return name, CRITERIA[name]
    if isinstance(criterion, _core.criteria.Criterion):
        return criterion.name, criterion
    code = _as_code(criterion)
    if isinstance(code, CompiledCriterion):
        return code.symbol, code
    return getattr(code, "__name__", type(code).__name__), code


def _as_code(criterion: Any) -> Any:
    code = criterion() if isinstance(criterion, type) else criterion
    if not (isinstance(code, Criterion) or callable(code)):
        raise TypeError(
            f"a criterion must be a name, a function or a urwald.Criterion, not {criterion!r}"
        )
    return code
