"""A tree under the names of scikit-learn's `tree_`."""

from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core import predict as core
from urwald._fitted import Fitted
from urwald._nodes import read_nodes

_UNDEFINED = -2  # What scikit-learn puts in a leaf's feature and threshold.


class TreeArrays:
    """A read-only copy of one tree, as arrays by node. The root is node 0.

    A model stores only what prediction needs, so `n_node_samples` exists only where it follows
    from the weights, and `impurity` only where it follows from the class shares.
    """

    def __init__(self, fitted: Fitted) -> None:
        nodes = read_nodes(fitted.forest, 0)
        self._forest, self._reader = fitted.forest, fitted.reader
        self.left_levels = nodes.left_levels
        self.node_count = self.capacity = len(nodes.left)
        self.n_leaves = int(nodes.is_leaf.sum())
        self.max_depth = int(nodes.depth.max())
        self.n_features = fitted.n_features
        self.children_left = nodes.left.astype(np.intp)
        self.children_right = nodes.right.astype(np.intp)
        self.feature = np.where(nodes.is_leaf, _UNDEFINED, nodes.feature)
        self.threshold = np.where(nodes.is_leaf, _UNDEFINED, nodes.threshold)
        self.missing_go_to_left = nodes.missing_left.astype(np.uint8)
        self.weighted_n_node_samples = nodes.weight

        sizes = [len(classes) for classes in fitted.classes] or [1] * fitted.forest.width
        self.n_outputs = len(sizes)
        self.n_classes = np.array(sizes)
        self.max_n_classes = max(sizes)
        self.value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        self.value[:, np.arange(self.max_n_classes) < self.n_classes[:, None]] = nodes.values
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches."""
        return core.apply(self._forest, self._reader.table(X), 0, None).astype(np.intp).ravel()

    @property
    def n_node_samples(self) -> Array:
        """The number of training rows in each node of a single tree that had no weights."""
        if not self._forest.rows_count_once:
            raise AttributeError(
                "this tree keeps weighted_n_node_samples, but not n_node_samples; to count rows, "
                "take decision_path(X).sum(axis=0) on those that it was fitted to"
            )
        return np.asarray(self.weighted_n_node_samples.round(), dtype=np.intp)

    @property
    def impurity(self) -> Array:
        """Each node's Gini impurity or entropy, averaged over the outputs."""
        shares, criterion = self.value, self._forest.criterion
        if criterion == "gini":
            terms = shares * (1 - shares)
        elif criterion in ("entropy", "log_loss"):
            terms = -shares * np.log2(np.where(shares > 0, shares, 1))
        else:
            raise AttributeError(f"a tree grown by {criterion} does not keep its impurities")
        return np.asarray(terms.sum(axis=2).mean(axis=1))
