"""The operations on single numbers that tracing records, and their form as a program."""

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from urwald import _core
from urwald._cells import Array

_CODES = {name: code for code, name in enumerate(_core.criteria.OPERATIONS)}
_SOURCES = ("constant", "parent", "left", "right")


class TooLargeError(ValueError):
    """A formula has more operations than a program may."""

    def __init__(self) -> None:
        super().__init__(
            "too many operations in a traced criterion: the limit is "
            f"{_core.criteria.MAX_PROGRAM_SIZE}; simplify it, or run it with callback=True"
        )


class Graph:
    """Numbers the operations, each distinct one once. An operand is an earlier one's number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._nodes: list[tuple[Any, ...]] = []
        self._one = self.constant(1.0)

    def add(self, operation: str, *words: int) -> int:
        """The number of an operation on these operands, or of the reading of this channel."""
        if operation == "multiply" and self._one in words:
            return words[words[0] == self._one]
        node = (operation, *words)
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
            if number > _core.criteria.MAX_PROGRAM_SIZE:
                raise TooLargeError
        return number

    def constant(self, value: float) -> int:
        """The number of a constant."""
        return self.add("constant", *struct.unpack("=II", struct.pack("=d", value)))

    def add_all(self, operation: str, *operands: Array) -> Array:
        """`add` for each element of the broadcast operands."""
        operands = np.broadcast_arrays(*operands)
        if operands[0].size > _core.criteria.MAX_PROGRAM_SIZE:
            raise TooLargeError
        each = zip(*(operand.ravel().tolist() for operand in operands), strict=True)
        numbers = [self.add(operation, *words) for words in each]
        return np.array(numbers, dtype=np.int64).reshape(operands[0].shape)

    def constants(self, values: Array) -> Array:
        """`constant` for each element."""
        distinct, places = np.unique(values.astype(np.float64), return_inverse=True)
        if distinct.size > _core.criteria.MAX_PROGRAM_SIZE:
            raise TooLargeError
        numbers = np.array([self.constant(value) for value in distinct.tolist()], dtype=np.int64)
        return np.asarray(numbers[places]).reshape(values.shape)

    def program(self, outputs: Iterable[int]) -> bytes:
        """What the outputs need, depth first, so that few values are in use at a time."""
        places: dict[int, int] = {}
        code: list[tuple[int, ...]] = []
        for output in outputs:
            pending = [output]
            while pending:
                operation, *words = self._nodes[pending[-1]]
                operands = [] if operation in _SOURCES else words
                if unplaced := [operand for operand in operands if operand not in places]:
                    pending.append(unplaced[0])
                elif (number := pending.pop()) not in places:
                    places[number] = len(code)
                    words = [places[operand] for operand in operands] or words
                    code.append((_CODES[operation], *words, 0, 0)[:4])
            code.append((_CODES["output"], places[output], 0, 0))
        return np.array(code, dtype=np.uint32).tobytes()
