"""A tree under the names of scikit-learn's `tree_`."""

import numpy as np

from urwald._cells import Array
from urwald._fitted import Fitted
from urwald._nodes import read_nodes

_UNDEFINED = -2  # What scikit-learn puts in a leaf's feature and threshold.


class TreeArrays:
    """A read-only copy of one tree, as arrays by node. The root is node 0.

    A model stores only what prediction needs, so there is no `n_node_samples`, and `impurity`
    exists only where it follows from the class shares.
    """

    def __init__(self, fitted: Fitted) -> None:
        nodes = read_nodes(fitted.forest, 0)
        self._criterion = fitted.forest.criterion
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

    @property
    def impurity(self) -> Array:
        """Each node's Gini impurity or entropy, averaged over the outputs."""
        shares = self.value
        if self._criterion == "gini":
            terms = shares * (1 - shares)
        elif self._criterion in ("entropy", "log_loss"):
            terms = -shares * np.log2(np.where(shares > 0, shares, 1))
        else:
            raise AttributeError(f"a tree grown by {self._criterion} does not keep its impurities")
        return np.asarray(terms.sum(axis=2).mean(axis=1))
