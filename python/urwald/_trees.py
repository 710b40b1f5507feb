"""Single trees: forests of one tree that sees every row."""

from typing import Any

from urwald._base import BaseForest, ForestClassifier, ForestRegressor
from urwald._docstrings import documented
from urwald._training import count_features
from urwald._tree_arrays import TreeArrays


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
