"""Split criteria: their names, and the tracing of those that are written in Python."""

from urwald._criteria._check import check_criterion
from urwald._criteria._criterion import CompiledCriterion, Criterion
from urwald._criteria._names import available_criteria, register_criterion
from urwald._criteria._resolve import resolve

__all__ = [
    "CompiledCriterion",
    "Criterion",
    "available_criteria",
    "check_criterion",
    "register_criterion",
    "resolve",
]
