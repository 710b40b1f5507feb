import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .model import Dataset, Forest, Table
from .train import Options

_Progress: TypeAlias = Callable[[int, int], None] | None
_Doubles: TypeAlias = NDArray[np.float64]

class Closeness(enum.Enum):
    weight = 0
    proximity = 1
    oob_proximity = 2

class Neighbors:
    def __init__(
        self, forest: Forest, training: Dataset, threads: int, progress: _Progress, /
    ) -> None: ...
    @property
    def rows(self) -> int: ...
    def matrix(
        self,
        table: Table | None,
        closeness: Closeness,
        k: int | None,
        max_entries: int,
        threads: int,
        progress: _Progress,
        /,
    ) -> tuple[_Doubles, NDArray[np.int32], NDArray[np.int64]]: ...
    def nearest(
        self, table: Table, k: int, closeness: Closeness, threads: int, progress: _Progress, /
    ) -> tuple[_Doubles, NDArray[np.int32]]: ...
    def outlier_scores(self, threads: int, progress: _Progress, /) -> _Doubles: ...

class IntervalWidth: ...

class QuantileForest:
    def __init__(self, neighbors: Neighbors, threads: int, progress: _Progress, /) -> None: ...
    def quantiles(
        self, table: Table, levels: Sequence[float], threads: int, progress: _Progress, /
    ) -> _Doubles: ...
    def calibrate(
        self, coverage: float, threads: int, progress: _Progress, /
    ) -> list[IntervalWidth]: ...
    def intervals(
        self, table: Table, widths: Sequence[IntervalWidth], threads: int, progress: _Progress, /
    ) -> _Doubles: ...

class Imputation(enum.Enum):
    iterative = 0
    proximity = 1

class Imputer:
    @property
    def changes(self) -> list[float]: ...
    def __init__(
        self,
        data: Dataset,
        method: Imputation,
        max_rounds: int,
        tolerance: float,
        forest: Options,
        threads: int,
        progress: _Progress,
        /,
    ) -> None: ...
    def state(self) -> dict[str, Any]: ...
    @staticmethod
    def from_state(state: dict[str, Any], /) -> Imputer: ...
    def fills(
        self, table: Table, threads: int, progress: _Progress, /
    ) -> list[tuple[NDArray[np.uint32], _Doubles]]: ...
