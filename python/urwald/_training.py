"""From an estimator's parameters and the arguments of `fit` to the core's dataset and options."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from urwald._cells import Array
from urwald._column_choices import ColumnFinder, chosen_columns
from urwald._core.model import Dataset, FeatureKind, Output, Sampling, Schema, Table, Task
from urwald._core.train import Options, Splitter
from urwald._fitted import Fitted
from urwald._labels import learn_labels, output_of
from urwald._parameters import is_int
from urwald._tables import TableReader, read_table
from urwald._targets import finite_numbers, read_groups, read_weights, target_matrix
from urwald._warnings import warn

_CHOICE_KEY = "categorical_columns"  # In a forest's metadata, unless the dtypes chose them.


@dataclass
class Job:
    """A fit whose input has been read. `earlier` is the model that a warm start adds to."""

    dataset: Dataset
    reader: TableReader
    classes: list[Array]
    earlier: Fitted | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    criterion_data: Any = None


def read_job(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, earlier: Fitted | None
) -> Job:
    """Read the arguments of `fit`; a warm start reads them as the earlier fit did."""
    if earlier is None:
        reader, table = read_table(X, estimator.categorical_features, sparse_frames=True)
    else:
        reader, table = earlier.reader, earlier.table(X)
    metadata = input_metadata(X, reader, table, estimator.categorical_features)
    if earlier and metadata.get(_CHOICE_KEY) != earlier.forest.metadata.get(_CHOICE_KEY):
        _require_same_kinds(reader, X, estimator.categorical_features)
    target, is_column = target_matrix(y, table.rows)
    if is_column and not estimator._single_tree:
        warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape "
            "of y to (n_samples,), for example using ravel().",
            DataConversionWarning,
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
    return Job(dataset, reader, classes, earlier, metadata)


def input_metadata(
    X: Any, reader: TableReader, table: Table, categorical_features: Any
) -> dict[str, str]:
    """What a forest remembers of how `X` was read, for exports and warm starts."""
    chosen = chosen_columns(categorical_features, reader.names, table.columns)
    choice = {} if chosen is None else {_CHOICE_KEY: str(sorted(chosen))}
    return _input_dtype(X, table) | choice


def _require_same_kinds(first: TableReader, X: Any, categorical_features: Any) -> None:
    """Refuse a warm start under a `categorical_features` that reads `X` in another way."""
    fresh, _ = read_table(X, categorical_features)
    for j, source in enumerate(first.positions_in(fresh.names)):
        was, now = first.features[j].kind, fresh.features[source].kind
        if (was is FeatureKind.numeric) != (now is FeatureKind.numeric):
            raise ValueError(
                f"categorical_features={categorical_features!r} makes column "
                f"{first.names[j] if first.names else j!r} {now.name}, but it is {was.name} in the "
                "trees that a warm start keeps: restore the parameter, or set warm_start=False"
            )


def _input_dtype(X: Any, table: Table) -> dict[str, str]:
    """What an exported model has to accept in place of a numeric array."""
    dtype = table.arguments[0].dtype if isinstance(X, list) and len(table.arguments) == 1 else None
    dtype = getattr(X, "dtype", dtype) if not hasattr(X, "columns") else None
    numeric = isinstance(dtype, np.dtype) and dtype.kind in "fiub"
    return {"input_dtype": dtype.name} if numeric else {}  # type: ignore[union-attr]


def count_features(choice: Any, total: int) -> int:
    """How many of `total` columns a value of `max_features` stands for."""
    if isinstance(choice, str):
        counts = {"sqrt": math.isqrt(total), "third": total // 3, "log2": total.bit_length() - 1}
        return max(1, counts[choice])
    if choice is None:
        return total
    return min(int(choice), total) if is_int(choice) else max(1, int(choice * total))


def _directions(constraints: Any, names: list[str]) -> list[int]:
    constraints = ColumnFinder("monotonic_cst", names, len(names)).in_order(constraints, 0)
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
