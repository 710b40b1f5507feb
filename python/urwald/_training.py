"""From an estimator's parameters and the arguments of `fit` to the core's dataset and options."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from urwald._cells import Array
from urwald._core.model import Dataset, Output, Sampling, Schema, Table, Task
from urwald._core.train import Options, Splitter
from urwald._fitted import Fitted
from urwald._labels import classes_of, learn_labels, output_of
from urwald._parameters import is_int
from urwald._tables import TableReader, read_table
from urwald._targets import (
    finite_numbers,
    read_groups,
    read_weights,
    target_matrix,
)


@dataclass
class Job:
    """A fit whose input has been read. `earlier` is the model that a warm start adds to."""

    dataset: Dataset
    reader: TableReader
    classes: list[Array]
    earlier: Fitted | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    options: Options = field(default_factory=Options)


def read_job(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, earlier: Fitted | None
) -> Job:
    """Read the arguments of `fit`; a warm start reads them as the earlier fit did."""
    if earlier is None:
        reader, table = read_table(X, estimator.categorical_features)
    else:
        reader, table = earlier.reader, earlier.table(X)
    target, is_column = target_matrix(y, table.rows)
    if is_column and not estimator._single_tree:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape "
            "of y to (n_samples,), for example using ravel().",
            DataConversionWarning,
            stacklevel=4,
        )
    weights, groups = read_weights(sample_weight, table.rows), read_groups(groups, table.rows)
    if earlier is not None:
        classes, dataset = earlier.classes, earlier.dataset_of(table, target, weights, groups)
    elif estimator._task is Task.classification:
        classes, labels = learn_labels(target)
        schema = Schema(Task.classification, reader.features, list(map(output_of, classes)))
        dataset = Dataset(table, schema, labels, None, weights, groups)
    else:
        schema = Schema(Task.regression, reader.features, [Output()] * target.shape[1])
        classes = []
        dataset = Dataset(table, schema, None, finite_numbers(target, "y"), weights, groups)
    if len(classes) > 1:
        dataset = _fold_class_weights(dataset, estimator.class_weight, estimator.bootstrap, classes)
    return Job(dataset, reader, classes, earlier, _input_dtype(X, table))


def _input_dtype(X: Any, table: Table) -> dict[str, str]:
    """What an exported model has to accept in place of a numeric array."""
    dtype = table.arguments[0].dtype if isinstance(X, list) and len(table.arguments) == 1 else None
    dtype = getattr(X, "dtype", dtype) if not hasattr(X, "columns") else None
    numeric = isinstance(dtype, np.dtype) and dtype.kind in "fiub"
    return {"input_dtype": dtype.name} if numeric else {}  # type: ignore[union-attr]


def _class_weights(choice: Any, classes: Array, labels: Array, weights: Array | None) -> Array:
    """The weight of each class of one output."""
    if isinstance(choice, str):
        totals = np.bincount(labels, weights, len(classes))
        shares = totals * np.count_nonzero(totals) / totals.sum()
        return np.divide(1, shares, out=np.zeros(len(classes)), where=shares > 0)
    if not isinstance(choice, Mapping):
        raise ValueError(f"class_weight must have a dict for each output, not {choice!r}")
    # Labels that the data lack are allowed, since a fold may lack a class, unless one is misspelt.
    names = classes.tolist()
    unweighted = [name for name in names if name not in choice]
    if unweighted and len(choice) > len(names) - len(unweighted):
        unknown = [name for name in choice if name not in names]
        raise ValueError(
            f"The classes, {unweighted}, are not in class_weight, which has {unknown} instead"
        )
    result = finite_numbers(np.array([choice.get(name, 1.0) for name in names]), "class_weight")
    if (result < 0).any():
        raise ValueError(f"class_weight is negative for class {names[result.argmin()]!r}")
    return result


def _balances_each_bag(class_weight: Any, bootstrap: bool) -> bool:
    return bool(bootstrap) and isinstance(class_weight, str) and class_weight != "balanced"


def _choices_by_output(class_weight: Any, outputs: int) -> list[Any]:
    if isinstance(class_weight, str):
        return [class_weight] * outputs
    choices = class_weight if isinstance(class_weight, list) else [class_weight]
    if len(choices) != outputs:
        raise ValueError(
            "For multi-output, class_weight should be a list of dicts, and the number of elements "
            f"in class_weight should match number of outputs: {len(choices)} for {outputs}"
        )
    return choices


def _fold_class_weights(
    dataset: Dataset, class_weight: Any, bootstrap: bool, classes: list[Array]
) -> Dataset:
    """With several outputs, a row's weight is multiplied by that of each of its classes."""
    if class_weight is None or _balances_each_bag(class_weight, bootstrap):
        return dataset
    assert dataset.labels is not None
    weights: Any = 1.0 if dataset.weights is None else dataset.weights
    choices = _choices_by_output(class_weight, len(classes))
    for choice, known, labels in zip(choices, classes, dataset.labels.T, strict=True):
        weights = weights * _class_weights(choice, known, labels, dataset.weights)[labels]
    return Dataset(dataset.table, dataset.schema, dataset.labels, None, weights, dataset.groups)


