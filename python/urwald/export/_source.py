"""What all exporters read from a forest: its policy and its leaves' answers."""

from itertools import pairwise

import numpy as np

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Aggregation, Forest


def forest_of(estimator: BaseForest) -> Forest:
    """The core forest with today's policies, which must be built in."""
    if not isinstance(estimator, BaseForest):
        raise TypeError(f"only urwald's forests can be exported, not {type(estimator).__name__}")
    forest: Forest = estimator._current_forest()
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
