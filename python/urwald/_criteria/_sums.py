"""A criterion's statistics, and the sums of them that its formulas see."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._frames import as_array
from urwald._targets import finite_numbers

ALWAYS = ("weight", "count")


class Sums:
    """Sums by name, each with one row for each set of training rows."""

    def __init__(self, sums: dict[str, Any]) -> None:
        self.__dict__.update(sums)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the criterion has no sum {name!r}, only {', '.join(vars(self))}")


@dataclass(frozen=True)
class Statistics:
    """What each training row adds to the channels that follow the weight and the count."""

    shapes: dict[str, tuple[int, ...]]
    values: Array
    """A column for each channel; or none, if the channels are the classes."""
    classes: int = 0

    @property
    def channels(self) -> int:
        """How many sums a set of rows has."""
        return len(ALWAYS) + int(self.values.shape[1]) + self.classes

    @property
    def names(self) -> list[str]:
        """Of the columns of `values`."""
        return [
            name + (str(list(index)) if index else "")
            for name, shape in self.shapes.items()
            if not self.classes
            for index in np.ndindex(shape)
        ]

    def named(self, channels: Array) -> dict[str, Array]:
        """Divide up a matrix that has a column for each channel."""
        result, start = {}, 0
        for name, shape in (dict.fromkeys(ALWAYS, ()) | self.shapes).items():
            end = start + math.prod(shape)
            result[name], start = channels[:, start:end].reshape(-1, *shape), end
        return result


def read_statistics(criterion: Any, dataset: Dataset, data: Any) -> Statistics:
    """Call the criterion's `statistics`, or take the classes or the target."""
    rows = dataset.table.rows
    target: Any = dataset.values if dataset.labels is None else dataset.labels
    y = target.reshape(rows, -1).astype(float if dataset.labels is None else np.intp)
    y = y[:, 0] if y.shape[1] == 1 else y
    if hasattr(criterion, "statistics"):
        try:
            return _stacked(criterion.statistics(y, data), rows)
        except (AttributeError, TypeError) as error:
            if data is None and "NoneType" in str(error):
                raise TypeError(
                    f"the statistics of {type(criterion).__name__} use their data, but no "
                    "criterion_data was given"
                ) from error
            raise
    if dataset.labels is None:
        return _stacked({"y": y}, rows)
    classes = sum(len(output.classes) for output in dataset.schema.outputs)
    return Statistics({"classes": (classes,)}, np.empty((rows, 0)), classes)


def _stacked(statistics: Any, rows: int) -> Statistics:
    if not isinstance(statistics, Mapping) or not statistics:
        raise TypeError("a criterion's statistics must return a dict of arrays by name")
    shapes, columns = {}, []
    for name, values in statistics.items():
        if not isinstance(name, str) or name in ALWAYS:
            raise ValueError(f"a statistic cannot be named {name!r}")
        if values is None:
            raise ValueError(f"statistic {name!r} is None; did fit get its criterion_data?")
        array = as_array(values, f"statistic {name!r}")
        if array.shape[:1] != (rows,) or array.size == 0:
            raise ValueError(
                f"statistic {name!r} has the shape {array.shape}, but X has {rows} rows"
            )
        shapes[name] = array.shape[1:]
        columns.append(finite_numbers(array, f"statistic {name!r}").reshape(rows, -1))
    return Statistics(shapes, np.hstack(columns))
