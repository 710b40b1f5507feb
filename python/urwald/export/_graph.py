"""An ONNX graph, written one operator at a time."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from urwald._extras import require

ML = "ai.onnx.ml"


class Graph:
    """Collects operators. No value gets one of the names in `taken`, which are the user's."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.onnx = require("onnx", extra="onnx")
        self.taken = set(taken)
        self.proto = self.onnx.GraphProto(name="urwald")
        self._numbers = itertools.count()

    def inner(self) -> "Graph":
        """A graph for the body of a loop, whose names differ from those of this one."""
        body = Graph()
        body.taken, body._numbers = self.taken, self._numbers
        return body

    def name(self, wanted: str = "") -> str:
        """A name that is not in use yet."""
        name = wanted or f"v{next(self._numbers)}"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def type_of(self, dtype: Any) -> int:
        """ONNX's number for a NumPy dtype."""
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _declare(self, name: str, dtype: Any, shape: list[Any]) -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self.type_of(dtype), shape)

    def input(self, name: str, dtype: Any, shape: list[Any]) -> str:
        """Declare the next input."""
        self.proto.input.append(self._declare(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: list[Any]) -> None:
        """Make `value` the next output."""
        name = self.name(name)
        self.proto.node.add(op_type="Identity", input=[value], output=[name])
        self.proto.output.append(self._declare(name, dtype, shape))

    def constant(self, value: Any) -> str:
        """Store an array in the graph."""
        name = self.name()
        self.proto.initializer.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def __call__(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Apply an operator to names and constants, and return the name of its result."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = self.name()
        node = self.proto.node.add(op_type=operator, input=names, output=[result], domain=domain)
        for key, value in attributes.items():
            if isinstance(value, np.ndarray) and value.dtype == np.int64:
                # make_attribute would inspect the type of each of millions of entries.
                ints = self.onnx.AttributeProto.INTS
                node.attribute.add(name=key, type=ints, ints=value.tolist())
                continue
            if isinstance(value, np.ndarray):
                value = self.onnx.numpy_helper.from_array(value)
            node.attribute.append(self.onnx.helper.make_attribute(key, value))
        return result
