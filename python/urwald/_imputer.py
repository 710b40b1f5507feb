"""A transformer that fills missing cells with forests."""

from numbers import Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from urwald import _fills, _parameters
from urwald._cells import Array
from urwald._core.model import Dataset, Output, Schema, Table, Task
from urwald._core.neighbors import Imputation, Imputer
from urwald._core.train import Options
from urwald._frames import columns_of
from urwald._imputer_model import ImputerModel
from urwald._labels import learn_labels, output_of
from urwald._parameters import InvalidParameterError, is_int
from urwald._persistence import PicklesByName, check_pickle_version
from urwald._progress import progress
from urwald._tables import TableReader, read_table
from urwald._targets import finite_numbers, read_weights, target_matrix, warn_if_reordered
from urwald._training import count_features

_MOST_NUMBERED_CLASSES = 32
_PICKLE_VERSION = 1


class ForestImputer(PicklesByName, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills missing numbers, categories, text and times, and keeps the table's kind and dtypes.

    Both methods start from medians and commonest levels, and refine them in rounds. The fitted
    imputer keeps the training rows. `transform` needs no target, and fills each row from that
    row alone; `fit_transform` is `fit` followed by `transform`.

    Parameters
    ----------
    method : {"iterative", "proximity"}, default="iterative"
        "iterative" is missForest: a forest predicts each column from the others. "proximity" is
        Breiman's method: a gap gets the proximity-weighted mean or vote of its column, from one
        forest for all columns. That is less accurate, and quicker on a wide table.
    n_estimators : int, default=100
        The trees of each forest.
    max_iter : int, default=10
        The most rounds.
    tol : float, default=0.1
        The rounds end once the filled cells move, on average, by less than this share of their
        column's mean absolute deviation, or once that movement falls by less than a quarter.
    max_features : {"auto", "sqrt", "third", "log2"}, int, float or None, default="auto"
        As in the forests. "auto" is two thirds of the other columns for a forest that predicts a
        numeric column, and otherwise Breiman's default for the forest's task.
    max_depth : int or None, default=None
    min_samples_leaf : int or float, default=1
    max_samples : int, float or None, default=None
    categorical_features : "from_dtype", names, indices, mask or None, default="from_dtype"
    n_jobs : int or None, default=None
    random_state : int, RandomState, Generator or None, default=None
    verbose : int, default=0
        All as in the forests.

    Attributes
    ----------
    n_iter_ : int
        The rounds that were run.
    n_features_in_ : int
    feature_names_in_ : ndarray

    Examples
    --------
    >>> import numpy as np
    >>> from urwald import ForestImputer
    >>> X = np.repeat([[1.0, 10.0], [2.0, 20.0]], 20, axis=0)
    >>> ForestImputer(random_state=0).fit(X).transform([[np.nan, 20.0], [1.0, np.nan]])
    array([[ 2., 20.],
           [ 1., 10.]])
    """

    _fitted: ImputerModel

    def __init__(
        self,
        method: str = "iterative",
        *,
        n_estimators: int = 100,
        max_iter: int = 10,
        tol: float = 0.1,
        max_features: str | float | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_samples: float | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        _parameters.store(self, locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn to fill every column, whether it has gaps now or not.

        Parameters
        ----------
        X : array-like or dataframe of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, outputs), optional
            Only "proximity" reads it: its forest then predicts `y`, and otherwise tells the rows
            from a shuffled copy. Text, and up to 32 distinct whole numbers, are classes.
        sample_weight : array-like of shape (rows,), optional
            How much each row counts. A weight of 0 is the same as no row.

        Returns
        -------
        self
        """
        self._check_parameters()
        reader, table = read_table(_dense(X), self.categorical_features)
        method = Imputation[self.method]
        target = y if method is Imputation.proximity else None
        dataset = _dataset(table, reader, target, read_weights(sample_weight, table.rows))
        warn_if_reordered(X, y=target, sample_weight=sample_weight)
        settings = method, self.max_iter, float(self.tol), self._forest_options(dataset)
        with progress(self.verbose, "Imputing") as report:
            imputer = Imputer(dataset, *settings, _parameters.threads(self.n_jobs), report)
        columns = columns_of(X)
        decoders = [
            _fills.Decoder.learn(feature, columns, j) for j, feature in enumerate(reader.features)
        ]
        self._fitted = ImputerModel(imputer, reader, decoders)
        return self

    def transform(self, X: Any) -> Any:
        """A copy of `X` without missing cells. Levels that are new stay as they are.

        Parameters
        ----------
        X : array-like or dataframe of shape (rows, columns)

        Returns
        -------
        ndarray or dataframe
            Of the same library and dtypes, with the columns in the order of `fit`. After a fit on
            an array, a dataframe's columns get the names of `get_feature_names_out`.
        """
        imputer, reader, decoders = self._model()
        table = reader.table(_dense(X))
        with progress(self.verbose, "Imputing") as report:
            found = imputer.fills(table, _parameters.threads(self.n_jobs), report)
        columns = columns_of(X)
        order = reader.positions_in(columns.names)
        fills = {}
        for j, decoder, (rows, numbers) in zip(order, decoders, found, strict=True):
            if len(rows) and (empty := _fills.is_empty(columns.cells(j))[rows]).any():
                fills[j] = rows[empty].astype(np.intp), decoder.values(numbers[empty])
        filled = _fills.write(columns, fills, order)
        if reader.has_names or not columns.names or set(columns.names) == set(reader.names):
            return filled
        frame = nw.from_native(filled, eager_only=True)
        names = zip(frame.columns, self.get_feature_names_out(), strict=True)
        return frame.rename(dict(names)).to_native()

    def _check_parameters(self) -> None:
        own = {
            "method": ("'iterative' or 'proximity'", self.method in ("iterative", "proximity")),
            "n_estimators": ("an int of at least 1", _is_count(self.n_estimators)),
            "max_iter": ("an int of at least 1", _is_count(self.max_iter)),
            "tol": ("a number of at least 0", isinstance(self.tol, Real) and float(self.tol) >= 0),
        }
        for name, value in self.get_params().items():
            if name not in own:
                if name != "max_features" or value != "auto":
                    _parameters.check_parameter(name, value, type(self).__name__)
            elif not own[name][1]:
                raise InvalidParameterError(
                    f"The {name!r} parameter of {type(self).__name__} must be {own[name][0]}. "
                    f"Got {value!r} instead."
                )

    def _forest_options(self, dataset: Dataset) -> Options:
        options = Options()
        options.trees = self.n_estimators
        options.seed = _parameters.seed(self.random_state)
        options.max_depth = self.max_depth
        if self.max_features != "auto":
            predictors = dataset.table.columns - (self.method == "iterative")
            options.max_features = count_features(self.max_features, max(predictors, 1))
        leaf: Any = self.min_samples_leaf
        rows = dataset.table.rows if dataset.weights is None else np.count_nonzero(dataset.weights)
        options.min_samples_leaf = leaf if is_int(leaf) else int(np.ceil(leaf * rows))
        if (draws := self.max_samples) is not None:
            setattr(options, "sample_count" if is_int(draws) else "sample_share", draws)
        return options

    def _model(self) -> ImputerModel:
        check_is_fitted(self)
        return self._fitted

    @property
    def n_iter_(self) -> int:
        """The rounds that were run."""
        return len(self._model().imputer.changes)

    @property
    def n_features_in_(self) -> int:
        """The number of columns at fit."""
        return len(self._model().decoders)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns at fit."""
        reader = self._model().reader
        if not reader.has_names:
            raise AttributeError("feature_names_in_ is not set: X had no column names at fit")
        return np.array(reader.names, dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(self.__dict__)
        fitted = attributes.pop("_fitted", None)
        model = None if fitted is None else fitted.state(_parameters.threads(self.n_jobs))
        return {"version": _PICKLE_VERSION, "attributes": attributes, "model": model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state, _PICKLE_VERSION)
        self.__dict__.update(state["attributes"])
        if (model := state["model"]) is not None:
            self._fitted = ImputerModel.from_state(model, _parameters.threads(self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_count(value: Any) -> bool:
    return is_int(value) and 1 <= value < 2**63


def _dense(X: Any) -> Any:
    if scipy.sparse.issparse(X):
        raise TypeError(
            "ForestImputer does not take sparse input, as it works on a dense copy; "
            "pass X.toarray() if that fits in memory"
        )
    return X if columns_of(X).sparse() is None else X.sparse.to_dense()


def _dataset(table: Table, reader: TableReader, y: Any, weights: Array | None) -> Dataset:
    if y is None:
        return Dataset(table, Schema(Task.regression, reader.features, []), None, None, weights)
    target, _ = target_matrix(y, table.rows)
    if isinstance(target.flat[0], Real):
        values = finite_numbers(target, "y")
        if (values % 1).any() or len(np.unique(values)) > _MOST_NUMBERED_CLASSES:
            schema = Schema(Task.regression, reader.features, [Output()] * target.shape[1])
            return Dataset(table, schema, None, values, weights)
    classes, labels = learn_labels(target)
    schema = Schema(Task.classification, reader.features, list(map(output_of, classes)))
    return Dataset(table, schema, labels, None, weights)
