import enum
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from urwald._core.model import Dataset, Forest, Table

_Progress = Callable[[int, int], None] | None
_Numbers = NDArray[np.float64]

class Loss(enum.Enum):
    misclassification = 0
    brier = 1
    squared_error = 2
    absolute_error = 3

class ShapExplainer:
    def __init__(self, forest: Forest, /) -> None: ...
    def values(
        self, table: Table, threads: int, progress: _Progress, /
    ) -> tuple[_Numbers, _Numbers]: ...

def permutation_importance(
    forest: Forest,
    data: Dataset,
    out_of_bag: bool,
    groups: Sequence[Sequence[int]],
    loss: Loss | None,
    metric: Callable[[NDArray[np.uint32], _Numbers, _Numbers], float] | None,
    per_row: bool,
    seed: int,
    threads: int,
    progress: _Progress,
    /,
) -> dict[str, _Numbers]: ...
def standard_error(
    forest: Forest, table: Table, threads: int, progress: _Progress, /
) -> tuple[_Numbers, bool]: ...
def cells(forest: Forest, table: Table, /) -> _Numbers: ...
