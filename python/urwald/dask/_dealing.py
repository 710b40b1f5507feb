"""How many shards a partitioned table needs, and which rows each of them gets."""

import hashlib
import math

import numpy as np

from urwald._cells import Array, key_of
from urwald._codecs import _text_of
from urwald._frames import as_array
from urwald._labels import learn_labels
from urwald._targets import distinct_values, target_matrix
from urwald.dask._partitions import Rows
from urwald.dask._survey import Survey

# Dask lets stored data fill 70% of a worker's memory, and ends the worker at 95%.
_SHARE_OF_MEMORY = 0.2
# Bytes beside the shard's own: ranks and distinct values; targets and bags; nodes and their copy.
_PER_CELL, _PER_ROW, _PER_ROW_AND_TREE = 12, 100, 30


def fewest_shards(surveys: list[Survey], trees: int, memory_limit: float) -> int:
    """The least count, from 2, at which a shard's fit leaves a worker within its limit."""
    rows = sum(found.rows for found in surveys)
    table = sum(found.size + _PER_CELL * found.cells for found in surveys) + _PER_ROW * rows
    # With s shards a fit takes table / s + forest / s**2, which is solved for s.
    forest = _PER_ROW_AND_TREE * rows * trees
    room = _SHARE_OF_MEMORY * memory_limit
    half = table / room / 2
    return max(2, math.ceil(half + math.sqrt(half**2 + forest / room)))


def deal(
    part: Rows, rows_before: int, shards: int, wanted: int, seed: int, by_class: bool
) -> list[Rows]:
    """A partition's rows for the first `wanted` shards, whatever the order that they came in.

    Rows are shuffled and dealt in turn like cards, one class after another, so that every shard
    has its share of a rare class. The rows of a group stay together instead.
    """
    count = part.X.shape[0]
    if part.groups is not None:
        names, index = distinct_values(as_array(part.groups, "groups").ravel(), "groups")
        shard: Array = np.array([_hash(name, seed) % shards for name in names], np.int64)[index]
    else:
        order = np.random.default_rng([seed, rows_before]).permutation(count)
        if by_class and count:
            labels = learn_labels(target_matrix(part.y, count)[0])[1]
            order = order[np.argsort(labels[order, 0], kind="stable")]
        shard = np.empty(count, dtype=np.int64)
        shard[order] = (rows_before + np.arange(count)) % shards
    by_shard = np.argsort(shard, kind="stable")
    ends = np.bincount(shard, minlength=shards).cumsum()
    return [part.take(index) for index in np.split(by_shard, ends)[:wanted]]


def _hash(group: object, seed: int) -> int:
    """The same in every process, and for 1 and 1.0, which Python's own hash is not for text."""
    text = f"{seed} {_text_of(key_of(group))}".encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")
