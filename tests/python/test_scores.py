"""The default scores read their arguments as `fit` does."""

import numpy as np
import pytest
from sklearn.metrics import r2_score

import urwald

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.normal(size=(200, 3)), RNG.random(200)
y = X[:, 0] + RNG.normal(size=200)


def forest():
    return urwald.RandomForestRegressor(5, random_state=0)


@pytest.mark.parametrize("unit", [2.0**-700, 1.0, 2.0**700])
def test_the_score_is_the_same_in_any_unit(unit):
    expected = r2_score(y, forest().fit(X, y).predict(X), sample_weight=WEIGHTS)
    assert forest().fit(X, y * unit).score(X, y * unit, WEIGHTS * unit) == pytest.approx(expected)


def test_the_score_refuses_what_fit_refuses():
    fitted = forest().fit(X, y)
    with pytest.raises(ValueError, match="NaN at row 4"):
        fitted.score(X, np.ma.masked_array(y, np.arange(200) == 4))
    with pytest.raises(ValueError, match="cannot be negative"):
        fitted.score(X, y, WEIGHTS - 1)
