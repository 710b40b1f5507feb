"""What all exporters read from a forest: its policy, its leaves' answers and its level tests."""

from itertools import pairwise

import numpy as np

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Aggregation, Feature, FeatureKind, Forest
from urwald._nodes import Nodes


def forest_of(estimator: BaseForest) -> Forest:
    """The core forest with today's policies, which must be built in."""
    if not isinstance(estimator, BaseForest):
        raise TypeError(f"only urwald's forests can be exported, not {type(estimator).__name__}")
    forest = estimator._current_forest()
    if estimator._policy_function() is not None:
        raise ValueError(
            f"aggregation={estimator.aggregation!r} is Python code, which cannot be exported; "
            "choose a built-in aggregation with set_params"
        )
    return forest


class Average:
    """An aggregation as the sum of the trees' `answers`, divided by `divisor`."""

    def __init__(self, forest: Forest, target: str) -> None:
        if forest.aggregation in (Aggregation.median, Aggregation.trimmed_mean):
            raise ValueError(
                f"aggregation={forest.aggregation.name!r} cannot be exported: {target} can only "
                "add up the trees' answers; use set_params(aggregation='mean')"
            )
        self.votes = forest.aggregation is Aggregation.vote
        self.weighted = forest.aggregation is Aggregation.oob_weighted
        self.weights = np.ones(forest.n_trees)
        if self.weighted:
            if len(forest.tree_scores) != forest.n_trees:
                raise ValueError("aggregation='oob_weighted' needs a fit with oob_score=True")
            scores = np.fmax(forest.tree_scores, 0)
            self.weights = scores if scores.any() else self.weights
        self.divisor = float(np.cumsum(self.weights)[-1])
        counts = [len(output.classes) for output in forest.schema.outputs]
        #: The columns of an answer that hold each output's classes.
        self.outputs = [slice(a, b) for a, b in pairwise(np.cumsum([0, *counts]).tolist())]

    def answers(self, values: Array, tree: int) -> Array:
        """What leaves with these values add to the sum."""
        if not self.votes:
            return values * self.weights[tree]  # type: ignore[no-any-return]
        votes = np.zeros_like(values)
        for output in self.outputs:
            votes[np.arange(len(values)), output.start + values[:, output].argmax(axis=1)] = 1
        return votes


def level_positions(nodes: Nodes, features: list[Feature]) -> dict[int, Array]:
    """For each feature with levels that a tree splits on, what it compares in a level's place."""
    return {
        j: nodes.positions.get(j, np.arange(len(features[j].levels), dtype=np.int32))
        for j in np.unique(nodes.feature[~nodes.is_leaf]).tolist()
        if features[j].kind is not FeatureKind.numeric
    }


def level_tests(nodes: Nodes, features: list[Feature]) -> dict[int, Array]:
    """For each split on levels, those that reach it and do not go the way of a missing value.

    Testing for these alone sends new levels the missing way too. Leaving out the levels that an
    ancestor sent elsewhere keeps the lists short on columns with thousands of levels.
    """
    orders = {}
    for j, positions in level_positions(nodes, features).items():
        order = np.argsort(positions, kind="stable")
        orders[j] = order[positions[order] >= 0], np.sort(positions[positions >= 0])
    tests: dict[int, Array] = {}
    stack = [(0, {j: (0, len(levels)) for j, (levels, _) in orders.items()})] if orders else []
    while stack:
        node, ranges = stack.pop()
        if (j := int(nodes.feature[node])) < 0:
            continue
        left = right = ranges
        if j in orders:
            (levels, positions), (first, end) = orders[j], ranges[j]
            cut = first + int(positions[first:end].searchsorted(nodes.threshold[node], "right"))
            tests[node] = np.sort(
                levels[cut:end] if nodes.missing_left[node] else levels[first:cut]
            )
            left, right = ranges | {j: (first, cut)}, ranges | {j: (cut, end)}
        stack += [(int(nodes.left[node]), left), (int(nodes.right[node]), right)]
    return tests
