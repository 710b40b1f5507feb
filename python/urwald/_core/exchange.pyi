from collections.abc import Iterable, Sequence
from typing import Any

from urwald._core.model import Forest, Schema

def read_nodes(forest: Forest, index: int, /) -> dict[str, Any]: ...
def assemble(
    schema: Schema, width: int, criterion: str, trees: Iterable[dict[str, Any]], /
) -> Forest: ...
def merge(forests: Sequence[Forest], /) -> Forest: ...
