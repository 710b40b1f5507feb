import enum
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .criteria import Criterion
from .model import Aggregation, Dataset, Forest, Sampling, TieBreak

class Splitter(enum.Enum):
    best = 0
    random = 1
    blind = 2

class Options:
    trees: int
    seed: int
    criterion: Criterion | None
    splitter: Splitter
    max_features: int | None
    max_features_per_tree: int | None
    min_samples_split: int | None
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_depth: int | None
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic: list[int]
    bootstrap: bool
    sampling: Sampling
    sample_count: int | None
    sample_share: float | None
    class_weights: list[float]
    balance_each_bag: bool
    aggregation: Aggregation
    tie_break: TieBreak

class Trainer:
    blank: Forest
    def __init__(
        self,
        dataset: Dataset,
        options: Options,
        threads: int,
        progress: Callable[[int, int], None] | None,
        /,
    ) -> None: ...
    def pruning_path(
        self, threads: int, progress: Callable[[int, int], None] | None, /
    ) -> tuple[list[float], list[float]]: ...
    def extend(
        self,
        earlier: Forest,
        first: int,
        count: int,
        threads: int,
        progress: Callable[[int, int], None] | None,
        /,
    ) -> Forest: ...

def bag(forest: Forest, index: int, /) -> NDArray[np.uint32]: ...
