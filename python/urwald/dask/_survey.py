"""A first pass over the partitions, which finds the schema that a local fit would."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from urwald import _core
from urwald._base import BaseForest
from urwald._cells import Array
from urwald._codecs import Codec
from urwald._core.model import Feature, FeatureKind, Output, Schema, Table, Task
from urwald._extras import require
from urwald._fitted import Fitted
from urwald._labels import learn_labels, output_of
from urwald._tables import TableReader, read_table
from urwald._targets import distinct_values, finite_numbers, target_matrix, weights_by_row
from urwald._training import input_metadata
from urwald.dask._partitions import Rows

_SAMPLED_ROWS = 1024


class Survey(NamedTuple):
    """What one partition holds."""

    rows: int
    cells: int = 0
    size: int = 0  # in bytes
    features: tuple[Feature, ...] = ()
    outputs: int = 0
    classes: tuple[Array, ...] = ()
    metadata: tuple[tuple[str, str], ...] = ()
    coarse_cells: int = 0  # those of the cells whose column has few distinct values


def survey(part: Rows, number: int, template: BaseForest) -> Survey:
    """Read one partition, and refuse a bad row while its place can still be told."""
    try:
        return _read(part, template) if part.X.shape[0] else Survey(0)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def _read(part: Rows, template: BaseForest) -> Survey:
    reader, table = read_table(part.X, template.categorical_features)
    target, _ = target_matrix(part.y, table.rows)
    if template._task is Task.regression:
        finite_numbers(target, "y")
    if part.sample_weight is not None:
        weights_by_row(part.sample_weight, table.rows)
    is_sparse = scipy.sparse.issparse(part.X)
    return Survey(
        table.rows,
        part.X.nnz if is_sparse else table.rows * table.columns,
        require("dask.sizeof", extra="dask").sizeof(list(part)),
        tuple(reader.features),
        target.shape[1],
        tuple(learn_labels(target)[0]) if template._task is Task.classification else (),
        tuple(input_metadata(part.X, reader, table, template.categorical_features).items()),
        0 if is_sparse else table.rows * _coarse_columns(table),
    )


def _coarse_columns(table: Table) -> int:
    """How many columns of a dense table repeat a few values, to judge by a sample."""
    cells, step = table.arguments[0], table.rows // _SAMPLED_ROWS + 1
    samples = [column[::step] for column in (cells if isinstance(cells, list) else cells.T)]
    return sum(64 * len(np.unique(sample)) <= len(sample) for sample in samples)


def blank_model(surveys: list[Survey], task: Task) -> Fitted:
    """A model without trees that has the levels and the classes of all partitions."""
    surveys = [found for found in surveys if found.rows]
    if not surveys:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    if len({tuple(feature.name for feature in found.features) for found in surveys}) > 1:
        raise ValueError("the partitions of X differ in their columns")
    columns = zip(*(found.features for found in surveys), strict=True)
    features = [_united(column, j) for j, column in enumerate(columns)]
    classes = [
        distinct_values(np.concatenate(labels), "y")[0]
        for labels in zip(*(found.classes for found in surveys), strict=True)
    ]
    outputs = list(map(_with_even_prior, classes)) or [Output()] * surveys[0].outputs
    width = sum(map(len, classes)) or len(outputs)
    forest = _core.exchange.assemble(Schema(task, features, outputs), width, "", [])
    model = Fitted(forest.with_metadata(dict(max(found.metadata for found in surveys))))
    model.adopt(TableReader(features), classes)
    return model


def _with_even_prior(classes: Array) -> Output:
    """A model cannot travel without priors. Each shard's fit replaces them with its own."""
    named = output_of(classes)
    return Output(named.classes, named.type, [1 / len(classes)] * len(classes))


def _united(versions: tuple[Feature, ...], j: int) -> Feature:
    """One column, from what each partition made of it."""
    # A partition in which the column is empty says nothing about it.
    telling = [f for f in versions if f.levels or f.kind is FeatureKind.numeric] or versions
    first: Any = telling[0]
    column = f"Column {first.name or j!r} of X"
    if len({(feature.kind, feature.type) for feature in telling}) > 1:
        raise ValueError(f"{column} has different types in different partitions")
    if first.kind is FeatureKind.ordered and len({tuple(f.levels) for f in telling}) > 1:
        raise ValueError(f"{column} is ordered, so all partitions must have the same categories")
    if first.kind is not FeatureKind.categorical:
        return telling[0]
    levels = list({level for feature in telling for level in feature.levels})
    keys: list[Any] = Codec(Feature(first.name, first.kind, levels, first.type)).keys
    ordered = [level for _, level in sorted(zip(keys, levels, strict=True))]
    return Feature(first.name, first.kind, ordered, first.type)
