"""A forest as rules to read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from urwald._base import BaseForest
from urwald._cells import Array, Moment
from urwald._codecs import TIME_TYPES, Codec
from urwald._core.exchange import level_tests
from urwald._core.model import Aggregation, Feature, FeatureKind, Forest, Task
from urwald._nodes import read_nodes
from urwald._parameters import is_int
from urwald.export._inputs import input_names
from urwald.export._source import forest_of

# Deeper nodes are not indented further, or the text would grow with the square of the depth.
_DEEPEST_INDENT = 40


def to_text(
    forest: BaseForest, *, trees: int | Sequence[int] | None = None, max_depth: int | None = None
) -> str:
    """Write a fitted forest as rules, one node a line, with every number in full.

    A split reads ``0: if 'age' <= 30.5 or missing then 1 else 2``, where 1 and 2 are nodes. A
    missing value or a new level takes the ``else``, unless the test says ``or missing``. Names,
    levels and labels are Python literals. Times are microseconds.

    Parameters
    ----------
    forest : estimator
        A fitted forest or tree.
    trees : int or sequence of int, default=None
        Which trees to write; None is all.
    max_depth : int, default=None
        Splits at this depth are shown with the mean of the leaves below them. None shows all.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If the aggregation is written in Python.
    """
    core = forest_of(forest)
    chosen: Any = range(core.n_trees) if trees is None else np.atleast_1d(trees).tolist()
    if not all(is_int(index) and 0 <= index < core.n_trees for index in chosen):
        raise ValueError(f"trees must be numbers from 0 to {core.n_trees - 1}, not {trees!r}")
    if max_depth is not None and not (is_int(max_depth) and max_depth >= 0):
        raise ValueError(f"max_depth must be None or an int of at least 0, not {max_depth!r}")
    schema = core.schema
    writer = _Writer(schema.features, forest._model().classes, max_depth)
    title = f"{schema.task.name}, trees: {core.n_trees}, aggregation: {core.aggregation.name}"
    ties = f", tie_break: {core.tie_break.name}" if schema.task is Task.classification else ""
    lines = [title + ties]
    for name, feature in zip(writer.names, writer.features, strict=True):
        if feature.type in TIME_TYPES:
            lines.append(f"{name} is a {feature.type}, in microseconds")
    scores = core.tree_scores if core.aggregation is Aggregation.oob_weighted else []
    for index in chosen:
        lines.append(f"tree {index}" + (f", out-of-bag score {scores[index]!r}" if scores else ""))
        lines.extend(writer.lines(core, index))
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, features: list[Feature], classes: list[Array], depth: int | None) -> None:
        self.features = features
        self.names = [repr(name) for name in input_names(features)]
        self.levels = {
            j: np.array([_literal(key) for key in Codec(feature).keys], dtype=object)
            for j, feature in enumerate(features)
            if feature.kind is not FeatureKind.numeric
        }
        self.classes = [[_literal(label) for label in labels] for labels in classes]
        self.max_depth = depth

    def lines(self, forest: Forest, index: int) -> Iterator[str]:
        nodes = read_nodes(forest, index)
        begin, end, listed = level_tests(forest, index)
        fields = nodes.depth, nodes.feature, nodes.threshold, nodes.missing_left, nodes.weight
        rows = list(zip(*(a.tolist() for a in (*fields, nodes.left, nodes.right)), strict=True))
        ids = forest.depth_first_ids(index).tolist()
        stack = [0]
        while stack:
            node = stack.pop()
            depth, j, threshold, missing_left, weight, then, otherwise = rows[node]
            start = f"{' ' * min(depth + 1, _DEEPEST_INDENT)}{ids[node]}:"
            if j < 0 or depth == self.max_depth:
                answer = self._answer(nodes.values[node].tolist())
                yield f"{start} {'leaf' if j < 0 else 'subtree'} {answer} weight {weight!r}"
                continue
            if j in self.levels:
                test = f"in [{', '.join(self.levels[j][listed[begin[node] : end[node]]])}]"
                then, otherwise = (otherwise, then) if missing_left else (then, otherwise)
            else:
                test = f"<= {threshold!r}{' or missing' if missing_left else ''}"
            yield f"{start} if {self.names[j]} {test} then {ids[then]} else {ids[otherwise]}"
            stack += [otherwise, then]

    def _answer(self, values: list[float]) -> str:
        """A number or the shares of the classes, for each output."""
        parts = [] if self.classes else [repr(value) for value in values]
        rest = iter(values)
        for labels in self.classes:
            pairs = zip(labels, rest, strict=False)
            parts.append("{" + ", ".join(f"{label}: {p!r}" for label, p in pairs if p) + "}")
        return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"


def _literal(value: Any) -> str:
    if isinstance(value, Moment):
        return repr(value.microseconds)
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    return repr(value if isinstance(value, str | bytes | int | float) else str(value))
