from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .model import Dataset, Task

BUILT_IN: dict[str, Task]
OPERATIONS: list[str]
MAX_PROGRAM_SIZE: int

class Criterion:
    @property
    def name(self) -> str: ...

class Prepared(Criterion):
    def score_cuts(self, left: NDArray[Any], right: NDArray[Any], /) -> NDArray[np.float64]: ...

def builtin(name: str, /) -> Criterion: ...
def traced(
    name: str,
    statistics: NDArray[Any],
    names: Sequence[str],
    classes: int,
    gain: bytes,
    leaf: bytes,
    symmetric: bool,
    /,
) -> Prepared: ...
def called_back(
    name: str,
    statistics: NDArray[Any],
    names: Sequence[str],
    classes: int,
    score: Callable[..., NDArray[Any]],
    by_impurity: bool,
    leaf: Callable[..., NDArray[Any]],
    leaf_width: int,
    /,
) -> Prepared: ...
def compiled(name: str, address: int, dataset: Dataset, data: NDArray[Any], /) -> Prepared: ...
