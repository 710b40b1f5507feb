"""Class labels of any type, in any container."""

import datetime as dt
import enum
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from small_table import LABELS, X

import urwald
from urwald import DecisionTreeClassifier


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1.0, 2.0], dtype=np.float32),
        np.array([2**64 - 2, 2**64 - 1], dtype=np.uint64),
        np.array(["", 'ü "\n']),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
        np.array([1, 2], dtype="timedelta64[s]"),
        np.array(["1", "b"], dtype=object),
        np.array(["1", 1], dtype=object),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        np.array([Decimal("0.1"), Decimal("2")]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_of_any_type_come_back_as_they_were(classes, tmp_path):
    y = classes[np.minimum(LABELS, 1)]
    tree = DecisionTreeClassifier().fit(X, y)
    tree.save(tmp_path / "model")
    for model in (tree, pickle.loads(pickle.dumps(tree)), urwald.load(tmp_path / "model")):
        assert_array_equal(model.classes_, classes, strict=True)
        assert_array_equal(model.predict(X), y)
        assert model.score(X[:2], classes[[min(LABELS[0], 1), LABELS[1] == 0]], [3, 1]) == 0.75


class Grade(enum.Enum):
    LOW, MID, HIGH = range(3)


@pytest.mark.parametrize(
    "container",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pl.Series(y, dtype=pl.Categorical),
        lambda y: [Grade[v] for v in y],
    ],
)
def test_labels_in_any_container(container):
    y = container(np.array(["LOW", "MID", "HIGH"])[LABELS].tolist())
    tree = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    assert list(tree.predict(X)) == list(y)
