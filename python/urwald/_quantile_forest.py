"""A regression forest that keeps its training rows, to give quantiles and intervals."""

from numbers import Real
from typing import Any

from urwald._cells import Array
from urwald._core.model import Forest
from urwald._docstrings import documented
from urwald._fitted import Fitted
from urwald._forests import RandomForestRegressor
from urwald._progress import progress
from urwald._training import Job
from urwald._training_rows import TrainingRows, copy_rows

_ROWS = "training_rows"
_BUILT = "_training_rows"


def _training_rows(fitted: Fitted) -> TrainingRows:
    if _ROWS not in fitted.extras:
        raise ValueError(
            "this model has no training rows to take quantiles from, as it was not made by fit; "
            "fit it again, or use ForestNeighbors"
        )
    if _BUILT not in fitted.extras:
        fitted.extras[_BUILT] = TrainingRows(fitted.forest, fitted.extras[_ROWS])
    rows: TrainingRows = fitted.extras[_BUILT]
    return rows


@documented
class QuantileForestRegressor(RandomForestRegressor):
    """Meinshausen's quantile regression forest.

    It grows the trees of `RandomForestRegressor`, and keeps a copy of the training rows, in
    pickles and saved files too. The targets of the rows that share leaves with a new row stand
    for the distribution of that row's target.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from urwald import QuantileForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = QuantileForestRegressor(100, random_state=0).fit(X[:400], y[:400])
    >>> model.predict(X[400:], quantiles=[0.1, 0.5, 0.9]).shape
    (42, 3)
    >>> model.predict_interval(X[400:], coverage=0.9).shape
    (42, 2)
    """

    def _complete(self, job: Job, forest: Forest) -> Fitted:
        if forest.n_rows == 0 or forest.table_fingerprint == 0:
            raise ValueError(
                "quantiles need all trees to be grown on one table and sampled in one way, so a "
                "warm start can change neither"
            )
        fitted = super()._complete(job, forest)
        fitted.extras[_ROWS] = copy_rows(job.dataset)
        with progress(self.verbose, "Indexing leaves") as report:
            _training_rows(fitted).quantile_forest(self._threads(), report)
        return fitted

    def predict(self, X: Any, quantiles: Any = None, *, return_std: bool = False) -> Any:  # type: ignore[override]
        """Predict quantiles of the target, or its mean.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
        quantiles : float or list of float, optional
            From 0 to 1. Without them, the answer is that of `RandomForestRegressor`.
        return_std : bool, default=False
            Also return the standard deviation of the trees' answers; not with `quantiles`.

        Returns
        -------
        ndarray of shape (rows[, outputs][, len(quantiles)])
            Each quantile is a training target: the least at which the row's neighbour weights
            reach that level.
        """
        if quantiles is None:
            return super().predict(X, return_std=return_std)
        if return_std:
            raise ValueError("return_std describes the trees' means; it does not go with quantiles")
        fitted = self._model()
        with progress(self.verbose, "Quantiles") as report:
            return _training_rows(fitted).quantiles(
                fitted.table(X), quantiles, self._threads(), report
            )

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Intervals that hold the target of a new row with the given probability.

        The ends are central quantiles, at the level that is found to cover that share of the
        training rows out of bag. The first call with each `coverage` finds the level. The
        probability holds on average over rows like the training rows.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
        coverage : float, default=0.9
            Between 0 and 1.

        Returns
        -------
        ndarray of shape (rows[, outputs], 2)
            The lower and the upper ends, which belong to the interval.
        """
        if not isinstance(coverage, Real):
            raise ValueError(f"coverage must be a number between 0 and 1, not {coverage!r}")
        fitted = self._model()
        with progress(self.verbose, "Intervals") as report:
            return _training_rows(fitted).intervals(
                fitted.table(X), float(coverage), self._threads(), report
            )
