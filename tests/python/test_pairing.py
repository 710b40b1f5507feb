"""What goes with the rows or the columns of a table reaches the right ones, or the user is told."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import urwald


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 8, (200, 3)), columns=list("abc"))
    return X, X.a + 3 * (X.b % 2) + rng.normal(size=200)


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


def forest(**parameters):
    return urwald.RandomForestRegressor(5, random_state=0, **parameters)


def rules(X, y, **parameters):
    return urwald.export.to_text(forest(**parameters).fit(X, y))


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_an_index_in_another_order_is_pointed_out(table, name):
    X, y = table
    arguments = {"y": y, "sample_weight": X.c + 1, "groups": X.c}
    arguments[name] = arguments[name].sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match=f"^{name} has the index of X in another order"):
        forest().fit(X, **arguments)


def test_every_call_that_takes_y_points_it_out(table):
    X, y = table
    fitted = forest().fit(X, y)
    for call in (
        fitted.score,
        urwald.DecisionTreeClassifier().fit(X, X.a).score,
        lambda X, y: urwald.permutation_importance(fitted, X, y, oob=False),
        urwald.ForestImputer(method="proximity", n_estimators=2).fit,
    ):
        with pytest.warns(UserWarning, match="paired by position"):
            call(X, X.a[::-1])


def test_indexes_that_agree_or_are_unrelated_pass(table, no_warnings):
    X, y = table
    for rows in (X.index[::-1], X.index[::-2], X.index.repeat(2)):
        forest().fit(X.loc[rows], y.loc[rows])
    forest().fit(X[::-2], y[::-2].reset_index(drop=True))
    forest().fit(X.set_index([X.a, X.b]), y)


def test_weights_may_be_a_table_of_one_column(table):
    X, y = table
    answers = [forest().fit(X, y, weights).predict(X) for weights in (X.c, X[["c"]])]
    assert np.array_equal(*answers)


def test_a_record_batch_is_read_as_a_table(table, no_warnings):
    X, y = table
    X = X.assign(b=X.b.astype("category"))
    batch = pa.RecordBatch.from_pandas(X)
    assert rules(batch, y) == rules(X, y)
    fitted = forest().fit(X, y)
    assert np.array_equal(fitted.predict(batch.select([2, 0, 1])), fitted.predict(X))


@pytest.mark.parametrize("kind", [dict, pd.Series])
@pytest.mark.parametrize(
    ("parameter", "values"),
    [("categorical_features", [False, True, False]), ("monotonic_cst", [-1, 0, 1])],
)
def test_values_by_column_follow_their_labels(table, tmp_path, kind, parameter, values):
    X, y = table
    keyed = kind({name: values["abc".index(name)] for name in "bca"})
    expected = rules(X, y, **{parameter: values})
    assert rules(X, y, **{parameter: keyed}) == expected
    assert rules(X, y, **{parameter: pd.Series(values)}) == expected
    forest(**{parameter: keyed}).fit(X, y).save(tmp_path / "model")
    assert urwald.export.to_text(urwald.load(tmp_path / "model").fit(X, y)) == expected
    with pytest.raises(ValueError, match=r"\['d'\], which are not columns"):
        forest(**{parameter: kind(dict(zip("abd", values, strict=True)))}).fit(X, y)


def test_an_integer_that_labels_another_column_is_pointed_out(table, no_warnings):
    X, y = table
    X = X.set_axis([1, 2, 3], axis=1)
    with pytest.warns(UserWarning, match="categorical_features has 1, which labels another"):
        by_position = rules(X, y, categorical_features=[1])
    assert by_position == rules(X, y, categorical_features=["2"])
    with pytest.raises(ValueError, match="write '3' for the column with that label"):
        rules(X, y, categorical_features=X.columns[2:])
    with pytest.warns(UserWarning, match="groups has 2, which labels another"):
        urwald.permutation_importance(forest().fit(X, y), X, y, groups=[[2]])
    rules(X.set_axis([0, 1, 2], axis=1), y, categorical_features=[1])
