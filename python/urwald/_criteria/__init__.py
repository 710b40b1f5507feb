"""Split criteria."""

from typing import Any

from urwald import _core


def resolve(
    criterion: Any, dataset: "_core.model.Dataset", criterion_data: Any = None
) -> "_core.criteria.Criterion":
    """Turn an estimator's ``criterion`` into the core's, for one dataset."""
    if criterion_data is not None:
        raise ValueError(f"criterion {criterion!r} does not read criterion_data")
    return _core.criteria.builtin(criterion)
