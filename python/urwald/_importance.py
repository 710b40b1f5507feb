"""Breiman's permutation importance."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from urwald import _core, _parameters, plot
from urwald._cells import Array
from urwald._column_choices import ColumnFinder
from urwald._inspection import column_names, model_of
from urwald._progress import progress
from urwald._tree_metric import tree_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class PermutationImportance:
    """The result of `permutation_importance`, in the order of the columns or of the groups.

    Attributes
    ----------
    names : list of str
    per_tree : ndarray of shape (trees, names)
        The rise in each tree's error. A tree that has no row to score is NaN, and is left out.
    mean, std : ndarray of shape (names,)
        Over the trees; `std` has the divisor trees - 1.
    normalized : ndarray of shape (names,)
        Breiman's score, ``mean / std``; just `mean` where `std` is 0.
    per_row : ndarray of shape (rows, names), or None
        The mean rise in each row's error over the trees that score it; NaN if none does.
    metric : str
        What was measured.
    """

    names: list[str]
    per_tree: Array
    mean: Array
    std: Array
    normalized: Array
    metric: str
    per_row: Array | None = None

    def __repr__(self) -> str:
        order = np.argsort(-self.mean, kind="stable")
        shown = [f"{self.names[j]!r} {self.mean[j]:.3g}" for j in order[:_SHOWN]]
        shown += [f"and {len(order) - _SHOWN} more"] if len(order) > _SHOWN else []
        return f"PermutationImportance({self.metric}: {', '.join(shown)})"

    def to_frame(self, backend: Any = "pandas") -> Any:
        """A dataframe of `mean`, `std` and `normalized`, with the most important column first.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}
            The names are the index in pandas, and the column "feature" in the others.
        """
        order = np.argsort(-self.mean, kind="stable")
        columns = {name: getattr(self, name)[order] for name in ("mean", "std", "normalized")}
        frame = nw.from_dict(
            {"feature": [self.names[j] for j in order], **columns}, backend=backend
        )
        return nw.maybe_set_index(frame, "feature").to_native()

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw it with `urwald.plot.importance`, which describes the options."""
        return plot.importance(self, ax=ax, **options)


def permutation_importance(
    forest: Any,
    X: Any,
    y: Any,
    oob: bool = True,
    *,
    groups: Mapping[str, Iterable[str | int]] | Iterable[Iterable[str | int]] | None = None,
    per_row: bool = False,
    metric: str | Callable[..., float] | None = None,
    greater_is_better: bool | None = None,
    sample_weight: Any = None,
    criterion_data: Any = None,
    random_state: Any = 0,
) -> PermutationImportance:
    """For each tree and column, the rise in the tree's error when that column is permuted.

    Each tree is scored by itself, so the forest's aggregation plays no part. A column that no tree
    uses scores 0.

    Parameters
    ----------
    forest : fitted estimator
        Its `n_jobs` and `verbose` apply.
    X, y : table and target
    oob : bool, default=True
        True: `X` and `y` must be the training data, and each tree is scored on the rows that it
        never drew. False: they are held-out rows, and each tree is scored on all of them.
    groups : dict or list of lists of columns, optional
        Sets of columns, by name or index, that are permuted together and scored as one. They may
        overlap, and columns in no group are not scored. A dict's keys name the groups.
    per_row : bool, default=False
        Also give the importance for each row. It needs the default metric, or one of "accuracy",
        "neg_brier_score", "neg_mean_squared_error" and "neg_mean_absolute_error".
    metric : str or callable, optional
        By default the misclassification rate or the mean squared error. Otherwise the name of a
        scikit-learn scorer, a scorer, or a function ``metric(y_true, y_pred)``. Required if a
        criterion of your own sets the leaves' values.
    greater_is_better : bool, optional
        Whether the function is a score, whose fall is measured. By default it is tried on good and
        on shuffled predictions. If a criterion sets the leaves' values, it is taken for a score
        when its name ends in "score".
    sample_weight : array-like of shape (rows,), optional
        Weights the errors. Out of the bag it defaults to the weights at fit.
    criterion_data : array-like or dataframe, optional
        Its rows that match `y_true` are passed to the function, under this name.
    random_state : int, RandomState or None, default=0
        Seeds the permutations.

    Returns
    -------
    PermutationImportance

    Examples
    --------
    >>> import urwald
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = urwald.RandomForestRegressor(random_state=0).fit(X, y)
    >>> sorted(urwald.permutation_importance(forest, X, y).to_frame().index[:2])
    ['bmi', 's5']
    """
    fitted = model_of(forest)
    for name, flag in (("oob", oob), ("per_row", per_row)):
        if not isinstance(flag, bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {flag!r}")
    data = fitted.dataset(X, y, sample_weight)
    names, members = _read_groups(groups, column_names(fitted))
    title, loss, function = tree_metric(fitted, data, metric, greater_is_better, criterion_data)
    options = oob, members, loss, function, per_row, _parameters.seed(random_state)
    with progress(forest.verbose, "Permuting columns") as report:
        arrays = _core.inspect.permutation_importance(
            fitted.forest, data, *options, forest._threads(), report
        )
    return PermutationImportance(names=names, metric=title, **arrays)


def _read_groups(groups: Any, columns: list[str]) -> tuple[list[str], list[list[int]]]:
    """The groups' names, and their columns as indices; none of these if each column is alone."""
    if groups is None:
        return columns, []
    finder = ColumnFinder("groups", columns, len(columns))

    def indices(group: Any) -> list[int]:
        if isinstance(group, str) or not isinstance(group, Iterable):
            group = [group]
        return [finder.index(column) for column in group]

    named = isinstance(groups, Mapping)
    members = [indices(group) for group in (groups.values() if named else groups)]
    if not members or not all(members):
        raise ValueError("groups must have at least one group, and each at least one column")
    if named:
        return [str(name) for name in groups], members
    return [" + ".join(columns[j] for j in group) for group in members], members
