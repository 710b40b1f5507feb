"""Standard errors of a forest's answers."""

import math
from typing import Any

from urwald import _core
from urwald._aggregation import by_output
from urwald._inspection import averaging_forest
from urwald._progress import progress
from urwald._warnings import warn

_TOO_NOISY = 0.2  # Of the largest variance that the forest could have.
_QUIET = 0.05


class StandardError:
    """The `standard_error` method of the forests."""

    def standard_error(self: Any, X: Any) -> Any:
        """How much the answer for each row would vary over training samples of the same size.

        This is the infinitesimal jackknife, corrected for the finite number of trees. It is the
        sampling error of the forest's answer, and covers neither the forest's bias nor the noise
        in a new target. A forest that was fitted with `groups` treats the groups as the sample.

        The estimate is noisy unless the trees number about 30 times the square root of the
        training rows. With far fewer it errs on the high side, and a warning says so.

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
            errors, noise = _core.inspect.standard_error(forest, table, self._threads(), report)
        if noise > _TOO_NOISY:
            enough = 100 * math.ceil(forest.n_trees * noise / _QUIET / 100)
            warn(
                f"{forest.n_trees} trees are too few for standard errors on {forest.n_rows:,} "
                f"training rows, so these are likely too large. Use about {enough:,} trees.",
            )
        if len(fitted.classes) > 1:
            return by_output(errors, fitted.classes)
        return errors[:, 0] if not fitted.classes and forest.width == 1 else errors
