"""The arguments of `fit`, cut into the same partitions."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from urwald._cells import Array
from urwald._extras import require
from urwald._frames import as_array


class Rows(NamedTuple):
    """The arguments of `fit`, or some rows of each."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any
    criterion_data: Any

    def take(self, index: Array) -> "Rows":
        """A copy of the rows with these numbers."""
        return Rows(
            *(part if part is None else getattr(part, "iloc", part)[index] for part in self)
        )


def concatenate(pieces: list[Rows]) -> Rows:
    """The rows of all pieces, in order."""
    pieces = [piece for piece in pieces if piece.X.shape[0]] or pieces
    return Rows(*(_joined(parts) for parts in zip(*pieces, strict=True)))


def _joined(parts: tuple[Any, ...]) -> Any:
    if parts[0] is None:
        return None
    if hasattr(parts[0], "iloc"):
        return require("pandas", extra="dask").concat(parts, ignore_index=True)
    if scipy.sparse.issparse(parts[0]):
        return scipy.sparse.vstack(parts, format="csr")
    return (np.ma if np.ma.isMaskedArray(parts[0]) else np).concatenate(parts)


def blocks_of(collection: Any) -> list[Any]:
    """A Dask array or dataframe as a delayed value for each block of whole rows."""
    if hasattr(collection, "chunks"):
        collection = whole_rows(collection)
    elif not hasattr(collection, "divisions"):
        raise TypeError(f"expected a Dask array or dataframe, not {type(collection).__name__}")
    # Unfused, X and y share the tasks that they come from, and so the order of their rows.
    blocks = collection.to_delayed(optimize_graph=False)
    return blocks.ravel().tolist() if isinstance(blocks, np.ndarray) else list(blocks)


def whole_rows(array: Any) -> Any:
    """A Dask array that is cut along its first axis alone."""
    cut = {axis: -1 for axis, count in enumerate(array.numblocks) if axis and count > 1}
    return array.rechunk(cut) if cut else array


def partitions_of(rows: Rows, client: Any) -> list[Any]:
    """A delayed `Rows` for each partition of X."""
    dask = require("dask", extra="dask")
    if rows.y is None:
        raise ValueError("A forest requires y to be passed, but the target y is None")
    table = blocks_of(rows.X)
    lengths: tuple[int, ...] = ()
    columns = [table]
    for name, part in zip(Rows._fields[1:], rows[1:], strict=True):
        if part is None or _cut_alike(rows.X, part):
            columns.append([None] * len(table) if part is None else blocks_of(part))
        else:
            lengths = lengths or _lengths(rows.X, client)
            columns.append(_cut(part, name, lengths, client))
    return [dask.delayed(_partition)(*parts) for parts in zip(*columns, strict=True)]


def _cut_alike(X: Any, other: Any) -> bool:
    """Whether two collections have the same partitions, as far as can be told without reading."""
    if not hasattr(other, "npartitions"):
        return False
    first, second = _known_lengths(X), _known_lengths(other)
    return first == second if first and second else len(blocks_of(X)) == len(blocks_of(other))


def _known_lengths(collection: Any) -> tuple[int, ...]:
    lengths = getattr(collection, "chunks", [()])[0]
    return () if np.isnan(lengths).any() else tuple(lengths)


def _lengths(collection: Any, client: Any) -> tuple[int, ...]:
    count = require("dask", extra="dask").delayed(_length)
    return _known_lengths(collection) or tuple(
        client.gather(client.compute([count(block) for block in blocks_of(collection)]))
    )


def _length(block: Any) -> int:
    return int(block.shape[0])


def _cut(part: Any, name: str, lengths: tuple[int, ...], client: Any) -> list[Any]:
    """Any array, frame or Dask collection in blocks of these lengths."""
    dask = require("dask", extra="dask")
    if dask.is_dask_collection(part):
        blocks, sizes = blocks_of(part), _lengths(part, client)
    else:
        part = part if hasattr(part, "iloc") else as_array(part, name)
        blocks, sizes = [part], (len(part),)
    if sum(sizes) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows and {name} has {sum(sizes)}")
    take = dask.delayed(_between) if dask.is_dask_collection(blocks[0]) else _between
    edges, ends = np.cumsum([0, *sizes]), np.cumsum(lengths)
    result = []
    for start, end in zip(ends - lengths, ends, strict=True):
        first = min(int(edges.searchsorted(start, "right")), len(blocks)) - 1
        last = max(int(edges.searchsorted(end)), first + 1)
        result.append(take(blocks[first:last], start - edges[first], end - edges[first]))
    return result


def _between(blocks: list[Any], start: int, end: int) -> Any:
    joined = _joined(tuple(blocks)) if len(blocks) > 1 else blocks[0]
    return getattr(joined, "iloc", joined)[start:end]


def _partition(*parts: Any) -> Rows:
    rows = Rows(*parts)
    for name, part in zip(Rows._fields, parts, strict=True):
        if part is not None and _length(part) != _length(rows.X):
            raise ValueError(
                f"a partition of X has {_length(rows.X)} rows where that of {name} has "
                f"{_length(part)}; give them the same partitions"
            )
    return rows._replace(X=parts[0].tocsr()) if scipy.sparse.issparse(rows.X) else rows
