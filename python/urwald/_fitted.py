"""All that an estimator knows after a fit."""

from functools import cached_property
from typing import Any

import numpy as np

from urwald._cells import Array
from urwald._core.model import Dataset, Forest, Schema, Table, Task
from urwald._labels import classes_of, known_labels, survives_as_text
from urwald._node_numbers import NodeNumbers
from urwald._tables import TableReader
from urwald._targets import finite_numbers, read_weights, target_matrix, warn_if_reordered


class Fitted:
    """A forest with the means to read tables and to name classes for it.

    A fit replaces this object in one assignment. A call that takes it once therefore sees one
    model, whatever other threads do, and a fit that fails changes nothing.

    `extras` holds plain data that is saved with the forest; keys that start with "_" are caches.
    """

    def __init__(self, forest: Forest, extras: dict[str, Any] | None = None) -> None:
        self.forest = forest
        self.extras = {} if extras is None else extras

    def adopt(self, reader: TableReader, classes: list[Array]) -> None:
        """Take what a fit has at hand already, and keep labels that their text cannot restore."""
        self.reader, self.classes = reader, classes
        if not all(map(survives_as_text, classes)):
            self.extras["labels"] = [labels.tolist() for labels in classes]

    @cached_property
    def reader(self) -> TableReader:
        """Reads tables that have the forest's features."""
        return TableReader(self.forest.schema.features)

    @cached_property
    def classes(self) -> list[Array]:
        """The labels of each output; none in regression."""
        if self.forest.schema.task is Task.regression:
            return []
        classes = [classes_of(output) for output in self.forest.schema.outputs]
        for k, labels in enumerate(self.extras.get("labels", ())):
            if classes[k].dtype == object:
                classes[k] = np.fromiter(labels, object, len(labels))
        return classes

    @cached_property
    def node_numbers(self) -> NodeNumbers:
        """The ids that `apply`, `decision_path` and `tree_` show."""
        return NodeNumbers(self.forest)

    @cached_property
    def n_outputs(self) -> int:
        """The number of columns of the target."""
        return len(self.forest.schema.outputs)

    @property
    def n_features(self) -> int:
        """The number of columns of the table."""
        return self.forest.n_features

    @property
    def feature_names(self) -> Array | None:
        """The names of the columns, if they have any."""
        return np.array(self.reader.names, dtype=object) if self.reader.has_names else None

    def table(self, X: Any) -> Table:
        """`X`, checked against the forest's features."""
        return self.reader.table(X)

    def dataset(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        """Rows with their targets, checked against the forest's features and classes."""
        table = self.table(X)
        target, _ = target_matrix(y, table.rows)
        warn_if_reordered(X, y=y, sample_weight=sample_weight)
        return self.dataset_of(table, target, read_weights(sample_weight, table.rows))

    def dataset_of(
        self, table: Table, target: Array, weights: Array | None, groups: Array | None = None
    ) -> Dataset:
        """The same from parts that have been read."""
        if target.shape[1] != self.n_outputs:
            raise ValueError(
                f"y has {target.shape[1]} outputs, but the forest was fitted on {self.n_outputs}"
            )
        schema: Schema = self.forest.schema
        if self.classes:
            return Dataset(table, schema, known_labels(target, self.classes), None, weights, groups)
        return Dataset(table, schema, None, finite_numbers(target, "y"), weights, groups)


class FittedTree(Fitted):
    """One tree of a fitted forest, which costs nothing until it is used."""

    def __init__(self, whole: Fitted, index: int) -> None:
        # Holding `whole`, which caches its views, would leave the model to the cycle collector.
        self._source = whole.forest, index
        self.extras = {}
        self.reader = whole.reader
        self.classes = whole.classes

    @cached_property
    def forest(self) -> Forest:  # type: ignore[override]
        """The tree as a forest of its own."""
        whole, index = self._source
        return whole.single_tree(index)
