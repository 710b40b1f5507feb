"""The description of each parameter and attribute, written once for all estimators."""

import inspect
import textwrap
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_PARAMETERS = {
    "n_estimators": """int or "auto"
        The number of trees. "auto" adds trees until the out-of-bag loss has settled.""",
    "criterion": """str, callable or Criterion
        What makes a split good: a name from `available_criteria`, or code of your own.""",
    "splitter": """{"best", "random", "blind"}
        "best" tries every threshold of each drawn feature, and "random" one. "blind" draws one
        feature and one threshold without looking at `y`: a non-adaptive forest.""",
    "max_features": """{"sqrt", "third", "log2"}, int, float or None
        How many features each node draws: a function of their number (rounded down, at least 1),
        a count, a share, or None for all. Features that are constant in the node do not count.""",
    "max_features_per_tree": """{"sqrt", "third", "log2"}, int, float or None
        Ho's random subspace: each tree sees only this many columns, drawn for that tree.""",
    "max_depth": """int or None
        The most splits between the root and a leaf.""",
    "min_samples_split": """int or float
        The fewest rows in a node that is split, as a count or a share. A row counts once,
        however often it was drawn.""",
    "min_samples_leaf": """int or float
        The fewest rows in a leaf, counted in the same way.""",
    "min_weight_fraction_leaf": """float
        The least share of the tree's weight in a leaf.""",
    "max_leaf_nodes": """int or None
        The most leaves of a tree, which then makes its best splits first.""",
    "min_impurity_decrease": """float
        The least decrease in impurity, times the node's share of the weight, worth a split.""",
    "ccp_alpha": """float
        The price of a leaf in minimal cost-complexity pruning.""",
    "monotonic_cst": """array-like or dict of {-1, 0, 1}, or None
        By column, or by column name: whether the prediction (of two classes, the second's
        probability) may only fall, is free, or may only rise with that column.""",
    "bootstrap": """bool
        Whether each tree draws its rows with replacement. If not, it gets all the rows, or
        `max_samples` distinct ones.""",
    "max_samples": """int, float or None
        The draws for each tree, as a count or a share of the rows.""",
    "sampling": """{"uniform", "stratified", "balanced"}
        For classes, "stratified" gives each its share of the draws, and "balanced" gives each as
        many draws as the smallest has rows.""",
    "class_weight": """dict, list of dicts, "balanced", "balanced_subsample" or None
        Multiplies each row's weight: by label (a dict for each output), or so that all classes
        weigh the same in the table or in each tree's bag.""",
    "categorical_features": """"from_dtype", list of names, list of indices, mask or None
        The columns that are split on subsets of their values. Text always is, but for ISO dates;
        "from_dtype" adds the columns of a categorical dtype.""",
    "aggregation": """str or callable
        How the trees' answers are combined: "mean", "vote" (classes), "median" or "trimmed_mean"
        (regression), "oob_weighted", or code of your own. `set_params` needs no refit.""",
    "tie_break": """{"first", "prior", "posterior", "random"}
        Which of several classes with the same score is predicted.""",
    "oob_score": """bool, str or callable
        Whether to predict each row by the trees that did not draw it. A scorer's name or a
        `metric(y_true, y_pred)` replaces accuracy or R² in `oob_score_`. If the labels are not
        numbers, a named scorer for two classes takes the second as the positive one.""",
    "warm_start": """bool
        Whether `fit` keeps the trees it has and adds to them. On the same data the result equals
        one longer fit. The columns, their kinds and levels, and the classes stay those of the
        first fit; a `categorical_features` that would change a column's kind is refused.""",
    "n_jobs": """int or None
        The number of threads; None or -1 for as many as OpenMP allows. It changes no result.""",
    "random_state": """int, RandomState, Generator or None
        The seed. None draws one from NumPy's global state.""",
    "verbose": """int
        1 shows a progress bar.""",
}

_ATTRIBUTES = {
    "classes_": "ndarray, or a list of them for several outputs\n    The sorted labels.",
    "n_classes_": "int, or a list of them for several outputs\n    The number of classes.",
    "n_features_in_": "int\n    The number of columns at fit.",
    "feature_names_in_": "ndarray\n    Their names, if they had any.",
    "n_outputs_": "int\n    The number of columns of `y`.",
    "feature_importances_": "ndarray\n    Each column's share of the decrease in impurity.",
    "n_estimators_": "int\n    The number of trees.",
    "estimator_": "estimator\n    An unfitted tree with the parameters of the forest's trees.",
    "estimators_": "list\n    A view of each tree, as a fitted single-tree estimator.",
    "estimators_samples_": "list of ndarray\n    The rows that each tree drew, with repeats.",
    "oob_score_": "float\n    The out-of-bag score. Like all `oob_*`, it needs `oob_score`.",
    "oob_error_": "float\n    The out-of-bag misclassification rate or mean squared error.",
    "oob_curve_": "ndarray\n    The same after 1, 2, ... trees.",
    "oob_prediction_": "ndarray\n    Each row's out-of-bag answer; NaN if no tree left it out.",
    "oob_decision_function_": "ndarray\n    Each row's out-of-bag class probabilities.",
    "max_features_": "int\n    The number of features that `max_features` stands for.",
    "tree_": "TreeArrays\n    The nodes as read-only arrays, under scikit-learn's names.",
}


def documented(cls: _Class) -> _Class:
    """Add the Parameters and Attributes sections to an estimator's docstring."""
    lines = ["Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        kind, text = _PARAMETERS[name].split("\n", 1)
        default = repr(parameter.default).replace("'", '"')
        lines += [f"{name} : {kind}, default={default}"]
        lines += [textwrap.indent(textwrap.dedent(text), "    ")]
    lines += ["", "Attributes", "----------"]
    other_task = "oob_prediction_" if hasattr(cls, "classes_") else "oob_decision_function_"
    for name, text in _ATTRIBUTES.items():
        if hasattr(cls, name) and name != other_task:
            lines.append(f"{name} : {text}")
    summary, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition("\n\nExamples\n")
    cls.__doc__ = summary + "\n\n" + "\n".join(lines) + heading + examples
    return cls
