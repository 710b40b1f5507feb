"""What all estimators share: fitting, and the attributes that a fit gives them."""

import json
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from urwald import _aggregation, _core, _criteria, _oob, _parameters, _training
from urwald._cells import Array
from urwald._class_weights import weigh_classes
from urwald._core.model import Dataset, Forest, Table, Task
from urwald._core.train import Options, Trainer
from urwald._fitted import Fitted
from urwald._persistence import Persistent
from urwald._prediction import ClassifierPredictions, RegressorPredictions
from urwald._progress import progress
from urwald._scores import Metric, accuracy, r_squared, score
from urwald._stored_parameters import encode
from urwald._targets import warn_if_reordered
from urwald._training import Job
from urwald._warnings import warn

PARAMETERS_KEY = "estimator"


class BaseForest(Persistent, MultiOutputMixin, BaseEstimator):
    """An estimator whose whole fitted state is the one attribute `_fitted`."""

    _task: ClassVar[Task]
    _single_tree: ClassVar[bool] = False
    _fitted: Fitted

    # Under metadata routing, programs that pass groups for GroupKFold would otherwise fail.
    __metadata_request__fit: ClassVar = {"groups": True}

    _store = _parameters.store

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        criterion_data: Any = None,
    ) -> Self:
        """Grow the trees. If this fails or is interrupted, an earlier fit is still whole.

        Parameters
        ----------
        X : array-like, sparse matrix or dataframe of shape (rows, columns)
            Numbers, text, categories or times, with or without missing values.
        y : array-like of shape (rows,) or (rows, outputs)
            Labels of any type, or finite numbers.
        sample_weight : array-like of shape (rows,), optional
            Under a bootstrap, how often each row is drawn; otherwise how much it counts. Only the
            ratios matter, and a weight of 0 is the same as no row.
        groups : array-like of shape (rows,), optional
            Rows with the same value are drawn together, so that no out-of-bag estimate comes from
            a tree that saw the row's group.
        criterion_data : array-like or dataframe with one row for each row of X, optional
            Passed to a criterion of your own, and to an `oob_score` that has such an argument.

        Returns
        -------
        self
        """
        job = self._prepare(X, y, sample_weight, groups, criterion_data)
        self._fitted = self._complete(job, self._grow(job))
        return self

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        criterion_data: Any = None,
    ) -> Job:
        """Check the parameters and read the input."""
        self._require_code()
        _parameters.check_parameters(self)
        _aggregation.check_policies(self, self._task is Task.classification)
        _oob.check_before_fit(self)
        earlier = self.__dict__.get("_fitted") if self.warm_start else None
        job = _training.read_job(self, X, y, sample_weight, groups, earlier)
        warn_if_reordered(
            X, y=y, sample_weight=sample_weight, groups=groups, criterion_data=criterion_data
        )
        # A warm start goes on with the seed that it began with, as one longer fit would.
        if earlier is not None and not _parameters.is_int(self.random_state):
            seed = earlier.forest.seed
        else:
            seed = _parameters.seed(self.random_state)
        job.options = self._options(job.dataset, criterion_data, seed, job.classes)
        job.criterion_data = criterion_data
        _oob.check_metric(self, job)
        return job

    def _options(
        self, dataset: Dataset, criterion_data: Any, seed: int, classes: list[Array] | None = None
    ) -> Options:
        """The parameters as the core takes them."""
        options = _training.growth_options(self, dataset)
        options.seed = seed
        if self._task is Task.classification:
            weigh_classes(options, self.class_weight, dataset, classes)
        options.criterion = _criteria.resolve(self.criterion, dataset, criterion_data)
        return options

    def _grow(self, job: Job) -> Forest:
        """The trees, with those of the earlier fit in a warm start."""
        earlier = job.earlier.forest if job.earlier else None
        with progress(self.verbose, "Growing trees") as report:
            run = self._threads(), report
            if self.n_estimators == "auto":
                return _core.predict.fit_until_settled(job.dataset, job.options, earlier, *run)
            have = earlier.n_trees if earlier else 0
            if self.n_estimators < have:
                raise ValueError(
                    f"n_estimators={self.n_estimators} must be larger or equal to "
                    f"len(estimators_)={have} when warm_start==True"
                )
            if self.n_estimators == have:
                warn(
                    "Warm-start fitting without increasing n_estimators does not fit new trees.",
                )
            trainer = Trainer(job.dataset, job.options, self._threads(), None)
            if earlier and self.oob_score and not trainer.extend(earlier, have, 0, *run).n_rows:
                raise ValueError(
                    "oob_score needs every tree's bag, which a warm start forgets when it changes "
                    "the rows, the weights or the sampling: set oob_score=False, or fit anew"
                )
            return trainer.extend(earlier or trainer.blank, have, self.n_estimators - have, *run)

    def _complete(self, job: Job, forest: Forest) -> Fitted:
        """All that the estimator will know, with the out-of-bag results."""
        forest = forest.with_metadata(job.metadata)
        with progress(self.verbose and bool(self.oob_score), "Out of bag") as report:
            forest, oob = _oob.finish_fit(self, forest, job, report)
        fitted = Fitted(forest, {} if oob is None else {"oob": oob})
        fitted.adopt(job.reader, job.classes)
        return fitted

    def _described_forest(self) -> Forest:
        """The forest as it is saved: with today's policies, and with the parameters."""
        forest: Forest = self._current_forest()
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("urwald."))
        # Code is not saved. Its name must not pass for a known one's, which a refit would then use.
        name = f"{forest.criterion} (your own)"
        stand_ins = {"criterion": name, "random_state": forest.seed, "oob_score": True}
        parameters = {}
        for parameter, value in self.get_params(deep=False).items():
            try:
                parameters[parameter] = encode(value)
            except TypeError:
                parameters[parameter] = stand_ins.get(parameter, repr(value))
        description = json.dumps({"class": kind.__name__, "parameters": parameters})
        return forest.with_metadata({PARAMETERS_KEY: description})

    def _score(self, metric: Metric, X: Any, y: Any, sample_weight: Any) -> float:
        if not (forest := self._forest).estimates_target:
            raise ValueError(
                f"the criterion {forest.criterion!r} chooses the leaf values, so predictions need "
                "not estimate y and have no default score: apply a metric, or pass scoring="
            )
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        return score(metric, y, self.predict(X), sample_weight)

    def _model(self) -> Fitted:
        try:
            return self._fitted
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with "
                "appropriate arguments before using this estimator."
            ) from None

    @property
    def _forest(self) -> Forest:
        return self._model().forest

    def _table(self, X: Any) -> Table:
        return self._model().table(X)

    def _dataset(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        return self._model().dataset(X, y, sample_weight)

    def _threads(self) -> int:
        return _parameters.threads(self.n_jobs)

    @property
    def n_features_in_(self) -> int:
        """The number of columns at fit."""
        return self._model().n_features

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns at fit."""
        if (names := self._model().feature_names) is None:
            raise AttributeError("feature_names_in_ is not set: X had no column names at fit")
        return names

    @property
    def n_outputs_(self) -> int:
        """The number of columns of the target."""
        return self._model().n_outputs

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the decrease in impurity, which favours many distinct values."""
        return self._forest.feature_importances()

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class ForestClassifier(ClassifierPredictions, ClassifierMixin, BaseForest):
    """The base of the classifiers."""

    _task = Task.classification

    @property
    def classes_(self) -> Any:
        """The sorted labels; a list of such arrays for several outputs."""
        classes = self._model().classes
        return classes[0] if len(classes) == 1 else classes

    @property
    def n_classes_(self) -> int | list[int]:
        """The number of classes; a list for several outputs."""
        sizes = [len(classes) for classes in self._model().classes]
        return sizes[0] if len(sizes) == 1 else sizes

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of the rows whose labels are all predicted right."""
        return self._score(accuracy, X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class ForestRegressor(RegressorPredictions, RegressorMixin, BaseForest):
    """The base of the regressors."""

    _task = Task.regression

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted R² of the predictions, averaged over the outputs."""
        return self._score(r_squared, X, y, sample_weight)
