"""Parameters as JSON, for model files, which hold no code."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series


def encode(value: Any) -> Any:
    """A parameter in JSON's types. Raises TypeError for code and for random generators."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping) or _is_keyed_series(value):
        # JSON's own keys are text, and labels need not be.
        return {"items": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, Collection):
        return [encode(item) for item in value]
    raise TypeError(f"{value!r} cannot be stored")


def _is_keyed_series(value: Any) -> bool:
    """Whether it gives numbers or truths by label, which a list would turn into positions."""
    if not is_pandas_series(value) or value.dtype.kind not in "bif":
        return False
    return list(value.index) != list(range(len(value)))


def decode(value: Any) -> Any:
    """The inverse of `encode`, with lists for all sequences."""
    if isinstance(value, dict):
        return {key: decode(item) for key, item in value["items"]}
    return [decode(item) for item in value] if isinstance(value, list) else value
