"""The trees of a forest as ONNX's TreeEnsemble operator, in doubles."""

from collections import defaultdict
from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core.exchange import count_nodes
from urwald._core.model import Feature, FeatureKind, Forest
from urwald._nodes import Nodes, read_nodes
from urwald.export._graph import ML, Graph
from urwald.export._source import Average

# Where a protocol buffer ends, less some room for the operators around the trees.
_MOST_BYTES = 2**31 - 2**20
# The most that a split with its leaf, and a column or a level beside its text, can take of one.
_PER_SPLIT, _PER_COLUMN, _PER_LEVEL = 43, 300, 16


class Trees:
    """The splits and the leaves of all trees, numbered through.

    A split on levels compares the level's position in the tree's order, so each distinct order is
    one more input column, looked up before the trees run. Listing the levels of every split would
    take space in proportion to splits times levels.
    """

    def __init__(self, forest: Forest, average: Average, keep_posteriors: bool) -> None:
        features = forest.schema.features
        self._features = len(features)
        self._fields: dict[str, list[Array]] = defaultdict(list)
        self._splits = self._leaves = 0
        #: By feature, the input column of each order of its levels, counted after the features.
        self._orders: dict[int, dict[bytes, int]] = defaultdict(dict)
        self._order_count = 0
        self._bytes = 0
        self._reserve(_PER_SPLIT * (count_nodes(forest) + forest.n_trees) // 2)
        self._reserve(_schema_bytes(forest))
        answers: dict[bytes, int] = {}
        leaf_answers = []
        for index in range(forest.n_trees):
            nodes = read_nodes(forest, index)
            self._add(nodes, self._columns(nodes, features))
            values = nodes.values[nodes.is_leaf]
            rows = average.answers(values, index)
            rows = np.hstack([rows, values]) if keep_posteriors else rows
            keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel().tolist()
            before = len(answers)
            leaf_answers.append(np.array([answers.setdefault(key, len(answers)) for key in keys]))
            if rows.shape[1] > 1:  # A lone number is stored in its leaf.
                self._reserve((len(answers) - before) * rows[0].nbytes)
        #: The distinct answers, and each tree's leaves as indices into them.
        self.answers = np.frombuffer(b"".join(answers)).reshape(len(answers), -1)
        self._leaf_answers = leaf_answers

    def _reserve(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            raise ValueError(
                "the forest is too large for ONNX, whose models end at 2 GiB; fit fewer trees, or "
                "smaller ones (min_samples_leaf)"
            )

    def _columns(self, nodes: Nodes, features: list[Feature]) -> Array:
        """The input column of each node. An ordered feature has one order for all trees."""
        columns = nodes.feature.copy()
        for j in np.unique(nodes.feature[~nodes.is_leaf]).tolist():
            if features[j].kind is FeatureKind.numeric:
                continue
            order = nodes.positions.get(j)
            order = np.arange(len(features[j].levels), dtype=np.int32) if order is None else order
            column = self._orders[j].setdefault(order.tobytes(), self._order_count)
            if column == self._order_count:
                self._order_count += 1
                self._reserve(8 * (len(order) + 1))
            columns[nodes.feature == j] = self._features + column
        return columns

    def _add(self, nodes: Nodes, columns: Array) -> None:
        leaf = nodes.is_leaf
        number = np.where(leaf, self._leaves + leaf.cumsum(), self._splits + (~leaf).cumsum()) - 1
        # A root must be a split, so a lone leaf gets one that leads to it both ways.
        splits = np.flatnonzero(~leaf) if len(leaf) > 1 else np.zeros(1, dtype=np.intp)
        fields = {
            "tree_roots": np.array([self._splits]),
            "nodes_featureids": columns[splits].clip(min=0),
            "nodes_splits": np.where(leaf, 0, nodes.threshold)[splits],
            "nodes_missing_value_tracks_true": nodes.missing_left[splits].astype(np.int64),
        }
        for side, children in (("true", nodes.left[splits]), ("false", nodes.right[splits])):
            fields[f"nodes_{side}nodeids"] = number[children]
            fields[f"nodes_{side}leafs"] = leaf[children].astype(np.int64)
        for name, values in fields.items():
            self._fields[name].append(values)
        self._splits += len(splits)
        self._leaves += int(leaf.sum())

    @property
    def features_with_levels(self) -> list[int]:
        """The features whose levels some split tests."""
        return list(self._orders)

    def _with_positions(self, graph: Graph, matrix: str, levels: dict[int, str]) -> tuple[str, Any]:
        """The matrix with a column for each order, and where each column number has landed."""
        parts, numbers = [matrix], list(range(self._features))
        for j, orders in self._orders.items():
            positions = np.array([np.frombuffer(order, np.int32) for order in orders]).T
            positions = np.pad(positions, ((0, 1), (0, 0)), constant_values=-1)
            parts.append(graph("Gather", np.where(positions < 0, np.nan, positions), levels[j]))
            numbers += [self._features + column for column in orders.values()]
        return graph("Concat", *parts, axis=1) if levels else matrix, np.argsort(numbers)

    def sums(self, graph: Graph, matrix: str, levels: dict[int, str], in_order: bool) -> str:
        """Add up the answers of the leaves that each row reaches.

        `levels` has each row's level index, by feature, with -1 for none. `in_order` asks for the
        sum in the order of the trees, bit for bit.
        """
        matrix, columns = self._with_positions(graph, matrix, levels)
        fields = {name: np.concatenate(parts) for name, parts in self._fields.items()}
        fields["nodes_featureids"] = columns[fields["nodes_featureids"]]
        fields["nodes_modes"] = np.zeros(self._splits, dtype=np.uint8)  # BRANCH_LEQ
        answer = np.concatenate(self._leaf_answers)
        width = self.answers.shape[1]

        def ensemble(count: int, targets: Array, weights: Array) -> str:
            leaves = {"leaf_targetids": targets, "leaf_weights": weights.astype(np.float64)}
            return graph("TreeEnsemble", matrix, domain=ML, n_targets=count, **fields, **leaves)

        # The operator adds one number a leaf, in an order that depends on the threads.
        single = np.count_nonzero(self.answers, axis=1).max() <= 1
        if single and (not in_order or np.isin(self.answers, (0, 1)).all()):
            targets = (self.answers != 0).argmax(axis=1)
            return ensemble(width, targets[answer], self.answers.sum(axis=1)[answer])

        # Otherwise it only finds each tree's answer, and a loop over the trees adds them.
        trees = len(self._leaf_answers)
        tree = np.repeat(np.arange(trees), [len(leaves) for leaves in self._leaf_answers])
        found = graph("Cast", ensemble(trees, tree, answer), to=graph.type_of(np.int32))
        body = graph.inner()
        total = body.input(body.name(), np.float64, [None, width])
        index = body.input(body.name(), np.int32, [None])
        total = body("Add", total, body("Gather", graph.constant(self.answers), index))
        body.output("", total, np.float64, [None, width])
        shape = graph("Concat", graph("Shape", found, end=1), [width], axis=0)
        zeros = graph("ConstantOfShape", shape, value=np.zeros(1))
        return graph("Scan", zeros, graph("Transpose", found), body=body.proto, num_scan_inputs=1)


def _schema_bytes(forest: Forest) -> int:
    features, outputs = forest.schema.features, forest.schema.outputs
    lists = [feature.levels for feature in features] + [output.classes for output in outputs]
    texts = [text for each in lists for text in each] + [feature.name for feature in features] * 3
    return _PER_COLUMN * len(lists) + _PER_LEVEL * len(texts) + len("".join(texts).encode())
