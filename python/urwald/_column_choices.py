"""Parameters that pick columns, or give each column a value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series

from urwald._parameters import is_int
from urwald._warnings import warn


class ColumnFinder:
    """Finds the columns that a parameter gives by name or by position."""

    def __init__(self, parameter: str, names: Sequence[str] | None, width: int) -> None:
        self._parameter, self._width = parameter, width
        self._position = {name: j for j, name in enumerate(names or ())}

    def index(self, column: Any) -> int:
        """Where the column is. An integer is a position, also where pandas labels by integers."""
        column = column.item() if isinstance(column, np.integer | np.str_) else column
        labelled = self._position.get(str(column), -1)
        j = column if is_int(column) else labelled
        advice = f"Integers are positions; write '{column}' for the column with that label."
        if not 0 <= j < self._width:
            hint = f". {advice}" if labelled >= 0 else ""
            raise ValueError(f"{self._parameter} has {column!r}, which is not a column of X{hint}")
        if labelled not in (j, -1):
            warn(f"{self._parameter} has {column}, which labels another column of X. {advice}")
        return int(j)

    def in_order(self, values: Any, default: Any) -> Any:
        """A dict, or a Series indexed by the columns' labels, as a list; anything else as it is."""
        by_label = is_pandas_series(values) and any(str(k) in self._position for k in values.index)
        if not (by_label or isinstance(values, Mapping)):
            return values
        if unknown := [label for label, _ in values.items() if str(label) not in self._position]:
            raise ValueError(f"{self._parameter} has {unknown}, which are not columns of X")
        by_name = {str(label): value for label, value in values.items()}
        return [by_name.get(name, default) for name in self._position]


def chosen_columns(choice: Any, names: list[str] | None, width: int) -> set[int] | None:
    """The columns that `categorical_features` names; None if it leaves that to the dtypes."""
    if isinstance(choice, str) and choice == "from_dtype":
        return None
    finder = ColumnFinder("categorical_features", names, width)
    choice = () if choice is None else choice
    items = choice.values() if isinstance(choice, Mapping) else choice
    if not (len(items) and all(isinstance(item, bool | np.bool_) for item in items)):
        if items is not choice and len(items):
            raise ValueError("a dict for categorical_features must give columns True or False")
        return set(map(finder.index, choice))
    mask = finder.in_order(choice, False)
    if len(mask) != width:
        raise ValueError(
            f"categorical_features is a mask of {len(mask)} entries, but X has {width} columns"
        )
    return {j for j, item in enumerate(mask) if item}
