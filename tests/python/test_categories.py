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


def stores(rows, levels, effect):
    """Each store adds its own offset, and has a size that its rows share, more or less."""
    random = np.random.default_rng(0)
    codes = random.integers(levels, size=rows)
    X = pd.DataFrame(random.random((rows, 4))).add_prefix("x")
    X["size"] = random.random(levels)[codes] + 0.1 * random.normal(size=rows)
    y = X @ [10, 7, 7, 0, 5] + effect * random.normal(size=levels)[codes]
    return X.assign(id=pd.Categorical(codes)), (y + random.normal(size=rows)).to_numpy()


@pytest.mark.parametrize(("classes", "most"), [(0, 0.85), (2, 0.92)])
def test_small_levels_that_tell_something_new_are_used_beside_an_associated_column(classes, most):
    X, y = stores(10_000, 1000, effect=2)
    y = y > np.median(y) if classes else y
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(60, random_state=0)

    def error(X):
        answers = forest.fit(X[:6000], y[:6000]).predict(X[6000:])
        return np.mean(answers != y[6000:]) if classes else np.std(answers - y[6000:])

    assert error(X) < most * error(X.drop(columns="id"))


def test_of_many_classes_small_levels_tell_what_the_associated_column_does_not():
    random = np.random.default_rng(0)
    codes = random.integers(1000, size=9000)
    size = random.random(1000)[codes] + 0.05 * random.normal(size=9000)
    half = random.integers(2, size=1000)[codes] ^ (random.random(9000) < 0.25)
    y = 2 * np.digitize(size, [0.25, 0.5, 0.75]) + half
    X = pd.DataFrame({"size": size, "x": random.random(9000), "id": pd.Categorical(codes)})
    forest = RandomForestClassifier(40, random_state=0).fit(X[:6000], y[:6000])
    assert forest.score(X[6000:], y[6000:]) > 0.6  # 0.5 without the column, and 0.75 at best.


@pytest.mark.parametrize("columns", [["id"], ["x0", "size", "id"]])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_a_tree_owes_nothing_to_the_targets_outside_its_bag(classes, columns):
    X, y = stores(3000, 700, effect=5)
    X = X[columns]
    y = pd.qcut(y, classes, labels=False) if classes else y
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(1, random_state=0)
    before = forest.set_params(n_jobs=1).fit(X, y).predict(X)
    assert forest.feature_importances_[-1] > 0.1
    out = np.setdiff1d(np.arange(3000), forest.estimators_samples_[0])
    y = y.copy()
    y[out] = y[out[::-1]]
    np.testing.assert_array_equal(forest.set_params(n_jobs=2).fit(X, y).predict(X), before)
