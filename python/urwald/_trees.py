"""Single trees: forests of one tree that sees every row."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import kl_div
from sklearn.utils import Bunch

from urwald._base import BaseForest, ForestClassifier, ForestRegressor
from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._core.train import Trainer
from urwald._docstrings import documented
from urwald._training import count_features
from urwald._tree_arrays import TreeArrays

_LOSSES: dict[str | None, Callable[[Array, Array], Array]] = {
    "squared_error": lambda y, fit: (y - fit) ** 2,
    "absolute_error": lambda y, fit: np.abs(y - fit),
    "poisson": kl_div,
}


class SingleTree(BaseForest):
    """What only a single tree has, and the forest parameters that it fixes."""

    _single_tree = True
    n_estimators = 1
    max_features_per_tree = None
    bootstrap = False
    max_samples = None
    sampling = "uniform"
    aggregation = "mean"
    oob_score = False
    warm_start = False

    @property
    def tree_(self) -> TreeArrays:
        """The nodes as read-only arrays."""
        fitted = self._model()
        if "_tree" not in fitted.extras:
            fitted.extras["_tree"] = TreeArrays(fitted)
        return fitted.extras["_tree"]  # type: ignore[no-any-return]

    @property
    def max_features_(self) -> int:
        """The number of features that `max_features` stands for."""
        return count_features(self.max_features, self.n_features_in_)

    def get_depth(self) -> int:
        """Return the most splits between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None, criterion_data: Any = None
    ) -> Bunch:
        """Find the values of `ccp_alpha` at which the tree loses splits, without fitting it.

        Parameters
        ----------
        X, y, sample_weight, criterion_data
            As for `fit`.

        Returns
        -------
        Bunch
            `ccp_alphas`, ascending from 0, and `impurities`, the weighted mean over the leaves
            of the tree that each leaves. For a criterion that has only a gain, and for one of your
            own, `impurities` counts from that of the whole tree.
        """
        whole = copy.copy(self).set_params(ccp_alpha=0.0)
        job = whole._prepare(X, y, sample_weight, None, criterion_data)
        run = self._threads(), None
        alphas, rises = Trainer(job.dataset, job.options, *run).pruning_path(*run)
        whole._fitted = whole._complete(job, whole._grow(job))
        impurities = whole._leaf_impurity(X, job.dataset) + np.array(rises)
        return Bunch(ccp_alphas=np.array(alphas), impurities=impurities)

    def _leaf_impurity(self, X: Any, dataset: Dataset) -> float:
        """The mean impurity of the leaves, on the rows that the tree was fitted to."""
        name = self.criterion if isinstance(self.criterion, str) else None
        if name in ("gini", "entropy", "log_loss"):
            weights = self.tree_.weighted_n_node_samples * (self.tree_.children_left < 0)
            return float(np.average(self.tree_.impurity, weights=weights))
        if name not in _LOSSES:
            return 0.0
        assert dataset.values is not None
        losses = _LOSSES[name](dataset.values, self.predict(X).reshape(dataset.values.shape))
        return float(np.average(losses.mean(axis=1), weights=dataset.weights))


@documented
class DecisionTreeClassifier(SingleTree, ForestClassifier):
    """One CART tree for classes, with scikit-learn's defaults.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from urwald import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)
    >>> model.get_n_leaves()
    3
    """

    def __init__(
        self,
        *,
        criterion: Any = "gini",
        splitter: str = "best",
        max_features: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        tie_break: str = "first",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())


@documented
class DecisionTreeRegressor(SingleTree, ForestRegressor):
    """One CART tree for numbers, with scikit-learn's defaults."""

    def __init__(
        self,
        *,
        criterion: Any = "squared_error",
        splitter: str = "best",
        max_features: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())
