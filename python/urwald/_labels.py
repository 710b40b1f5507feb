"""Class labels of any type, as indices for the core and as text for the model."""

import datetime as dt
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np

from urwald._cells import Array, checked_texts
from urwald._core.model import MAX_CLASSES, Output, check_limit
from urwald._targets import distinct_values, refuse_first

_PARSERS: dict[str, Callable[[str], object]] = {
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "Decimal": Decimal,
}


def learn_labels(y: Array) -> tuple[list[Array], Array]:
    """The classes of each output, and the rows' indices into them."""
    labels = np.empty(y.shape, dtype=np.int32)
    classes, total = [], 0
    for k in range(y.shape[1]):
        distinct, labels[:, k] = distinct_values(y[:, k], "y")
        if distinct.dtype.kind == "f":
            refuse_fractions(distinct)
        classes.append(distinct)
        check_limit(total := total + len(distinct), MAX_CLASSES, "classes in y")
    return classes, labels


def refuse_fractions(labels: Array) -> None:
    """Floats with a fraction are a target for regression."""
    if (fractions := labels[labels % 1 != 0]).size:
        raise ValueError(
            f"Unknown label type: continuous. y has values such as {fractions[0]}; use a "
            "regressor, or pass the labels as integers or strings."
        )


def known_labels(y: Array, classes: Sequence[Array]) -> Array:
    """The rows' indices into the classes of an earlier fit."""
    labels = np.empty(y.shape, dtype=np.int32)
    for k, known in enumerate(classes):
        distinct, codes = distinct_values(y[:, k], "y")
        # A model from C++ has its classes as text.
        index = {str(label): i for i, label in enumerate(known)}
        index |= {label: i for i, label in enumerate(known.tolist())}
        pairs = zip(distinct.tolist(), map(str, distinct), strict=True)
        labels[:, k] = np.array([index.get(v, index.get(text, -1)) for v, text in pairs])[codes]
    refuse_first(labels < 0, y, "y", "that is not among the classes of the fitted forest")
    return labels


def survives_as_text(classes: Array) -> bool:
    """Whether `classes_of` can restore these labels."""
    types = set(map(type, classes)) if classes.dtype.kind == "O" else {str}
    return types <= {str, np.str_} or types in ({dt.date}, {dt.datetime}, {Decimal})


def output_of(classes: Array) -> Output:
    """Classes as the model stores them: as text, with the name of their dtype."""
    kind = classes.dtype.kind
    if kind == "S":
        return Output([label.decode("latin-1") for label in classes.tolist()], "bytes")
    type_name = "str" if kind == "U" else classes.dtype.name
    if kind == "O" and survives_as_text(classes) and not isinstance(classes[0], str):
        type_name = type(classes[0]).__name__
    labels = classes.astype(np.int64) if kind == "m" else classes
    return Output(checked_texts([str(label) for label in labels]), type_name)


def classes_of(output: Output) -> Array:
    """The inverse of `output_of`, except that other objects come back as their text."""
    texts = output.classes
    if output.type == "bool":
        return np.array([text == "True" for text in texts])
    if output.type in _PARSERS:
        return np.array([_PARSERS[output.type](text) for text in texts], dtype=object)
    if output.type == "bytes":
        return np.array([text.encode("latin-1") for text in texts])
    if output.type.startswith(("int", "uint", "timedelta64")):
        return np.array([int(text) for text in texts], dtype=output.type)
    if output.type.startswith(("float", "datetime64")):
        return np.array(texts, dtype=output.type)
    return np.array(texts, dtype=str if output.type == "str" else object)
