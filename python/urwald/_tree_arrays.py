"""A tree under the names of scikit-learn's `tree_`."""

from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core import predict as core
from urwald._core.model import Forest
from urwald._fitted import Fitted
from urwald._nodes import Nodes, read_nodes

_UNDEFINED = -2  # What scikit-learn puts in a leaf's feature and threshold.


def _depth_first(forest: Forest) -> Nodes:
    """The nodes of the first tree, renumbered."""
    nodes, ids = read_nodes(forest, 0), forest.depth_first_ids(0).astype(np.int64)
    left, right = (np.where(nodes.is_leaf, -1, ids[side]) for side in (nodes.left, nodes.right))
    fields: dict[str, Any] = vars(nodes) | {"left": left, "right": right}
    order = np.argsort(ids)
    for name, field in fields.items():
        if np.shape(field)[:1] == ids.shape:
            fields[name] = field[order]
    return Nodes(**fields)


class TreeArrays:
    """A read-only copy of one tree, as arrays by node. Nodes are numbered depth first, from 0.

    A model does not store impurities, so `impurity` exists only where it follows from the class
    shares.
    """

    def __init__(self, fitted: Fitted) -> None:
        self._forest, self._reader = fitted.forest, fitted.reader
        self._numbers = fitted.node_numbers
        nodes = _depth_first(fitted.forest)
        self._rows = nodes.rows.astype(np.intp)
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
        leaves = core.apply(self._forest, self._reader.table(X), 0, None)
        return self._numbers.of_leaves(leaves).ravel()

    @property
    def n_node_samples(self) -> Array:
        """The training rows in each node. A row counts once, however often it was drawn."""
        if not len(self._rows):
            raise AttributeError("this tree was imported without its n_node_samples")
        return self._rows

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

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Each feature's decrease in impurity. Without `normalize` this needs `impurity`."""
        if normalize:
            return self._forest.feature_importances()
        totals = self.impurity * self.weighted_n_node_samples / self.weighted_n_node_samples[0]
        gains = totals - totals[self.children_left] - totals[self.children_right]
        splits = self.children_left >= 0
        return np.bincount(self.feature[splits], gains[splits], self.n_features).astype(float)
