import os

from urwald._core.model import Forest

FORMAT_VERSION: int

def to_bytes(forest: Forest, threads: int, /) -> bytes: ...
def from_bytes(data: bytes, threads: int, /) -> Forest: ...
def save(forest: Forest, path: str | os.PathLike[str], threads: int, /) -> None: ...
def load(path: str | os.PathLike[str], threads: int, /) -> Forest: ...
def attach(forest: Forest, key: str, value: bytes, /) -> Forest:
    """A copy with one more entry in its metadata."""

def detach(forest: Forest, key: str, /) -> tuple[Forest, bytes | None]:
    """A copy without one entry of its metadata, and that entry."""
