"""A forest as a nearest-neighbour method."""

import copy
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Dataset
from urwald._core.neighbors import Closeness
from urwald._frames import as_array
from urwald._parameters import is_int
from urwald._persistence import PicklesByName, check_pickle_version
from urwald._progress import progress
from urwald._training_rows import TrainingRows, copy_rows

_PICKLE_VERSION = 1


def _count(value: Any, name: str) -> int:
    if not (is_int(value) and 1 <= value < 2**63):
        raise ValueError(f"{name} must be an int of at least 1, not {value!r}")
    return int(value)


class ForestNeighbors(PicklesByName):
    """The training rows that a fitted forest puts in the same leaves as another row.

    It copies the rows and keeps the model as it is now, so a later refit or a change to
    `X_train` does not reach it. Threads and the progress bar follow the forest's `n_jobs` and
    `verbose`. No call makes a dense rows x rows matrix.

    Parameters
    ----------
    forest : fitted estimator
        Any of urwald's forests or trees.
    X_train : array-like, sparse matrix or dataframe
        The table that it was fitted on. Any other is refused.
    y_train : array-like, optional
        Its target, which `quantiles` needs and which gives `outlier_scores` its classes.
    max_entries : int, default=250_000_000
        The most entries, of 12 bytes each, in a sparse result. A larger one is refused.

    Attributes
    ----------
    forest : fitted estimator
    y_train : ndarray or None

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_diabetes
    >>> from urwald import ForestNeighbors, RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = RandomForestRegressor(50, random_state=0).fit(X, y)
    >>> weights = ForestNeighbors(forest, X, y).weights(X[:5])
    >>> np.allclose(weights @ y, forest.predict(X[:5]))
    True
    """

    def __init__(
        self,
        forest: BaseForest,
        X_train: Any,
        y_train: Any = None,
        *,
        max_entries: int = 250_000_000,
    ) -> None:
        if not isinstance(forest, BaseForest):
            raise TypeError(f"forest must be one of urwald's, not {type(forest).__name__}")
        forest = copy.copy(forest)
        fitted = forest._model()
        if y_train is None:
            dataset = Dataset(fitted.table(X_train), fitted.forest.schema)
        else:
            dataset = fitted.dataset(X_train, y_train)
        self._adopt(forest, copy_rows(dataset), y_train, max_entries)

    def _adopt(
        self, forest: BaseForest, rows: dict[str, Any], y_train: Any, max_entries: Any
    ) -> None:
        """Refuses rows that are not those the forest was fitted on."""
        self.max_entries = _count(max_entries, "max_entries")
        self.forest = forest
        self.y_train = None if y_train is None else as_array(y_train, "y_train").copy()
        self._training = TrainingRows(forest._model().forest, rows)
        self._size = self._training.neighbors(forest._threads(), None).rows

    def __repr__(self) -> str:
        return f"ForestNeighbors({type(self.forest).__name__}, {self._size} training rows)"

    def __getstate__(self) -> dict[str, Any]:
        """The rows have the form in which a quantile forest's file holds them."""
        attributes = dict(vars(self))
        rows = attributes.pop("_training").rows
        del attributes["_size"]
        return {"version": _PICKLE_VERSION, "attributes": attributes, "rows": rows}

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            check_pickle_version(state, _PICKLE_VERSION)
            given = state["attributes"]
            self.__dict__.update(given)
            self._adopt(given["forest"], state["rows"], given["y_train"], given["max_entries"])
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"this pickle of ForestNeighbors is damaged: {error!r}") from error

    def weights(self, X: Any) -> csr_array:
        """The weight of each training row in the answer for each row of `X`.

        A tree shares 1 among the rows that it drew into the leaf, in proportion to their draws
        and weights, and the trees are averaged. With leaves that hold means and
        ``aggregation="mean"``, ``weights @ y_train`` is the prediction; for classes, the product
        with their indicator matrix is `predict_proba`.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe

        Returns
        -------
        csr_array of shape (rows, training rows)
            Each row sums to 1.
        """
        return self._matrix(X, Closeness.weight, None)

    def proximity(self, X: Any = None, *, k: int | None = None, oob: bool = False) -> csr_array:
        """The share of the trees in which two rows fall in the same leaf.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe, optional
            The rows to compare with the training rows; by default those themselves, each of which
            has a proximity of 1 to itself.
        k : int, optional
            Keep only the `k` largest of each row; of equal ones, the first. The result is then
            not symmetric, and its size does not depend on the size of the leaves.
        oob : bool, default=False
            For each pair of training rows, count only the trees that drew neither.

        Returns
        -------
        csr_array of shape (rows, training rows)
        """
        closeness = Closeness.oob_proximity if oob else Closeness.proximity
        return self._matrix(X, closeness, None if k is None else _count(k, "k"))

    def _matrix(self, X: Any, closeness: Closeness, k: int | None) -> csr_array:
        own = X is None and closeness is not Closeness.weight
        table = None if own else self.forest._table(X)
        with progress(self.forest.verbose, "Neighbours") as report:
            run = self.forest._threads(), report
            core = self._training.neighbors(*run)
            values, indices, starts = core.matrix(table, closeness, k, self.max_entries, *run)
        # SciPy would otherwise widen the indices to the type of the starts.
        narrow: Array = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_array((values, indices, narrow), shape=(len(starts) - 1, self._size))

    def kneighbors(self, X: Any, k: int = 5, *, by: str = "weight") -> tuple[Array, Array]:
        """The `k` nearest training rows to each row of `X`, the nearest first.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe
        k : int, default=5
        by : {"weight", "proximity"}, default="weight"
            Whether nearness is that of `weights` or that of `proximity`.

        Returns
        -------
        distances : ndarray of shape (rows, k)
            1 minus the weight or the proximity. A row at distance 1 shares no leaf.
        indices : ndarray of shape (rows, k)
            Positions in `X_train`; among equally near rows, the first.
        """
        if by not in ("weight", "proximity"):
            raise ValueError(f"by must be 'weight' or 'proximity', not {by!r}")
        table = self.forest._table(X)
        with progress(self.forest.verbose, "Neighbours") as report:
            run = self.forest._threads(), report
            core = self._training.neighbors(*run)
            closeness, indices = core.nearest(table, _count(k, "k"), Closeness[by], *run)
        return 1 - closeness, indices.astype(np.intp)

    def outlier_scores(self) -> Array:
        """Breiman's measure of how far each training row is from the others of its class.

        It is the reciprocal of the sum of the squared proximities within the class, less the
        class's median, over its median absolute deviation. In regression, or without `y_train`,
        all rows are one class.

        Returns
        -------
        ndarray of shape (training rows,)
            0 for a typical row and large for an outlier; NaN for a row of weight 0.
        """
        with progress(self.forest.verbose, "Outlier scores") as report:
            run = self.forest._threads(), report
            return self._training.neighbors(*run).outlier_scores(*run)

    def quantiles(self, X: Any, q: Any) -> Array:
        """Quantiles of `y_train` under each row's `weights`, for a regression forest.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe
        q : float or list of float
            From 0 to 1.

        Returns
        -------
        ndarray of shape (rows[, outputs][, len(q)])
            The least training target at which the summed weight reaches `q`.
        """
        if self.y_train is None:
            raise ValueError("quantiles need the training target: pass y_train to ForestNeighbors")
        table = self.forest._table(X)
        with progress(self.forest.verbose, "Quantiles") as report:
            return self._training.quantiles(table, q, self.forest._threads(), report)
