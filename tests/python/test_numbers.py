"""Values that defeat forests which round, bin, recurse or break ties by position."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import urwald

pytestmark = pytest.mark.usefixtures("isa")

LARGEST = np.finfo(float).max
CLASSIFIERS = [
    urwald.RandomForestClassifier,
    urwald.ExtraTreesClassifier,
    urwald.DecisionTreeClassifier,
]
REGRESSORS = [
    urwald.RandomForestRegressor,
    urwald.ExtraTreesRegressor,
    urwald.DecisionTreeRegressor,
    urwald.QuantileForestRegressor,
]
ESTIMATORS = CLASSIFIERS + REGRESSORS


def make(kind, trees, **parameters):
    """An estimator with those of the parameters that it has; a single tree lacks some."""
    has = kind().get_params()
    return kind(**{k: v for k, v in {"n_estimators": trees, **parameters}.items() if k in has})


def one_tree(kind=urwald.RandomForestClassifier):
    return make(kind, 1, bootstrap=False, max_features=None, min_samples_split=2, random_state=0)


def trees_of(estimator):
    return [tree.tree_ for tree in getattr(estimator, "estimators_", [estimator])]


@pytest.mark.parametrize(
    "pair",
    [
        [0, 1e-7],
        [0, 5e-324],
        [1.7e9, 1.7e9 + 1],
        [2**24, 2**24 + 1],
        [2**53 - 1, 2**53],
        [1.0, np.nextafter(1, 2)],
        [np.nextafter(1, 0), 1.0],
        [np.nextafter(LARGEST, 0), LARGEST],
        [-LARGEST, LARGEST],
        [LARGEST, np.inf],
        [-np.inf, 0],
        [-np.inf, np.inf],
        np.float32([3.4e38, np.finfo(np.float32).max]),
        np.float32([1, np.nextafter(np.float32(1), np.float32(2))]),
    ],
    ids=str,
)
def test_neighbouring_values_are_separated_by_a_finite_threshold(pair):
    for kind, copies in product(ESTIMATORS, (1, 200)):
        X, y = np.repeat(pair, copies)[:, None], np.repeat([0, 1], copies)
        forest = one_tree(kind).fit(X, y)
        assert_array_equal(forest.predict(X), y)
        threshold = trees_of(forest)[0].threshold[0]
        assert float(pair[0]) <= threshold < float(pair[1])
        assert np.isfinite(threshold)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_infinities_are_ordered_around_everything_else(kind):
    X = np.array([[-np.inf], [-LARGEST], [0], [LARGEST], [np.inf]])
    assert_array_equal(one_tree(kind).fit(X, range(5)).predict(X), range(5))
    assert_array_equal(one_tree(kind).fit(X[1:4], range(3)).predict(X), [0, 0, 1, 2, 2])


@pytest.mark.parametrize("change", [lambda y: y * 1e-9, lambda y: y + 1e9, lambda y: y * 1e200])
@pytest.mark.parametrize("copies", [1, 300])
def test_scale_and_offset_of_the_target_change_no_split(change, copies):
    X, y = np.arange(4.0 * copies)[:, None], np.repeat([0.0, 0, 1, 1], copies)
    for kind in REGRESSORS:
        changed, plain = one_tree(kind).fit(X, change(y)), one_tree(kind).fit(X, y)
        assert_array_equal(changed.predict(X), change(y))
        assert_array_equal(trees_of(changed)[0].threshold, trees_of(plain)[0].threshold)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_constant_target_gives_one_leaf(kind):
    X = np.random.default_rng(0).random((999, 3))
    forest = make(kind, 3).fit(X, np.full(999, 1234.567))
    assert {tree.n_leaves for tree in trees_of(forest)} == {1}
    assert forest.predict(X[:1]) == pytest.approx(1234.567, rel=1e-15)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_an_outlier_does_not_hide_the_small_values(kind):
    rng = np.random.default_rng(0)
    X, y = rng.random((1000, 2)), rng.random(1000)
    y[0] = 1e9
    assert_array_equal(one_tree(kind).fit(X, y).predict(X), y)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_rare_tail_is_found(kind):
    X, y = np.arange(2000.0)[:, None], np.arange(2000) >= 1997
    forest = one_tree(kind).fit(X, y)
    assert_array_equal(forest.predict(X), y)
    assert forest.splitter == "random" or trees_of(forest)[0].threshold[0] == 1996.5


def test_a_tree_of_depth_4999_needs_no_stack(tmp_path):
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2

    def work():
        urwald.DecisionTreeClassifier(n_jobs=1).fit(X, y).save(tmp_path / "deep")
        tree = pickle.loads(pickle.dumps(urwald.load(tmp_path / "deep")))
        return tree.get_depth(), tree.predict(X)

    before = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            depth, answers = pool.submit(work).result()
    finally:
        threading.stack_size(before)
    assert depth == 4999
    assert_array_equal(answers, y)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_many_classes_take_little_room(kind):
    X = np.random.default_rng(0).random((1000, 5))
    forest = make(kind, 5).fit(X, np.arange(1000) % 400)
    assert len(pickle.dumps(forest)) < 50_000 * len(trees_of(forest))


@pytest.mark.parametrize("kind", [urwald.RandomForestClassifier, urwald.RandomForestRegressor])
def test_copies_of_a_column_are_chosen_equally_often(kind):
    x = np.random.default_rng(0).random(300)
    forest = kind(400, max_features=None, random_state=0)
    assert 0.4 < forest.fit(np.c_[x, x], x > 0.5).feature_importances_[0] < 0.6


def test_neighbouring_seeds_share_no_tree():
    X = np.random.default_rng(0).random((100, 3))
    one, two = (
        {tree.tree_.threshold.tobytes() for tree in forest.fit(X, X.sum(axis=1))}
        for forest in (urwald.RandomForestRegressor(30, random_state=seed) for seed in (1, 2))
    )
    assert len(one | two) == 60


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_threads_and_batches_change_no_bit(kind):
    X = np.random.default_rng(0).random((1500, 6))
    y = X.prod(axis=1) if kind in REGRESSORS else X.sum(axis=1).round()
    method = "predict" if kind in REGRESSORS else "predict_proba"
    one, four = (
        getattr(make(kind, 9, n_jobs=n, random_state=0).fit(X[:1000], y[:1000]), method)
        for n in (1, 4)
    )
    assert_array_equal(one(X), four(X))
    assert_array_equal([four(row[None])[0] for row in X[-50:]], one(X)[-50:])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_one_row_one_class_and_no_rows(kind):
    assert make(kind, 3).fit([[1, 2]], [7]).predict([[0, 0]]) == 7
    forest, none = make(kind, 3).fit(np.eye(2), [7, 7]), np.empty((0, 2))
    assert forest.predict(none).shape == (0,)
    assert forest.apply(none).shape == (0, *forest.apply([[5, 5]]).shape[1:])
    if kind in CLASSIFIERS:
        assert_array_equal(forest.predict_proba([[5, 5]]), [[1]])
        assert forest.predict_proba(none).shape == (0, 1)


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_the_spread_of_the_trees_follows_the_scale_of_y(scale):
    X = np.random.default_rng(0).random((50, 2))
    forest = urwald.RandomForestRegressor(5, random_state=0)
    plain = forest.fit(X, X[:, 0]).predict(X, return_std=True)[1]
    assert plain.any()
    assert_array_equal(forest.fit(X, X[:, 0] * scale).predict(X, return_std=True)[1], plain * scale)
