"""A forest as a treelite model.

It is written in version 4 of treelite's serialization format, an array at a time. treelite's
ModelBuilder takes four calls a node, which is minutes for a large forest.
"""

import json
import struct
from typing import Any

import numpy as np

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.exchange import level_tests
from urwald._core.model import FeatureKind, Forest, Schema, Task
from urwald._extras import require
from urwald._nodes import read_nodes
from urwald.export._inputs import treelite_categories
from urwald.export._source import Average, forest_of

# The format's codes.
_VERSION = 4, 0, 0
_FLOAT64 = 3
_REGRESSOR, _MULTICLASS = 1, 2
_LEAF, _NUMERICAL_TEST, _CATEGORICAL_TEST = 0, 1, 2
_LESS_OR_EQUAL = 3


def to_treelite(forest: BaseForest) -> Any:
    """Export a fitted forest to treelite, with its thresholds and leaves in double precision.

    The model takes a dense matrix with NaN for missing values. A level is its own number if the
    forest was fitted on a numeric array, and otherwise its index among the column's levels;
    `treelite_input` puts any table into that form. The result has the shape (rows, outputs,
    classes), and holds `predict_proba`, or `predict` in regression.

    Parameters
    ----------
    forest : estimator
        A fitted forest or tree.

    Returns
    -------
    treelite.Model
        Its ``attributes`` hold the names and levels of the columns, and the classes.

    Raises
    ------
    ValueError
        If treelite cannot express the forest: a median, trimmed or Python aggregation, or levels
        of a numeric array that are negative or not whole.
    """
    core = forest_of(forest)
    writer = _Writer(core)
    treelite = require("treelite", extra="treelite")
    pieces = [writer.header(), *map(writer.tree, range(core.n_trees))]
    return treelite.Model.deserialize_bytes(b"".join(pieces))


class _Writer:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.average = Average(forest, "treelite")
        schema = forest.schema
        classifies = schema.task is Task.classification
        self.counts = [len(o.classes) for o in schema.outputs] if classifies else [1] * forest.width
        self.shape = len(self.counts), max(self.counts)
        # Every output has room for the most classes of any; these are the places that are in use.
        self.places = np.flatnonzero(np.arange(self.shape[1]) < np.array(self.counts)[:, None])
        self.has_levels = np.array([f.kind is not FeatureKind.numeric for f in schema.features])
        # The categories of all features in one array, and where those of each feature begin.
        by_feature = treelite_categories(forest)
        self.categories = np.concatenate([np.empty(0, np.int64), *by_feature.values()])
        self.first_category = np.cumsum([0, *(len(f.levels) for f in schema.features)])

    def header(self) -> bytes:
        trees, (targets, classes) = self.forest.n_trees, self.shape
        task = _MULTICLASS if classes > 1 else _REGRESSOR
        fields = [
            struct.pack("=3i2BQ", *_VERSION, _FLOAT64, _FLOAT64, trees),
            struct.pack("=iB?i", len(self.has_levels), task, not self.average.weighted, targets),
            _array(self.counts, "i4"),
            _array(self.shape, "i4"),
            # Each tree's target and class, where -1 is all of them.
            *(_array([-1 if size > 1 else 0] * trees, "i4") for size in self.shape),
            _text("identity_multiclass" if classes > 1 else "identity"),
            struct.pack("=2f", 1, 1),  # The parameters of other postprocessors.
            _array(np.zeros(targets * classes), "f8"),  # base scores
            _text(_attributes(self.forest.schema)),
            struct.pack("=i", 0),  # no optional fields
        ]
        return b"".join(fields)

    def tree(self, index: int) -> bytes:
        nodes = read_nodes(self.forest, index)
        leaf, size = nodes.is_leaf, len(nodes.left)
        on_levels = ~leaf & self.has_levels[nodes.feature]
        kind = np.select([leaf, on_levels], [_LEAF, _CATEGORICAL_TEST], _NUMERICAL_TEST)

        answers = np.zeros((leaf.sum(), self.shape[0] * self.shape[1]))
        answers[:, self.places] = self.average.answers(nodes.values[leaf], index)
        answers /= self.average.divisor if self.average.weighted else 1
        scalars = np.zeros(size)
        if answers.shape[1] == 1:
            scalars[leaf], answers = answers[:, 0], answers[:, :0]
        vector_ends = leaf.cumsum() * answers.shape[1]

        begin, end, levels = level_tests(self.forest, index)
        in_order = np.argsort(begin, kind="stable")
        owners = np.repeat(nodes.feature[in_order], (end - begin)[in_order].astype(np.intp))
        fields = [
            struct.pack("=i?", size, on_levels.any()),
            _array(kind, "i1"),
            *(_array(field, "i4") for field in (nodes.left, nodes.right, nodes.feature)),
            _array(nodes.missing_left, "?"),
            _array(scalars, "f8"),
            _array(np.where(kind == _NUMERICAL_TEST, nodes.threshold, 0), "f8"),
            _array((kind == _NUMERICAL_TEST) * _LESS_OR_EQUAL, "i1"),
            _array(on_levels & nodes.missing_left, "?"),  # whether the listed levels go right
            _array(answers, "f8"),
            _array(vector_ends - leaf * answers.shape[1], "u8"),
            _array(vector_ends, "u8"),
            _array(self.categories[self.first_category[owners] + levels], "u4"),
            _array(begin, "u8"),
            _array(end, "u8"),
            # Row counts, weights and gains, each with a mask of the nodes that have one.
            *(_array([], "u8"), _array([], "?")),
            *(_array(nodes.weight, "f8"), _array(np.ones(size), "?")),
            *(_array([], "f8"), _array([], "?")),
            struct.pack("=2i", 0, 0),  # no optional fields
        ]
        return b"".join(fields)


def _attributes(schema: Schema) -> str:
    features = [{"name": feature.name, "levels": feature.levels} for feature in schema.features]
    return json.dumps({"features": features, "classes": [o.classes for o in schema.outputs]})


def _array(values: Any, dtype: str) -> bytes:
    array: Array = np.asarray(values, dtype=dtype)
    return struct.pack("=Q", array.size) + array.tobytes()


def _text(text: str) -> bytes:
    return _array(np.frombuffer(text.encode(), np.uint8), "u1")
