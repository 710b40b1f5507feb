import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

import urwald
from urwald import ForestNeighbors, QuantileForestRegressor

LEVELS = [0.5, 0, 0.05, 0.9, 1]


def sample(rows, seed=0):
    """The noise grows with the second column."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 3))
    return X, 3 * X[:, 0] + (0.1 + X[:, 1]) * random.normal(size=rows)


X, Y = sample(300)
NEW = sample(40, 1)[0]


def model(trees=30, **settings):
    return QuantileForestRegressor(trees, random_state=0, **settings)


def quantiles(y, weights, levels):
    order = np.argsort(y)
    order = order[weights[order] > 0]
    reached = np.cumsum(weights[order]) / weights.sum()
    return y[order][np.searchsorted(reached, np.subtract(levels, 1e-13))]


def covered(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


@pytest.mark.parametrize("y", [Y, Y.round()], ids=["distinct", "tied"])
@pytest.mark.parametrize("weights", [None, np.arange(300) % 7 * 0.3], ids=["plain", "weighted"])
@pytest.mark.parametrize("trees", [1, 30])
def test_quantiles_invert_the_weighted_distribution(y, weights, trees):
    forest = model(trees).fit(X, y, weights)
    near = ForestNeighbors(forest, X, y)
    expected = [quantiles(y, row, LEVELS) for row in near.weights(NEW).toarray()]
    assert_array_equal(forest.predict(NEW, quantiles=LEVELS), expected)
    assert_array_equal(near.quantiles(NEW, LEVELS), expected)


@pytest.mark.parametrize(
    "settings",
    [{}, {"min_samples_leaf": 40}, {"max_depth": 1}, {"bootstrap": False, "max_samples": 0.3}],
    ids=str,
)
def test_many_distinct_targets_in_small_and_large_leaves(settings, isa):
    table, y = sample(20_000)
    forest = model(6, **settings).fit(table, y)
    expected = [
        quantiles(y, row, LEVELS) for row in ForestNeighbors(forest, table).weights(NEW).toarray()
    ]
    assert_array_equal(forest.predict(NEW, quantiles=LEVELS), expected)


def test_the_extremes_count_however_light():
    weights = np.r_[1e-15, 1, 1, 1e-15]
    forest = model(2, bootstrap=False).fit(np.zeros((4, 1)), [1, 2, 3, 4], weights)
    assert forest.predict([[0]], quantiles=[0, 0.01, 0.5, 0.99, 1]).tolist() == [[1, 2, 2, 3, 4]]


def test_shapes_and_the_mean():
    both = np.c_[Y, -Y]
    forest, several = model().fit(X, Y), model().fit(X, both)
    assert_array_equal(
        forest.predict(NEW), urwald.RandomForestRegressor(30, random_state=0).fit(X, Y).predict(NEW)
    )
    assert forest.predict(NEW, quantiles=0.5).shape == (40,)
    assert forest.predict(NEW, quantiles=[0.5]).shape == (40, 1)
    assert forest.predict(NEW[:0], quantiles=LEVELS).shape == (0, 5)
    extremes = several.predict(NEW, quantiles=[0, 1])
    assert_array_equal(extremes[:, 0], -extremes[:, 1, ::-1])
    assert several.predict_interval(NEW).shape == (40, 2, 2)


def test_the_level_is_the_least_whose_extrapolated_miss_rate_is_allowed():
    forest = model().fit(X, Y)
    leaves = forest.apply(X)
    draws = np.transpose([np.bincount(bag, minlength=300) for bag in forest.estimators_samples_])
    needed = [], []
    for row in range(300):
        for trees, levels in zip((30, 15), needed, strict=True):
            drawn = ((leaves == leaves[row]) * draws)[:, :trees][:, draws[row, :trees] == 0]
            if drawn.size:
                weights = (drawn / drawn.sum(axis=0)).mean(axis=1)
                levels.append(2 * max(weights @ (Y[row] > Y), weights @ (Y[row] < Y)) - 1)

    says = [(draws[:, :trees] == 0).sum(axis=1) for trees in (30, 15)]
    noise = [np.mean(1 / count[count > 0]) for count in says]

    def miss_rate(level):
        whole, half = (np.mean(np.greater(levels, level)) for levels in needed)
        slope = np.clip((half - whole) / (noise[1] - noise[0]), 0, whole / noise[0])
        return whole + slope * (1 / 30 - noise[0])

    levels = np.sort(np.concatenate(needed)) + 1e-8
    level = next(level for level in levels if miss_rate(level) <= 1 - 0.7 * 301 / 300)
    expected = forest.predict(NEW, quantiles=[(1 - level) / 2, (1 + level) / 2])
    assert_array_equal(forest.predict_interval(NEW, 0.7), expected)


@pytest.mark.parametrize("trees", [1, 3, 20])
def test_intervals_cover_with_few_trees(trees):
    X_test, y_test = sample(5000, 1)
    ends = model(trees).fit(*sample(6000)).predict_interval(X_test)
    assert covered(ends, y_test).mean() == pytest.approx(0.91, abs=0.03)


def test_intervals_cover_a_capped_target_and_stay_in_its_range():
    (X_train, y_train), (X_test, y_test) = sample(4000), sample(5000, 1)
    ends = model(100).fit(X_train, y_train.clip(0, 3)).predict_interval(X_test)
    assert covered(ends, y_test.clip(0, 3)).mean() == pytest.approx(0.9, abs=0.02)
    assert (ends.min(), ends.max()) == (0, 3)


def test_coverage_is_by_weight():
    (X_train, y_train), (X_test, y_test) = sample(6000), sample(6000, 1)
    heavy = np.arange(6000) % 2 == 0
    y_train[~heavy] *= 5
    ends = model(50).fit(X_train, y_train, np.where(heavy, 1, 1e-3)).predict_interval(X_test)
    assert covered(ends, y_test).mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("coverage", [0.5, 0.95])
def test_intervals_cover_and_follow_the_noise(coverage):
    X_test, y_test = sample(5000, 1)
    ends = model(100).fit(*sample(4000)).predict_interval(X_test, coverage)
    assert covered(ends, y_test).mean() == pytest.approx(coverage, abs=0.03)
    assert np.corrcoef(ends[:, 1] - ends[:, 0], X_test[:, 1])[0, 1] > 0.6


def test_groups_keep_near_copies_from_narrowing_the_intervals():
    X_train, y_train = sample(600)
    groups = np.arange(600).repeat(8)
    X_test, y_test = sample(3000, 1)
    forest = model(100).fit(X_train[groups], y_train[groups], groups=groups)
    assert covered(forest.predict_interval(X_test), y_test).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("name", ["california_housing", "flights"])
def test_coverage_on_real_tables(shared_table, name):
    split = train_test_split(*shared_table(name), train_size=14_000, test_size=6000, random_state=0)
    X_train, X_test, y_train, y_test = split
    assert (
        0.88
        <= covered(model(100).fit(X_train, y_train).predict_interval(X_test), y_test).mean()
        <= 0.92
    )


@pytest.mark.parametrize(
    "table",
    [
        X,
        scipy.sparse.csr_array(X),
        pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 0.5, "x", None)}),
    ],
    ids=["array", "sparse", "frame"],
)
def test_the_training_rows_travel(table, tmp_path):
    forest = model().fit(table, Y)
    forest.save(tmp_path / "model")
    for twin in pickle.loads(pickle.dumps(forest)), urwald.load(tmp_path / "model"):
        assert type(twin) is QuantileForestRegressor
        assert_array_equal(
            twin.predict(table, quantiles=LEVELS), forest.predict(table, quantiles=LEVELS)
        )
        assert_array_equal(twin.predict_interval(table), forest.predict_interval(table))


def test_a_warm_start_equals_one_fit_and_the_callers_arrays_are_free():
    table, target = X.copy(), Y.copy()
    forest = model(10, warm_start=True).fit(table, target)
    forest.predict_interval(NEW)
    forest.set_params(n_estimators=30).fit(table, target)
    table[:], target[:] = 0, 0
    assert_array_equal(forest.predict_interval(NEW), model().fit(X, Y).predict_interval(NEW))


def test_refusals():
    forest = model().fit(X, Y)
    for call, message in [
        (lambda: forest.predict(NEW, quantiles=[50]), "from 0 to 1"),
        (lambda: forest.predict(NEW, quantiles=np.nan), "from 0 to 1"),
        (lambda: forest.predict(NEW, quantiles="median"), "a number or a list"),
        (lambda: forest.predict(NEW, quantiles=0.5, return_std=True), "return_std"),
        (lambda: forest.predict_interval(NEW, 90), "between 0 and 1"),
        (lambda: forest.predict_interval(NEW, 0.999), "at least 999 training rows"),
        (lambda: model(bootstrap=False).fit(X, Y).predict_interval(NEW), "no out-of-bag rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_estimator_checks():
    check_estimator(model(5, bootstrap=False, min_samples_split=2), on_skip=None)
