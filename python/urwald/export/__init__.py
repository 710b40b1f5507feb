"""A fitted forest in other formats: the same predictions on the other side, or a refusal."""

from urwald.export._inputs import onnx_inputs, treelite_input
from urwald.export._onnx import to_onnx
from urwald.export._text import to_text
from urwald.export._treelite import to_treelite

__all__ = ["onnx_inputs", "to_onnx", "to_text", "to_treelite", "treelite_input"]
