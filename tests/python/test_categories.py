"""A column of many small levels is used where it tells something new, and else does no harm."""

import numpy as np
import pandas as pd
import pytest

from urwald import RandomForestClassifier, RandomForestRegressor


@pytest.mark.parametrize(("classes", "least"), [(2, 0.62), (20, 0.2)])
def test_small_levels_that_tell_half_the_labels_are_used(classes, least):
    random = np.random.default_rng(0)
    codes = random.integers(1000, size=9000)
    told = random.integers(classes, size=1000)[codes]
    y = np.where(random.random(9000) < 0.5, told, random.integers(classes, size=9000))
    X = pd.DataFrame(random.random((9000, 3))).add_prefix("x").assign(id=pd.Categorical(codes))
    forest = RandomForestClassifier(40, random_state=0).fit(X[:6000], y[:6000])
    assert forest.score(X[6000:], y[6000:]) > least


def test_small_levels_whose_effect_a_number_carries_do_little_harm():
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.random((7000, 5))).add_prefix("x")
    y = numbers @ [10, 7, 7, 7, 7] + random.normal(size=7000)
    both = numbers.assign(id=pd.Categorical((numbers["x0"] * 4000).astype(int)))

    def error(X):
        forest = RandomForestRegressor(40, max_features=2, random_state=0).fit(X[:4000], y[:4000])
        return np.std(forest.predict(X[4000:]) - y[4000:])

    assert error(both) < 1.05 * error(numbers)
