"""`class_weight` as the core's weights by class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._core.train import Options
from urwald._labels import classes_of
from urwald._targets import finite_numbers


def _class_weights(choice: Any, classes: Array, labels: Array, weights: Array | None) -> Array:
    """The weight of each class of one output."""
    if isinstance(choice, str):
        scaled = None if weights is None else weights / weights.max()  # No sum can overflow.
        totals = np.bincount(labels, scaled, len(classes))
        shares = totals * np.count_nonzero(totals) / totals.sum()
        return np.asarray(np.divide(1, shares, out=np.zeros(len(classes)), where=shares > 0))
    if not isinstance(choice, Mapping):
        raise ValueError(f"class_weight must have a dict for each output, not {choice!r}")
    # Labels that the data lack are allowed, since a fold may lack a class, unless one is misspelt.
    names = list(classes) if classes.dtype.kind in "Mm" else classes.tolist()
    unweighted = [name for name in names if name not in choice]
    if unweighted and len(choice) > len(names) - len(unweighted):
        unknown = [name for name in choice if name not in names]
        raise ValueError(
            f"The classes, {unweighted}, are not in class_weight, which has {unknown} instead"
        )
    result = finite_numbers(np.array([choice.get(name, 1.0) for name in names]), "class_weight")
    if (result < 0).any():
        raise ValueError(f"class_weight is negative for class {names[result.argmin()]!r}")
    return result


def _choices_by_output(class_weight: Any, outputs: int) -> list[Any]:
    if isinstance(class_weight, str):
        return [class_weight] * outputs
    choices = class_weight if isinstance(class_weight, list) else [class_weight]
    if len(choices) != outputs:
        raise ValueError(
            "For multi-output, class_weight should be a list of dicts, and the number of elements "
            f"in class_weight should match number of outputs: {len(choices)} for {outputs}"
        )
    return choices


def weigh_classes(options: Options, class_weight: Any, dataset: Dataset, classes: Any) -> None:
    """Put `class_weight` into the options, with the classes of all outputs side by side."""
    if options.bootstrap and class_weight == "balanced_subsample":
        options.balance_each_bag = True
    elif class_weight is not None:
        classes = classes or list(map(classes_of, dataset.schema.outputs))
        assert dataset.labels is not None
        choices = _choices_by_output(class_weight, len(classes))
        outputs = zip(choices, classes, dataset.labels.T, strict=True)
        weights = [_class_weights(*output, dataset.weights) for output in outputs]
        options.class_weights = np.concatenate(weights).tolist()
