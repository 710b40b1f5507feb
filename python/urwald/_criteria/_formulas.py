"""A user's formulas, called in the same way with symbols and with arrays."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._criteria._criterion import Criterion
from urwald._criteria._sums import Statistics, Sums
from urwald._criteria._symbol import Symbol


class OfProportions(Criterion):
    """The short form: a function of the classes' proportions, as a mean over the outputs."""

    def __init__(self, function: Callable[[Any], Any], classes: Sequence[int]) -> None:
        self.function = function
        self.classes = classes

    def impurity(self, s: Any) -> Any:
        """The impurity of each set of rows."""
        ends = pairwise(accumulate(self.classes, initial=0))
        first, *rest = (self.function(s.classes[:, a:b] / s.weight[:, None]) for a, b in ends)
        return sum(rest, first) / len(self.classes) if rest else first


class Formulas:
    """Takes matrices with a row for each set of training rows and a column for each channel."""

    def __init__(self, criterion: Any, statistics: Statistics, callback: bool = False) -> None:
        self._callback = callback
        self._criterion = criterion
        self.statistics = statistics
        self.by_impurity = hasattr(criterion, "impurity")
        self.has_leaf = hasattr(criterion, "leaf_value")
        if self.by_impurity == hasattr(criterion, "gain"):
            raise TypeError(
                f"the criterion {type(criterion).__name__} must define either impurity(self, s) "
                "or gain(self, left, right, parent), and not both"
            )

    def impurity(self, sums: Any) -> Any:
        """One number for each set."""
        return self._one_each(
            "impurity", self._criterion.impurity(self._named(sums)), sums.shape[0]
        )

    def loss(self, sums: Any) -> Any:
        """Weight times impurity."""
        return sums[:, 0] * self.impurity(sums)

    def gain(self, left: Any, right: Any, parent: Any) -> Any:
        """One number for each cut. `parent` may be a single set."""
        return self.gain_and_scale(left, right, parent)[0]

    def gain_and_scale(self, left: Any, right: Any, parent: Any) -> tuple[Any, Any]:
        """With the size of the terms whose difference the gain is, or 0 if that is not known."""
        if self.by_impurity:
            before = self.loss(parent)
            return before - (self.loss(left) + self.loss(right)), before
        sides = map(self._named, (left, right, np.broadcast_to(parent, left.shape)))
        return self._one_each("gain", self._criterion.gain(*sides), left.shape[0]), 0

    def leaf(self, sums: Any) -> Any:
        """A row of values for each set."""
        sets = sums.shape[0]
        values = self._criterion.leaf_value(self._named(sums))
        if isinstance(values, list | tuple):
            values = [np.full(sets, v) if np.ndim(v) == 0 else v for v in values]
            return np.stack([self._one_each("leaf_value", v, sets) for v in values], axis=-1)
        if np.ndim(values) != 2 or 0 in np.shape(values):
            return self._one_each("leaf_value", values, sets)[:, None]
        return np.broadcast_to(_numbers("leaf_value", values), (sets, np.shape(values)[1]))

    def _one_each(self, formula: str, result: Any, sets: int) -> Any:
        """A lone number is a constant; but from a callback, it may be a sum over all the sets."""
        result = _numbers(formula, result)
        if result.shape == () and not self._callback:
            return np.full(sets, result)
        if result.shape != (sets,):
            raise ValueError(
                f"the criterion's {formula} must return one number for each row of its argument, "
                f"but for {sets} it returned the shape {result.shape}; reduce with axis=-1"
            )
        return result

    def _named(self, sums: Any) -> Sums:
        """Copies, since a formula may change its arguments."""
        if not isinstance(sums, Symbol):
            return Sums(self.statistics.named(sums.copy(order="K")))
        named = self.statistics.named(sums.numbers.copy())
        return Sums({name: sums.with_numbers(numbers) for name, numbers in named.items()})


def _numbers(formula: str, result: Any) -> Symbol | Array:
    if isinstance(result, Symbol):
        return result
    if (array := np.asarray(result)).dtype.kind not in "fiub":
        raise TypeError(f"the criterion's {formula} must return numbers, not {result!r}")
    return array
