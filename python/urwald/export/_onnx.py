"""A forest as an ONNX model."""

from typing import Any

import numpy as np

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Aggregation, Forest, Task, TieBreak
from urwald.export._graph import ML, Graph
from urwald.export._inputs import has_text, input_names, level_numbers, matrix_dtype
from urwald.export._onnx_trees import Trees
from urwald.export._source import Average, forest_of

_ROWS = "rows"
_OPSETS = {"": 21, ML: 5}


def to_onnx(forest: BaseForest) -> Any:
    """Export a fitted forest to ONNX, with its thresholds and leaves in double precision.

    A forest fitted on a numeric array takes one matrix ``X`` of that dtype, and one fitted on a
    frame without text takes it as float64. Otherwise each column is an input of shape (rows, 1)
    under its own name, as strings or float64. `onnx_inputs` puts any table into that form.

    The first output is `predict`. A classifier's further outputs are `predict_proba`.

    Parameters
    ----------
    forest : estimator
        A fitted forest or tree.

    Returns
    -------
    onnx.ModelProto
        A model for version 21 of the default operators and version 5 of ``ai.onnx.ml``.

    Raises
    ------
    ValueError
        If ONNX cannot express the forest: a median, trimmed or Python aggregation,
        ``tie_break="random"``, or more than 2 GiB.
    """
    core = forest_of(forest)
    average = Average(core, "ONNX")
    classifies = core.schema.task is Task.classification
    if classifies and core.tie_break is TieBreak.random:
        raise ValueError(
            "tie_break='random' cannot be exported to ONNX; choose another with set_params"
        )
    graph = Graph()
    by_posterior = (
        classifies
        and core.tie_break is TieBreak.posterior
        and core.aggregation is not Aggregation.mean
    )
    trees = Trees(core, average, keep_posteriors=by_posterior)
    matrix, levels = _read_inputs(graph, core, trees.features_with_levels)
    # Between classes that tie, the last bit of a sum decides.
    sums = trees.sums(graph, matrix, levels, in_order=classifies)
    if classifies:
        _classify(graph, core, average, forest._model().classes, sums, by_posterior)
    else:
        means = graph("Div", sums, average.divisor)
        shape = [_ROWS, core.width] if core.width > 1 else [_ROWS]
        means = means if core.width > 1 else graph("Squeeze", means, [1])
        graph.output("prediction", means, np.float64, shape)
    opsets = [graph.onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    return graph.onnx.helper.make_model_gen_version(
        graph.proto, opset_imports=opsets, producer_name="urwald"
    )


def _read_inputs(graph: Graph, forest: Forest, coded: list[int]) -> tuple[str, dict[int, str]]:
    """All columns as a matrix of doubles, and the level indices of the `coded` ones."""
    features = forest.schema.features
    double = graph.type_of(np.float64)
    if (dtype := matrix_dtype(forest)) is not None:
        given = graph.input(graph.name("X"), dtype, [_ROWS, len(features)])
        matrix = graph("Cast", given, to=double)
        columns = {j: graph("Gather", matrix, [j], axis=1) for j in coded}
    else:
        names = input_names(features)
        graph.taken.update(names)
        columns = dict(enumerate(names))
        for name, feature in zip(names, features, strict=True):
            graph.input(name, object if has_text(feature) else np.float64, [_ROWS, 1])
        # No split reads a text column's own place, so zeros hold it.
        zeros = graph("ConstantOfShape", graph("Shape", names[0]), value=np.zeros(1))
        numbers = [zeros if has_text(features[j]) else name for j, name in columns.items()]
        matrix = graph("Concat", *numbers, axis=1)

    levels = {}
    for j in coded:
        feature = features[j]
        keys: dict[str, Any] = (
            {"keys_strings": feature.levels}
            if has_text(feature)
            else {"keys_tensor": level_numbers(feature, j)}
        )
        indices = np.arange(len(feature.levels))
        column = graph("Squeeze", columns[j], [1])
        levels[j] = graph("LabelEncoder", column, domain=ML, values_int64s=indices, **keys)
    return matrix, levels


def _classify(
    graph: Graph,
    forest: Forest,
    average: Average,
    classes: list[Array],
    sums: str,
    by_posterior: bool,
) -> None:
    """Declare the labels, and then each output's probabilities."""
    shares, chosen, first = [], [], 0
    for output, span in zip(forest.schema.outputs, average.outputs, strict=True):
        scores = graph("Div", graph("Slice", sums, [span.start], [span.stop], [1]), average.divisor)
        shares.append(scores)
        rank: Any = None
        if by_posterior:
            rank = graph(
                "Slice", sums, [forest.width + span.start], [forest.width + span.stop], [1]
            )
        elif forest.tie_break is TieBreak.prior and output.prior:
            rank = output.prior
        if rank is not None:
            tied = graph("Equal", scores, graph("ReduceMax", scores, [1]))
            scores = graph("Where", tied, rank, -np.inf)
        chosen.append(graph("Add", graph("ArgMax", scores, axis=1), first))
        first += len(output.classes)

    labels = _label_tensor(np.concatenate(classes))
    several = len(classes) > 1
    index = graph("Concat", *chosen, axis=1) if several else graph("Squeeze", chosen[0], [1])
    shape = [_ROWS, len(classes)] if several else [_ROWS]
    graph.output("label", graph("Gather", labels, index), labels.dtype, shape)
    for k, (share, names) in enumerate(zip(shares, classes, strict=True)):
        name = f"probabilities_{k}" if several else "probabilities"
        graph.output(name, share, np.float64, [_ROWS, len(names)])


def _label_tensor(labels: Array) -> Array:
    """Numbers and booleans as they are; ONNX has only text for all other labels."""
    if labels.dtype.kind in "biuf":
        return labels
    texts = [text.decode("latin-1") if isinstance(text, bytes) else str(text) for text in labels]
    return np.array(texts, dtype=object)
