"""The calls that take a table and give a fitted estimator's answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import scipy.sparse
import sklearn

from urwald import _aggregation
from urwald._cells import Array, may_be_rounded
from urwald._core import predict as core
from urwald._progress import progress

if TYPE_CHECKING:
    from urwald._core.model import Forest
    from urwald._fitted import Fitted


class _Serving(NamedTuple):
    """A forest under the parameters that it was last used with."""

    aggregation: Any
    tie_break: Any
    forest: Forest
    is_built_in: bool


class Predictions:
    """What classifiers and regressors share. The policies are read anew at each call."""

    if TYPE_CHECKING:
        _single_tree: ClassVar[bool]
        aggregation: Any
        verbose: int

        def _model(self) -> Fitted: ...
        def _threads(self) -> int: ...
        def _registered(self, parameter: str) -> Any: ...

    def _serving(self, fitted: Fitted) -> _Serving:
        aggregation, tie_break = _aggregation.policies_of(self)
        last: _Serving | None = fitted.extras.get("_serving")
        if last is None or last.aggregation is not aggregation or last.tie_break is not tie_break:
            _aggregation.check_policies(self, bool(fitted.classes))
            forest = _aggregation.with_policies(fitted.forest, aggregation, tie_break)
            is_built_in = _aggregation.is_built_in(aggregation)
            last = _Serving(aggregation, tie_break, forest, is_built_in)
            fitted.extras["_serving"] = last
        return last

    def _current_forest(self) -> Forest:
        """The forest under today's policies; at the mean if the aggregation is a user's."""
        return self._serving(self._model()).forest

    def _policy_function(self) -> _aggregation.Function | None:
        """The user's aggregation, if there is one."""
        aggregation = self.aggregation
        if _aggregation.is_built_in(aggregation):
            return None
        function: _aggregation.Function = (
            self._registered("aggregation") if isinstance(aggregation, str) else aggregation
        )
        return function

    def _run(self, call: Callable[..., Any], forest: Forest, table: Any, *policy: Any) -> Any:
        if not self.verbose:
            return call(forest, table, self._threads(), None, *policy)
        with progress(self.verbose, "Predicting") as report:
            return call(forest, table, self._threads(), report, *policy)

    def _aggregated(self, call: Callable[..., Array], fitted: Fitted, table: Any) -> Any:
        serving = self._serving(fitted)
        policy = None
        if not serving.is_built_in and (function := self._policy_function()):
            policy = _aggregation.as_policy(function, fitted.classes)
        return self._run(call, serving.forest, table, policy)

    def predict_trees(self, X: Any) -> Any:
        """Give every tree's answer.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.

        Returns
        -------
        ndarray of shape (rows, trees), or (rows, trees, classes) in classification
            Several outputs add a last axis in regression, and give a list in classification.
        """
        fitted = self._model()
        forest = fitted.forest
        answers = self._run(core.predict_trees, forest, fitted.table(X))
        answers = answers.reshape(-1, forest.n_trees, forest.width)
        if fitted.classes:
            return _one_or_list(_aggregation.by_output(answers, fitted.classes))
        return answers[:, :, 0] if forest.width == 1 else answers

    def apply(self, X: Any) -> Array:
        """Give the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.

        Returns
        -------
        ndarray of shape (rows, trees), or (rows,) for a single tree
            Node numbers, as in ``tree_``: depth first, from 0 at the root.
        """
        fitted = self._model()
        leaves = fitted.node_numbers.of_leaves(
            self._run(core.apply, fitted.forest, fitted.table(X))
        )
        return leaves.ravel() if self._single_tree else leaves

    def decision_path(self, X: Any) -> Any:
        """Give the nodes that each row passes.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.

        Returns
        -------
        indicator : sparse CSR matrix of shape (rows, nodes)
            1 where a row passes a node. A single tree returns this alone.
        n_nodes_ptr : ndarray of shape (trees + 1,)
            Tree i has the columns from ``n_nodes_ptr[i]`` up to ``n_nodes_ptr[i + 1]``.
        """
        fitted = self._model()
        starts, nodes, tree_starts = self._run(core.decision_path, fitted.forest, fitted.table(X))
        as_array = sklearn.get_config().get("sparse_interface") == "sparray"
        matrix = scipy.sparse.csr_array if as_array else scipy.sparse.csr_matrix
        shape = len(starts) - 1, tree_starts[-1]
        columns = fitted.node_numbers.of_columns(nodes)
        nodes.fill(1)  # Its memory serves for the values.
        indicator = matrix((nodes, columns, starts), shape=shape)
        return indicator if self._single_tree else (indicator, tree_starts)


class ClassifierPredictions(Predictions):
    """The answers of a classifier."""

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class. `tie_break` decides between equals.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
        """
        fitted = self._model()
        codes = self._aggregated(core.predict_classes, fitted, fitted.table(X))
        return labels_of(codes, fitted.classes)

    def predict_proba(self, X: Any) -> Any:
        """Give the probability of each class, as `aggregation` combines the trees.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.

        Returns
        -------
        ndarray of shape (rows, classes), or a list of these for several outputs
            The classes are in the order of `classes_`.
        """
        fitted = self._model()
        shares = self._aggregated(core.aggregate, fitted, fitted.table(X))
        if len(fitted.classes) == 1:
            return shares.reshape(-1, len(fitted.classes[0]))
        return _aggregation.by_output(shares.reshape(-1, fitted.forest.width), fitted.classes)

    def predict_log_proba(self, X: Any) -> Any:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.

        Returns
        -------
        ndarray of shape (rows, classes), or a list of these for several outputs
            A class that no tree gives any share has -inf.
        """
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)


class RegressorPredictions(Predictions):
    """The answers of a regressor."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Give each row's value, as `aggregation` combines the trees.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            The same columns as at fit.
        return_std : bool, default=False
            Whether to give the spread of the trees too.

        Returns
        -------
        values : ndarray of shape (rows,) or (rows, outputs)
        std : ndarray of the same shape, with `return_std`
            The trees' standard deviation about their mean, with divisor trees - 1. It is not the
            error of the forest: see `standard_error`.
        """
        fitted = self._model()
        table = fitted.table(X)
        values = self._aggregated(core.aggregate, fitted, table)
        if len(values) != table.rows or not len(values):
            values = values.reshape(-1, *value_shape(fitted.forest))
        if not return_std:
            return values
        return values, self._run(core.predict_std, fitted.forest, table).reshape(values.shape)


def value_shape(forest: Forest) -> tuple[int, ...]:
    """The shape of a regressor's answer for one row."""
    return () if forest.width == 1 else (forest.width,)


def labels_of(codes: Array, classes: list[Array]) -> Array:
    """The labels behind flat class numbers."""
    if len(classes) == 1:
        return classes[0].take(codes)
    columns = codes.reshape(-1, len(classes)).T
    if may_be_rounded(np.concatenate(classes)):
        classes = [labels.astype(object) for labels in classes]
    return np.column_stack(
        [labels.take(code) for labels, code in zip(classes, columns, strict=True)]
    )


def _one_or_list(parts: list[Array]) -> Any:
    return parts[0] if len(parts) == 1 else parts
