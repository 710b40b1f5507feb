"""Sums of sample cuts, and the comparison of a program with the formulas it came from."""

from collections.abc import Callable

import numpy as np

from urwald import _core
from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._criteria._formulas import Formulas
from urwald._criteria._sums import ALWAYS, Statistics
from urwald._criteria._symbol import UntraceableError

_CUTS = 24


def sample_cuts(statistics: Statistics, dataset: Dataset) -> tuple[Array, Array]:
    """The sums of the left and the right sides of some cuts, with 1 to 256 rows to a side."""
    random = np.random.default_rng(0)
    sides = np.repeat(np.arange(2 * _CUTS), 2 ** random.integers(9, size=2 * _CUTS))
    rows = random.integers(dataset.table.rows, size=len(sides))
    weights = random.uniform(0.5, 2, (len(sides), 1))
    sums = np.zeros((2 * _CUTS, statistics.channels))
    if statistics.classes:
        assert dataset.labels is not None
        sizes = [len(output.classes) for output in dataset.schema.outputs]
        firsts = np.cumsum([len(ALWAYS), *sizes[:-1]])
        labels = dataset.labels.reshape(dataset.table.rows, -1)[rows]
        np.add.at(sums, (sides[:, None], labels + firsts), weights)
    else:
        np.add.at(sums[:, len(ALWAYS) :], sides, weights * statistics.values[rows])
    sums[:, 0], sums[:, 1] = np.bincount(sides, weights[:, 0]), np.bincount(sides)
    return sums[:_CUTS], sums[_CUTS:]


def verify(program: _core.criteria.Prepared, formulas: Formulas, dataset: Dataset) -> None:
    """Raise unless the program gives what the formulas give, up to the effect of rounding."""

    def compute(left: Array, right: Array) -> Array:
        leaves = [formulas.leaf(left + right)] if formulas.has_leaf else []
        return np.column_stack([formulas.gain(left, right, left + right), *leaves]).astype(float)

    left, right = sample_cuts(formulas.statistics, dataset)
    wanted, found = compute(left, right), program.score_cuts(left, right)
    if not np.array_equal(wanted, compute(left, right), equal_nan=True):
        raise UntraceableError("gives other results each time", "Use no state and no random draws")
    wrong = _beyond_rounding(_distance(found, wanted), wanted, compute, np.array([left, right]))
    if wrong.any():
        cut, output = np.argwhere(wrong)[0]
        raise UntraceableError(
            f"gives a {'leaf value' if output else 'gain'} of {wanted[cut, output]} with arrays "
            f"where its trace gives {found[cut, output]}",
            "A cut's result may depend on its own sums alone, and not on their type or number",
        )


def _beyond_rounding(
    error: Array, exact: Array, compute: Callable[..., Array], sides: Array
) -> Array:
    """Which errors exceed what results move when sums move by a little more than rounding."""
    random = np.random.default_rng(0)
    wrong: Array = error > np.nan_to_num(1e-9 * abs(exact), posinf=0)
    for _ in range(8):
        if wrong.any():
            moved = compute(*sides * (1 + 1e-11 * random.standard_normal(sides.shape)))
            wrong &= error > _distance(moved, exact)
    return wrong


def _distance(a: Array, b: Array) -> Array:
    """NaN is no distance from itself, and infinitely far from all else."""
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.nan_to_num(abs(a - b), nan=np.inf, posinf=np.inf))
