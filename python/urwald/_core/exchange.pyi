from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from urwald._core.model import Forest, Schema

def read_nodes(forest: Forest, index: int, /) -> dict[str, Any]: ...
def level_tests(
    forest: Forest, index: int, /
) -> tuple[NDArray[np.uint64], NDArray[np.uint64], NDArray[np.uint32]]: ...
def count_nodes(forest: Forest, /) -> int: ...
def assemble(
    schema: Schema, width: int, criterion: str, trees: Iterable[dict[str, Any]], /
) -> Forest: ...
def merge(forests: Sequence[Forest], /) -> Forest: ...
