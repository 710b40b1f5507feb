"""From formulas to programs that run without Python."""

import numpy as np

from urwald import _core
from urwald._cells import Array
from urwald._criteria._axes import ALONG_AXES
from urwald._criteria._elementwise import ELEMENTWISE
from urwald._criteria._formulas import Formulas
from urwald._criteria._graph import Graph, TooLargeError
from urwald._criteria._sums import ALWAYS
from urwald._criteria._symbol import Symbol, numbers_of

Symbol.functions = ELEMENTWISE | ALONG_AXES


def trace(name: str, formulas: Formulas) -> _core.criteria.Prepared:
    """Call the formulas with symbols, and give the core what they did."""
    statistics = formulas.statistics
    channels = np.arange(statistics.channels)
    leaf = b""
    if formulas.has_leaf:
        graph = Graph()
        values = formulas.leaf(_sums(graph, "parent", channels))
        leaf = graph.program(numbers_of(graph, values)[0].tolist())
    graph = Graph()
    outputs = _gain_and_scale(graph, formulas, channels)
    symmetric = statistics.classes > 2 and _is_symmetric(graph, formulas, outputs)
    gain = graph.program(outputs)
    return _core.criteria.traced(
        name, statistics.values, statistics.names, statistics.classes, gain, leaf, symmetric
    )


def _sums(graph: Graph, source: str, channels: Array) -> Symbol:
    return Symbol(graph, graph.add_all(source, channels[None]))


def _gain_and_scale(graph: Graph, formulas: Formulas, channels: Array) -> list[int]:
    left, right, parent = (_sums(graph, source, channels) for source in ("left", "right", "parent"))
    outputs = formulas.gain_and_scale(left, right, parent)
    return [numbers_of(graph, output).item() for output in outputs]


def _is_symmetric(graph: Graph, formulas: Formulas, outputs: list[int]) -> bool:
    """Whether all classes play one part. One rotation and one exchange make up every order."""
    own, classes = np.split(np.arange(formulas.statistics.channels), [len(ALWAYS)])
    orders = np.r_[own, np.roll(classes, 1)], np.r_[own, classes[1::-1], classes[2:]]
    try:
        return all(_gain_and_scale(graph, formulas, order) == outputs for order in orders)
    except TooLargeError:  # A symmetric formula would have added nothing.
        return False
