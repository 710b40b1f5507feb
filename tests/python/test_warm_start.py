"""Adding trees to a fitted forest."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from small_table import LABELS, VALUES, X, classifier, regressor

import urwald


@pytest.mark.parametrize("state", [lambda: 5, lambda: np.random.RandomState(5)])
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_a_warm_start_equals_one_longer_fit(state):
    forest = regressor(4, warm_start=True, oob_score=True, random_state=state()).fit(X, VALUES)
    forest = pickle.loads(pickle.dumps(forest)).set_params(n_estimators=11).fit(X, VALUES)
    whole = regressor(11, oob_score=True, random_state=state()).fit(X, VALUES)
    assert_array_equal(forest.predict_trees(X), whole.predict_trees(X))
    assert_array_equal(forest.oob_prediction_, whole.oob_prediction_)
    with pytest.raises(ValueError, match="n_estimators=3 must be larger"):
        forest.set_params(n_estimators=3).fit(X, VALUES)


def test_a_warm_start_on_other_rows_keeps_the_trees_and_forgets_the_bags():
    forest = classifier(4, warm_start=True).fit(X[:150], LABELS[:150])
    first = forest.predict_trees(X)
    rows = np.flatnonzero(LABELS > 0)
    forest.set_params(n_estimators=6).fit(X[rows], LABELS[rows])
    assert_array_equal(forest.predict_trees(X)[:, :4], first)
    assert not forest.predict_trees(X)[:, 4:, 0].any()
    assert not hasattr(forest, "estimators_samples_")
    with pytest.raises(ValueError, match="not among the classes"):
        forest.set_params(n_estimators=7).fit(X, LABELS + 1)
    with pytest.raises(ValueError, match="oob_score needs every tree's bag"):
        forest.set_params(oob_score=True).fit(X, LABELS)


@pytest.mark.parametrize(
    ("first", "then", "column"),
    [("from_dtype", ["n"], "n"), ("from_dtype", None, "c"), (["n", "c"], "from_dtype", "n")],
)
def test_a_warm_start_refuses_other_kinds_of_columns(first, then, column, tmp_path):
    frame = pd.DataFrame({"x": X[:, 0], "n": LABELS, "c": pd.Categorical(LABELS % 2)})
    forest = regressor(2, warm_start=True, categorical_features=first).fit(frame, VALUES)
    forest.set_params(n_estimators=4, categorical_features=then).save(tmp_path / "model")
    forest = urwald.load(tmp_path / "model")
    with pytest.raises(ValueError, match=f"categorical_features=.* makes column '{column}'"):
        forest.fit(frame.iloc[:, ::-1], VALUES)
    whole = regressor(4, categorical_features=first).fit(frame, VALUES)
    in_other_words = ["c"] if first == "from_dtype" else [False, True, True]
    forest.set_params(categorical_features=in_other_words).fit(frame, VALUES)
    assert_array_equal(forest.predict(frame), whole.predict(frame))
