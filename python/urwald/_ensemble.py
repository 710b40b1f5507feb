"""What only an estimator of many trees has."""

import copy
import inspect

import numpy as np
from sklearn.base import is_classifier

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.train import bag
from urwald._fitted import FittedTree
from urwald._oob import OutOfBag
from urwald._trees import DecisionTreeClassifier, DecisionTreeRegressor, SingleTree
from urwald._uncertainty import StandardError


class Ensemble(OutOfBag, StandardError, BaseForest):
    """Gives access to a forest's trees and to their bags."""

    @property
    def n_estimators_(self) -> int:
        """The number of trees."""
        return self._forest.n_trees

    @property
    def estimator(self) -> SingleTree:
        """An unfitted tree with the parameters of the forest's trees."""
        kind = DecisionTreeClassifier if is_classifier(self) else DecisionTreeRegressor
        return kind(**{name: getattr(self, name) for name in inspect.signature(kind).parameters})

    @property
    def estimator_(self) -> SingleTree:
        """`estimator`, once the forest is fitted."""
        self._model()
        return self.estimator

    @property
    def estimators_(self) -> list[SingleTree]:
        """A view of each tree. Changing the list does not change the forest."""
        fitted = self._model()
        if "_estimators" not in fitted.extras:
            template = self.estimator
            views = [copy.copy(template) for _ in range(fitted.forest.n_trees)]
            for index, view in enumerate(views):
                view.random_state = fitted.forest.tree_seed(index)
                view._fitted = FittedTree(fitted, index)
            fitted.extras["_estimators"] = views
        return list(fitted.extras["_estimators"])

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, ascending and with repeats."""
        forest = self._forest
        if forest.n_rows == 0:
            raise AttributeError(
                "estimators_samples_ is not known, since the trees did not all grow here on one "
                "table with one way of sampling"
            )
        rows = np.arange(forest.n_rows, dtype=np.int32)
        return [rows.repeat(bag(forest, index)) for index in range(forest.n_trees)]

    def __len__(self) -> int:
        return self.n_estimators_

    def __getitem__(self, index: int) -> SingleTree:
        return self.estimators_[index]

    def __bool__(self) -> bool:
        return True  # Or `estimator or default` would ask an unfitted forest for its length.
