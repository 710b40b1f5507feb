from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .model import Dataset, Forest, Table
from .train import Options

_Floats: TypeAlias = NDArray[np.float64]
_Longs: TypeAlias = NDArray[np.int64]
_Progress: TypeAlias = Callable[[int, int], None] | None
_Policy: TypeAlias = Callable[[_Floats], _Floats] | None

# Arrays are flat, row after row.
def aggregate(
    forest: Forest, table: Table, threads: int, progress: _Progress, policy: _Policy, /
) -> _Floats: ...
def predict_classes(
    forest: Forest, table: Table, threads: int, progress: _Progress, policy: _Policy, /
) -> NDArray[np.int32]: ...
def predict_trees(
    forest: Forest, table: Table, threads: int, progress: _Progress, /
) -> _Floats: ...
def predict_std(forest: Forest, table: Table, threads: int, progress: _Progress, /) -> _Floats: ...
def apply(
    forest: Forest, table: Table, threads: int, progress: _Progress, /
) -> NDArray[np.uint32]: ...
def decision_path(
    forest: Forest, table: Table, threads: int, progress: _Progress, /
) -> tuple[_Longs, _Longs, _Longs]: ...
def out_of_bag(
    forest: Forest, dataset: Dataset, threads: int, progress: _Progress, policy: _Policy, /
) -> dict[str, Any]: ...
def fit_until_settled(
    dataset: Dataset, options: Options, earlier: Forest | None, threads: int, progress: _Progress, /
) -> Forest: ...