def count_features(choice: Any, total: int) -> int:
    """How many of `total` columns a value of `max_features` stands for."""
    if isinstance(choice, str):
        counts = {"sqrt": math.isqrt(total), "third": total // 3, "log2": total.bit_length() - 1}
        return max(1, counts[choice])
    if choice is None:
        return total
    return min(int(choice), total) if is_int(choice) else max(1, int(choice * total))


def _directions(constraints: Any, names: list[str]) -> list[int]:
    if isinstance(constraints, Mapping):
        if unknown := [name for name in constraints if name not in names]:
            raise ValueError(f"monotonic_cst has {unknown}, which are not columns of X")
        constraints = [constraints.get(name, 0) for name in names]
    directions = np.asarray(constraints)
    if directions.shape != (len(names),):
        raise ValueError(
            f"monotonic_cst has shape {directions.shape}, but X has {len(names)} features."
        )
    if not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must be None or an array-like of -1, 0 or 1, but got {constraints}"
        )
    return directions.astype(int).tolist()  # type: ignore[no-any-return]


def growth_options(estimator: Any, dataset: Dataset) -> Options:
    """All options but the criterion and the seed."""
    options = Options()
    options.splitter = Splitter[estimator.splitter]
    options.sampling = Sampling[estimator.sampling]
    options.bootstrap = bool(estimator.bootstrap)
    for name in ("max_depth", "max_leaf_nodes"):
        setattr(options, name, getattr(estimator, name))
    for name in ("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha"):
        setattr(options, name, float(getattr(estimator, name)))
    if estimator.n_estimators != "auto":
        options.trees = estimator.n_estimators

    columns = dataset.table.columns
    if (subspace := estimator.max_features_per_tree) is not None:
        subspace = subspace if is_int(subspace) else count_features(subspace, columns)
        options.max_features_per_tree = subspace
    options.max_features = min(count_features(estimator.max_features, columns), subspace or columns)
    if estimator.monotonic_cst is not None:
        names = [feature.name for feature in dataset.schema.features]
        options.monotonic = _directions(estimator.monotonic_cst, names)

    if is_int(estimator.max_samples):
        options.sample_count = estimator.max_samples
    elif estimator.max_samples is not None:
        options.sample_share = float(estimator.max_samples)
    rows = dataset.table.rows if dataset.weights is None else np.count_nonzero(dataset.weights)
    for name, least in (("min_samples_leaf", 1), ("min_samples_split", 2)):
        size = getattr(estimator, name)
        setattr(options, name, size if is_int(size) else max(least, math.ceil(size * rows)))
    return options


def weigh_classes(options: Options, class_weight: Any, dataset: Dataset, classes: Any) -> None:
    """Put `class_weight` into the options, unless it is in the rows' weights already."""
    if _balances_each_bag(class_weight, options.bootstrap):
        options.balance_each_bag = True
    elif class_weight is not None and len(outputs := dataset.schema.outputs) == 1:
        classes = classes or [classes_of(outputs[0])]
        assert dataset.labels is not None
        (choice,) = _choices_by_output(class_weight, 1)
        weights = _class_weights(choice, classes[0], dataset.labels.ravel(), dataset.weights)
        options.class_weights = weights.tolist()
