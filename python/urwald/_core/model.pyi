import enum
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

MAX_ROWS: int
MAX_COLUMNS: int
MAX_CLASSES: int
MAX_OUTPUTS: int

class Task(enum.Enum):
    classification = 0
    regression = 1

class FeatureKind(enum.Enum):
    numeric = 0
    categorical = 1
    ordered = 2

class Aggregation(enum.Enum):
    mean = 0
    vote = 1
    median = 2
    trimmed_mean = 3
    oob_weighted = 4

class TieBreak(enum.Enum):
    first = 0
    prior = 1
    posterior = 2
    random = 3

class Sampling(enum.Enum):
    uniform = 0
    stratified = 1
    balanced = 2

class Feature:
    name: str
    kind: FeatureKind
    levels: list[str]
    type: str
    def __init__(
        self, name: str = "", kind: FeatureKind = ..., levels: Sequence[str] = (), type: str = ""
    ) -> None: ...

class Output:
    classes: list[str]
    type: str
    prior: list[float]
    def __init__(
        self, classes: Sequence[str] = (), type: str = "", prior: Sequence[float] = ()
    ) -> None: ...

class Schema:
    task: Task
    features: list[Feature]
    outputs: list[Output]
    def __init__(
        self, task: Task, features: Sequence[Feature], outputs: Sequence[Output]
    ) -> None: ...

class Forest:
    schema: Schema
    width: int
    estimates_target: bool
    criterion: str
    aggregation: Aggregation
    tie_break: TieBreak
    tree_scores: list[float]
    seed: int
    table_fingerprint: int
    n_trees: int
    n_features: int
    n_rows: int
    metadata: dict[str, str]
    def with_metadata(self, entries: Mapping[str, str | bytes], /) -> Forest: ...
    def with_policy(self, aggregation: Aggregation, tie_break: TieBreak, /) -> Forest: ...
    def with_scores(self, scores: Sequence[float], /) -> Forest: ...
    def single_tree(self, index: int, /) -> Forest: ...
    def tree_seed(self, index: int, /) -> int: ...
    def depth_first_ids(self, index: int, /) -> NDArray[np.uint32]: ...
    def feature_importances(self) -> NDArray[np.float64]: ...

class Table:
    rows: int
    columns: int
    arguments: tuple[Any, ...]
    @overload
    def __init__(self, matrix: NDArray[Any], /) -> None: ...
    @overload
    def __init__(self, columns: Sequence[NDArray[Any]], rows: int, /) -> None: ...
    @overload
    def __init__(
        self, starts: NDArray[Any], indices: NDArray[Any], values: NDArray[Any], columns: int, /
    ) -> None: ...

class Dataset:
    table: Table
    schema: Schema
    labels: NDArray[np.int32] | None
    values: NDArray[np.float64] | None
    weights: NDArray[np.float64] | None
    groups: NDArray[np.int64] | None
    def __init__(
        self,
        table: Table,
        schema: Schema,
        labels: NDArray[Any] | None = None,
        values: NDArray[Any] | None = None,
        weights: NDArray[Any] | None = None,
        groups: NDArray[Any] | None = None,
    ) -> None: ...

# Each item's number in order of appearance, and each number's first row. Compares bytes.
def distinct_items(vector: NDArray[Any], /) -> tuple[NDArray[np.int32], NDArray[np.intp]]: ...
def check_limit(count: int, limit: int, things: str, /) -> None: ...
def active_isa() -> str: ...
def set_active_isa(name: str, /) -> None: ...
def available_isas() -> list[str]: ...
