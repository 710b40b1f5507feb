"""From an estimator's ``criterion`` to the core's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from urwald import _core
from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._criteria._criterion import CompiledCriterion, Criterion
from urwald._criteria._formulas import Formulas, OfProportions
from urwald._criteria._names import BUILT_IN, look_up
from urwald._criteria._samples import sample_cuts, verify
from urwald._criteria._sums import read_statistics
from urwald._criteria._tracing import trace
from urwald._frames import as_array
from urwald._targets import finite_numbers


def resolve(criterion: Any, dataset: Dataset, data: Any = None) -> _core.criteria.Criterion:
    """Make a criterion ready for one dataset and its ``criterion_data``."""
    name, code = look_up(criterion)
    if data is not None:
        if not (isinstance(code, CompiledCriterion) or hasattr(code, "statistics")):
            raise ValueError(f"criterion {name!r} has no statistics that read criterion_data")
        data = _by_row(data, dataset.table.rows)
    if isinstance(code, _core.criteria.Criterion):
        return code
    name += " (your own)" if name in BUILT_IN else ""  # A model tells built-ins by their names.
    if isinstance(code, CompiledCriterion):
        extra = as_array([] if data is None else data, "criterion_data")
        extra = finite_numbers(extra, "criterion_data")
        return _core.criteria.compiled(name, code._address(), dataset, extra)

    callback = getattr(code, "callback", False)
    if not isinstance(code, Criterion):
        if dataset.labels is None:
            raise ValueError(
                f"criterion {name!r} is a function of class proportions, so it is for "
                "classification only; for regression, subclass urwald.Criterion"
            )
        code = OfProportions(code, [len(output.classes) for output in dataset.schema.outputs])
    formulas = Formulas(code, read_statistics(code, dataset, data), callback)
    with np.errstate(all="ignore"):
        if callback:
            return _called_back(name, formulas, dataset)
        program = trace(name, formulas)
        verify(program, formulas, dataset)
    return program


def _by_row(data: Any, rows: int) -> Any:
    """A dataframe as it is, and anything else as an array."""
    data = data if hasattr(data, "columns") else as_array(data, "criterion_data").copy()
    if data.shape[:1] != (rows,):
        raise ValueError(f"criterion_data has the shape {data.shape}, but X has {rows} rows")
    return data


def _called_back(name: str, formulas: Formulas, dataset: Dataset) -> _core.criteria.Prepared:
    def by_channel(formula: Callable[..., Array]) -> Callable[..., Array]:
        # Both branches of np.where are computed, and NumPy's settings belong to one thread.
        return np.errstate(all="ignore")(lambda *sums: formula(*(block.T for block in sums)))

    statistics = formulas.statistics
    left, right = sample_cuts(statistics, dataset)
    formulas.gain(left, right, left + right)  # A faulty formula fails before training.
    return _core.criteria.called_back(
        name,
        statistics.values,
        statistics.names,
        statistics.classes,
        by_channel(formulas.impurity if formulas.by_impurity else formulas.gain),
        formulas.by_impurity,
        by_channel(formulas.leaf),
        formulas.leaf(left).shape[1] if formulas.has_leaf else 0,
    )
