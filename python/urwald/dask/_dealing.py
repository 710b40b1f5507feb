"""Which rows of a partition each shard gets."""

import hashlib

import numpy as np

from urwald._cells import Array, key_of
from urwald._codecs import _text_of
from urwald._frames import as_array
from urwald._labels import learn_labels
from urwald._targets import distinct_values, target_matrix
from urwald.dask._partitions import Rows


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
        random = np.random.default_rng([seed, rows_before])
        order, first = random.permutation(count), rows_before
        if by_class and count:
            labels = learn_labels(target_matrix(part.y, count)[0])[1]
            order = order[np.argsort(labels[order, 0], kind="stable")]
            if count >= shards:  # Or equal partitions would all give a rare class to one shard.
                first = int(random.integers(shards))
        shard = np.empty(count, dtype=np.int64)
        shard[order] = (first + np.arange(count)) % shards
    by_shard = np.argsort(shard, kind="stable")
    ends = np.bincount(shard, minlength=shards).cumsum()
    return [part.take(index) for index in np.split(by_shard, ends)[:wanted]]


def _hash(group: object, seed: int) -> int:
    """The same in every process, and for 1 and 1.0, which Python's own hash is not for text."""
    text = f"{seed} {_text_of(key_of(group))}".encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")
