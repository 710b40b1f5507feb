"""Columns of ids and codes keep their levels apart, and amounts do not pass for them."""

import datetime as dt
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import urwald

IDS = [None if i % 6 == 0 else 2**60 + i % 6 for i in range(60)]
ID_TABLES = {
    "pandas": lambda ids: pd.DataFrame({"k": pd.array(ids, dtype="Int64")}),
    "pandas on arrow": lambda ids: pd.DataFrame({"k": pd.array(ids, dtype="uint64[pyarrow]")}),
    "polars": lambda ids: pl.DataFrame({"k": ids}),
    "128 bits": lambda ids: pl.DataFrame({"k": pl.Series(ids, dtype=pl.Int128)}),
    "pyarrow": lambda ids: pa.table({"k": ids}),
    "masked": lambda ids: np.ma.masked_equal([[k or 0] for k in ids], 0),
    "list": lambda ids: [[k or np.nan] for k in ids],
    "uuid": lambda ids: pa.table({"k": [k and uuid.UUID(int=k) for k in ids]}),
    "uuid in pandas": lambda ids: ID_TABLES["uuid"](ids).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("kind", ID_TABLES)
def test_long_ids_stay_apart_beside_a_gap(kind):
    make, y = ID_TABLES[kind], np.arange(60) % 6
    tree = urwald.DecisionTreeClassifier(categorical_features=[0]).fit(make(IDS), y)
    for rows in (slice(60), slice(6), slice(1, 6)):
        assert np.array_equal(tree.predict(make(IDS[rows])), y[rows])
    if not kind.startswith("uuid"):
        as_numbers = urwald.DecisionTreeClassifier().fit(make(IDS), y > 0)
        assert np.array_equal(as_numbers.predict(make(IDS)), y > 0)


@pytest.mark.filterwarnings("error")
def test_amounts_left_as_text_are_pointed_out_and_codes_are_not():
    forest, y = urwald.DecisionTreeRegressor, np.arange(200)
    amounts = pd.DataFrame({"n": [str(7 * i) for i in range(200)]})
    with pytest.warns(UserWarning, match="'n' holds whole numbers as text"):
        forest().fit(amounts, y)
    forest(categorical_features=["n"]).fit(amounts, y)
    for code in ("{:05}", "1{:04}", "10.0.{}.1"):
        forest().fit(pd.DataFrame({"n": map(code.format, range(200))}), y)
    with pytest.raises(ValueError, match="numbers as text"):
        forest().fit(pd.DataFrame({"n": map("1.000.{:03}.000".format, range(200))}), y)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    ("dtype", "value"), [("Int64", 2**63 - 1), ("UInt64", 3 * 2**62), ("UInt64", 2**64 - 1)]
)
def test_a_fill_among_the_largest_integers_stays_in_their_type(convert, dtype, value):
    X = convert(pd.DataFrame({"k": pd.array([None] + [value] * 9, dtype=dtype), "x": range(10)}))
    filled = np.asarray(urwald.ForestImputer(n_estimators=2, random_state=0).fit_transform(X)["k"])
    assert abs(int(filled[0]) - value) <= 2048 and int(filled[1]) == value


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("other", [[0.0, 1.0, 0.0], [dt.date(2020, 1, day) for day in (1, 2, 3)]])
def test_each_output_keeps_its_own_labels(make, other):
    X, ids = [[0], [1], [2]], [2**60, 2**60 + 1, 2**60 + 2]
    y = make({"id": ids, "other": other})
    tree = urwald.DecisionTreeClassifier().fit(X, y)
    assert tree.predict(X).T.tolist() == [ids, other]
    assert tree.score(X, y) == 1
