"""A forest as a treelite model."""

from typing import Any

import numpy as np

from urwald._base import BaseForest
from urwald._cells import Array
from urwald._core.model import Task
from urwald._extras import require
from urwald._nodes import Nodes, read_nodes
from urwald.export._inputs import treelite_categories
from urwald.export._source import Average, forest_of, level_tests


def to_treelite(forest: BaseForest) -> Any:
    """Export a fitted forest to treelite, with its thresholds and leaves in double precision.

    The model takes a dense matrix with NaN for missing values. A level is its own number if the
    forest was fitted on a numeric array, and otherwise its index among the column's levels;
    `treelite_input` puts any table into that form. The result has the shape (rows, outputs,
    classes), and holds `predict_proba`, or `predict` in regression.

    Parameters
    ----------
    forest : estimator
        A fitted forest or tree.

    Returns
    -------
    treelite.Model
        Its ``attributes`` hold the names and levels of the columns, and the classes.

    Raises
    ------
    ValueError
        If treelite cannot express the forest: a median, trimmed or Python aggregation, or levels
        of a numeric array that are negative or not whole.
    """
    core = forest_of(forest)
    average = Average(core, "treelite")
    categories = treelite_categories(core)
    library = require("treelite.model_builder", extra="treelite")
    features, outputs = core.schema.features, core.schema.outputs
    classifies = core.schema.task is Task.classification
    counts = [len(output.classes) for output in outputs] if classifies else [1] * core.width
    shape = len(counts), max(counts)
    # Every output has room for the most classes of any; these are the places that are in use.
    places = np.flatnonzero(np.arange(shape[1]) < np.array(counts)[:, None])
    target_id, class_id = (-1 if size > 1 else 0 for size in shape)

    builder = library.ModelBuilder(
        threshold_type="float64",
        leaf_output_type="float64",
        metadata=library.Metadata(
            num_feature=len(features),
            task_type="kMultiClf" if shape[1] > 1 else "kRegressor",
            average_tree_output=not average.weighted,
            num_target=shape[0],
            num_class=counts,
            leaf_vector_shape=shape,
        ),
        tree_annotation=library.TreeAnnotation(
            core.n_trees, [target_id] * core.n_trees, [class_id] * core.n_trees
        ),
        postprocessor=library.PostProcessorFunc(
            "identity_multiclass" if shape[1] > 1 else "identity"
        ),
        base_scores=[0.0] * (shape[0] * shape[1]),
        attributes={
            "features": [{"name": feature.name, "levels": feature.levels} for feature in features],
            "classes": [output.classes for output in outputs],
        },
    )
    for index in range(core.n_trees):
        nodes = read_nodes(core, index)
        answers = np.zeros((len(nodes.left), shape[0] * shape[1]))
        answers[:, places] = average.answers(nodes.values, index)
        answers /= average.divisor if average.weighted else 1
        tests = level_tests(nodes, features)
        tests = {node: categories[nodes.feature[node]][levels] for node, levels in tests.items()}
        _add_tree(builder, nodes, answers if answers.shape[1] > 1 else answers[:, 0], tests)
    return builder.commit()


def _add_tree(builder: Any, nodes: Nodes, answers: Array, tests: dict[int, Array]) -> None:
    fields = nodes.left, nodes.right, nodes.feature, nodes.threshold, nodes.missing_left
    rows = zip(*(field.tolist() for field in fields), nodes.weight.tolist(), strict=True)
    builder.start_tree()
    for node, (left, right, feature, threshold, missing_left, weight) in enumerate(rows):
        builder.start_node(node)
        ways = {"default_left": missing_left, "left_child_key": left, "right_child_key": right}
        if left < 0:
            builder.leaf(answers[node].tolist())
        elif node in tests:
            listed = tests[node].tolist()
            builder.categorical_test(
                feature, category_list=listed, category_list_right_child=missing_left, **ways
            )
        else:
            builder.numerical_test(feature, threshold, opname="<=", **ways)
        builder.sum_hess(weight)
        builder.end_node()
    builder.end_tree()
