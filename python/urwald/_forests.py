"""The forests, which differ only in their defaults."""

from typing import Any

from urwald._base import ForestClassifier, ForestRegressor
from urwald._docstrings import documented
from urwald._ensemble import Ensemble


@documented
class RandomForestClassifier(Ensemble, ForestClassifier):
    """Breiman's random forest for classes.

    Each tree grows on its own bootstrap sample, and each node takes the best exact split among a
    few drawn features. Tables may have text, categories, times and missing values.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from urwald import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> model.oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int | str = 500,
        *,
        criterion: Any = "gini",
        splitter: str = "best",
        max_features: str | float | None = "sqrt",
        max_features_per_tree: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        sampling: str = "uniform",
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        aggregation: Any = "mean",
        tie_break: str = "first",
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())


@documented
class RandomForestRegressor(Ensemble, ForestRegressor):
    """Breiman's random forest for numbers.

    The defaults are his: a third of the features at each node, and no split of 5 rows or fewer.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from urwald import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = RandomForestRegressor(random_state=0).fit(X, y)
    >>> model.predict(X[:3]).shape
    (3,)
    """

    def __init__(
        self,
        n_estimators: int | str = 500,
        *,
        criterion: Any = "squared_error",
        splitter: str = "best",
        max_features: str | float | None = "third",
        max_features_per_tree: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        sampling: str = "uniform",
        categorical_features: Any = "from_dtype",
        aggregation: Any = "mean",
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())


@documented
class ExtraTreesClassifier(Ensemble, ForestClassifier):
    """Extremely randomised trees for classes.

    Each tree sees all the rows, and each node takes the best of one random threshold for each
    drawn feature. The defaults are scikit-learn's.
    """

    def __init__(
        self,
        n_estimators: int | str = 100,
        *,
        criterion: Any = "gini",
        splitter: str = "random",
        max_features: str | float | None = "sqrt",
        max_features_per_tree: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = False,
        max_samples: float | None = None,
        sampling: str = "uniform",
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        aggregation: Any = "mean",
        tie_break: str = "first",
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())


@documented
class ExtraTreesRegressor(Ensemble, ForestRegressor):
    """Extremely randomised trees for numbers.

    Each tree sees all the rows, and each node takes the best of one random threshold for each
    drawn feature. The defaults are scikit-learn's.
    """

    def __init__(
        self,
        n_estimators: int | str = 100,
        *,
        criterion: Any = "squared_error",
        splitter: str = "random",
        max_features: str | float | None = 1.0,
        max_features_per_tree: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = False,
        max_samples: float | None = None,
        sampling: str = "uniform",
        categorical_features: Any = "from_dtype",
        aggregation: Any = "mean",
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())
