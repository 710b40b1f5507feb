"""Exact TreeSHAP."""

import sys
from importlib import import_module
from typing import Any, cast

import numpy as np

from urwald import _core
from urwald._cells import Array
from urwald._fitted import Fitted
from urwald._inspection import answer_names, averaging_forest, column_names, model_of
from urwald._progress import progress


class ShapExplanation:
    """SHAP values, which the functions of `shap.plots` take as they are.

    Indexing one, or reading any other attribute of a ``shap.Explanation`` (such as ``abs``), needs
    the shap package and gives its types. The attributes below do not.

    Attributes
    ----------
    values : ndarray of shape (rows, columns) or (rows, columns, answers)
        The last axis has the classes, or the outputs of a regression that has several.
    base_values : ndarray of shape (rows,) or (rows, answers)
        The forest's answer when no column is known. With a row's values it adds up to the row's
        `predict` or `predict_proba`.
    data : ndarray of shape (rows, columns)
        The cells as numbers; a level is its index.
    display_data : ndarray of objects, or None
        The cells with levels by value, if there are any.
    feature_names : list of str
    output_names : list of str, or None for a single answer
    """

    def __init__(
        self,
        values: Array,
        base_values: Array,
        data: Array,
        display_data: Array | None,
        feature_names: list[str],
        output_names: list[str] | None,
    ) -> None:
        self.values = values
        self.base_values = base_values
        self.data = data
        self.display_data = display_data
        self.feature_names = feature_names
        self.output_names = output_names

    def to_explanation(self) -> Any:
        """The same as a ``shap.Explanation``."""
        return import_module("shap").Explanation(**vars(self))

    # shap.plots asks isinstance(), which consults __class__, as it does for any proxy. Inheriting
    # would make every user install shap and wait seconds for its import.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return getattr(sys.modules.get("shap"), "Explanation", ShapExplanation)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "shap" not in sys.modules:
            raise AttributeError(f"ShapExplanation has no attribute {name!r}")
        return getattr(self.to_explanation(), name)

    def __getitem__(self, index: Any) -> Any:
        return self.to_explanation()[index]

    def __len__(self) -> int:
        return len(self.values)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return ShapExplanation, tuple(vars(self).values())

    def __repr__(self) -> str:
        return f"ShapExplanation(values of shape {self.values.shape})"


def shap_values(forest: Any, X: Any) -> ShapExplanation:
    """Share out each row's answer among its columns, by exact path-dependent TreeSHAP.

    A column that is left out sends the row down both sides of its splits, in proportion to the
    training weight. A missing cell is a known value: the row goes where `predict` sends it.

    Parameters
    ----------
    forest : fitted estimator
        Its aggregation must be an average: "mean", "vote" or "oob_weighted". Its `n_jobs` and
        `verbose` apply.
    X : array-like, sparse matrix or dataframe of shape (rows, columns)

    Returns
    -------
    ShapExplanation
        Of `predict` in regression, and of `predict_proba` in classification.

    Examples
    --------
    >>> import numpy as np, urwald
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = urwald.RandomForestRegressor(50).fit(X, y)
    >>> result = urwald.shap_values(forest, X[:5])
    >>> np.allclose(result.base_values + result.values.sum(axis=1), forest.predict(X[:5]))
    True
    """
    fitted = model_of(forest)
    core = averaging_forest(forest, fitted, "SHAP values")
    table = fitted.table(X)
    with progress(forest.verbose, "SHAP values") as report:
        values, base = _explainer(fitted, core).values(table, forest._threads(), report)
    bases = np.tile(base, (table.rows, 1))
    cells = _core.inspect.cells(core, table)
    described = cells, _with_levels(fitted, cells), column_names(fitted)
    if not fitted.classes and core.width == 1:
        return ShapExplanation(values[..., 0], bases[:, 0], *described, None)
    return ShapExplanation(values, bases, *described, answer_names(fitted))


def _explainer(fitted: Fitted, core: _core.model.Forest) -> _core.inspect.ShapExplainer:
    """It stays with the model for as long as the aggregation, which gives `core`, is the same."""
    explained, explainer = fitted.extras.get("_shap", (None, None))
    if explained is not core:
        explainer = _core.inspect.ShapExplainer(core)
        fitted.extras["_shap"] = core, explainer
    return cast("_core.inspect.ShapExplainer", explainer)


def _with_levels(fitted: Fitted, cells: Array) -> Array | None:
    levels = {j: some for j in range(fitted.n_features) if len(some := fitted.reader.levels(j))}
    if not levels:
        return None
    shown = cells.astype(object)
    for j, values in levels.items():
        known = ~np.isnan(cells[:, j])
        shown[known, j] = values[cells[known, j].astype(np.intp)]
    return shown
