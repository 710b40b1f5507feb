"""The operations on single numbers that tracing records, and their form as a program."""

import math
import struct
from collections.abc import Iterable
from functools import partial
from itertools import accumulate, repeat
from typing import Any

import numpy as np

from urwald import _core
from urwald._cells import Array

_CODES = {name: code for code, name in enumerate(_core.criteria.OPERATIONS)}
_MOST = _core.criteria.MAX_PROGRAM_SIZE
_SOURCES = frozenset(("constant", "parent", "left", "right"))


class TooLargeError(ValueError):
    """A formula has more operations than a program may."""

    def __init__(self) -> None:
        super().__init__(
            "too many operations in a traced criterion: the limit is "
            f"{_MOST}; simplify it, or run it with callback=True"
        )


def _check_size(count: int) -> None:
    if count > _MOST:
        raise TooLargeError


class Graph:
    """Numbers the operations, each distinct one once. An operand is an earlier one's number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._one = self.constant(1.0)

    def add(self, operation: str, *words: int) -> int:
        """The number of an operation on these operands, or of the reading of this channel."""
        if operation == "multiply" and self._one in words:
            return words[words[0] == self._one]
        number = self._numbers.setdefault((operation, *words), len(self._numbers))
        _check_size(number)
        return number

    def constant(self, value: float) -> int:
        """The number of a constant."""
        return self.add("constant", *struct.unpack("=II", struct.pack("=d", value)))

    def add_all(self, operation: str, *operands: Array) -> Array:
        """`add` for each element of the broadcast operands."""
        shape = np.broadcast(*operands).shape
        _check_size(math.prod(shape))
        words = np.empty((len(operands), *shape), dtype=np.int64)
        for k, operand in enumerate(operands):
            words[k] = operand
        lists = words.reshape(len(operands), -1).tolist()
        if operation == "multiply" and any(self._one in each for each in lists):
            numbers = list(map(self.add, repeat(operation), *lists))
        else:
            known = self._numbers
            numbers = [
                known.setdefault(node, len(known)) for node in zip(repeat(operation), *lists)
            ]
            _check_size(len(known) - 1)
        return np.array(numbers, dtype=np.int64).reshape(shape)

    def accumulate(self, operation: str, terms: Array) -> Array:
        """The running results of an operation along the first axis."""
        step = partial(self.add, operation)
        series = terms.reshape(len(terms), math.prod(terms.shape[1:])).T.tolist()
        results = np.array([list(accumulate(each, step)) for each in series], dtype=np.int64)
        return results.T.reshape(terms.shape)

    def constants(self, values: Array) -> Array:
        """`constant` for each element."""
        if values.ndim == 0:
            return np.array(self.constant(float(values)))
        distinct, places = np.unique(values.astype(np.float64), return_inverse=True)
        _check_size(distinct.size)
        numbers = np.array([self.constant(value) for value in distinct.tolist()], dtype=np.int64)
        return np.asarray(numbers[places]).reshape(values.shape)

    def program(self, outputs: Iterable[int]) -> bytes:
        """What the outputs need, depth first, so that few values are in use at a time."""
        nodes = list(self._numbers)
        places: dict[int, int] = {}
        code: list[int] = []
        for output in outputs:
            pending = [output]  # With ~number for an operation whose operands come before it.
            while pending:
                if (number := pending.pop()) in places:
                    continue
                operation, *words = nodes[max(number, ~number)]
                if number < 0:
                    number, words = ~number, [places[operand] for operand in words]
                elif operation not in _SOURCES:
                    pending += ~number, *reversed(words)
                    continue
                places[number] = len(code) // 4
                code += (_CODES[operation], *words, 0, 0)[:4]
            code += _CODES["output"], places[output], 0, 0
        return np.array(code, dtype=np.uint32).tobytes()
