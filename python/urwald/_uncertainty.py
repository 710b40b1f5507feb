"""Standard errors of a forest's answers."""

from typing import Any

from urwald import _core
from urwald._aggregation import by_output
from urwald._inspection import averaging_forest
from urwald._progress import progress
from urwald._warnings import warn


class StandardError:
    """The `standard_error` method of the forests."""

    def standard_error(self: Any, X: Any) -> Any:
        """How much the answer for each row would vary over training samples of the same size.

        This is the infinitesimal jackknife, corrected for the finite number of trees. It is the
        sampling error of the forest's answer, and covers neither the forest's bias nor the noise
        in a new target. A forest that was fitted with `groups` treats the groups as the sample.

        With many training rows the jackknife is mostly noise, so each estimate is weighed against
        the usual error of this forest, which a fit of 200 trees or more measures. With fewer trees
        the result can be rough, and a warning then says so.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)

        Returns
        -------
        ndarray, or a list of them
            Shaped like the result of `predict` in regression, and of `predict_proba` otherwise.
        """
        fitted = self._model()
        forest = averaging_forest(self, fitted, "Standard errors")
        table = fitted.table(X)
        with progress(self.verbose, "Standard errors") as report:
            errors, rough = _core.inspect.standard_error(forest, table, self._threads(), report)
        if rough:
            warn(
                f"{forest.n_trees} trees are too few for standard errors on {forest.n_rows:,} "
                "training rows, unless one fit grew at least 200 of them. These can be off by a "
                "factor of 2: fit with the default n_estimators.",
            )
        if len(fitted.classes) > 1:
            return by_output(errors, fitted.classes)
        return errors[:, 0] if not fitted.classes and forest.width == 1 else errors
