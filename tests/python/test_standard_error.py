import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import urwald
from urwald._core import model

pytestmark = pytest.mark.filterwarnings("error:.*too few for standard errors")


def sample(rng, rows):
    X = rng.random((rows, 3))
    return X, 3 * X[:, 0] + np.sin(3 * X[:, 1]) + rng.normal(size=rows)


def test_the_spread_is_the_standard_deviation_of_the_trees():
    X, y = sample(np.random.default_rng(0), 50)
    forest = urwald.RandomForestRegressor(7, random_state=0).fit(X, np.c_[y, y + 1e8])
    answers = np.array([tree.predict(X) for tree in forest.estimators_])
    assert_allclose(forest.predict(X, return_std=True)[1], answers.std(axis=0, ddof=1), rtol=1e-6)


@pytest.mark.parametrize(("rows", "trees"), [(60, 3000), (1100, 1000)])
def test_equals_the_formula_where_the_noise_is_small(rows, trees):
    X, y = sample(np.random.default_rng(0), rows)
    X = np.floor(X * 2)
    forest = urwald.RandomForestRegressor(trees, max_features=None, max_depth=2, random_state=0)
    new = X[:40]
    answers = forest.fit(X, y).predict_trees(new)
    draws = np.array([np.bincount(bag, minlength=rows) for bag in forest.estimators_samples_])
    covariances = (answers - answers.mean(1, keepdims=True)) @ (draws - draws.mean(0)) / trees
    variance = (covariances**2).sum(1) - draws.var(0).sum() * answers.var(1) / trees
    assert_allclose(forest.standard_error(new), np.sqrt(variance), rtol=0.04)


@pytest.mark.parametrize(
    "scheme",
    ["bootstrap", "subsample", "weights", "groups", "classes", "votes", "stratified", "balanced"],
)
def test_tracks_the_variance_over_repeated_samples(scheme):
    rng = np.random.default_rng(0)
    new = sample(rng, 30)[0]
    options = {"bootstrap": False, "max_samples": 0.3} if scheme == "subsample" else {}
    answers, errors = [], []
    for seed in range(30):
        X, y = sample(rng, 100)
        forest = urwald.RandomForestRegressor(300, min_samples_leaf=5, random_state=seed, **options)
        if scheme in ("classes", "votes"):
            forest = urwald.RandomForestClassifier(300, min_samples_leaf=5, random_state=seed)
            forest.set_params(aggregation="vote" if scheme == "votes" else "mean").fit(X, y > 2)
        elif scheme in ("stratified", "balanced"):
            # These draws take the classes' sizes as given.
            X, y = sample(rng, 400)
            rows = np.r_[np.flatnonzero(y > 2.6)[:35], np.flatnonzero(y <= 2.6)[:65]]
            forest = urwald.RandomForestClassifier(300, min_samples_leaf=5, random_state=seed)
            forest.set_params(sampling=scheme, bootstrap=False, max_samples=0.4)
            forest.fit(X[rows], y[rows] > 2.6)
        elif scheme == "groups":
            groups = np.repeat(np.arange(100), 4)
            forest.set_params(min_samples_leaf=20).fit(X[groups], y[groups], groups=groups)
        else:
            forest.fit(X, y, np.resize([0, 1, 1, 2], 100) if scheme == "weights" else None)
        answers.append(getattr(forest, "predict_proba", forest.predict)(new))
        errors.append(forest.standard_error(new))
    assert np.shape(errors) == np.shape(answers)
    assert np.min(errors) > 0
    ratio = np.sqrt(np.mean(np.square(errors)) / np.var(answers, axis=0, ddof=1).mean())
    assert 0.8 < ratio < 1.3


def test_same_bits_in_any_batch_on_any_threads_and_instruction_set(isa):
    X, y = sample(np.random.default_rng(0), 300)
    forest = urwald.RandomForestRegressor(150, n_jobs=3, random_state=0).fit(X, y)
    errors = forest.standard_error(X)
    model.set_active_isa("baseline")
    assert_array_equal(forest.set_params(n_jobs=1).standard_error(X[141:142]), errors[141:142])
    assert forest.standard_error(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_weight": "balanced"},
        {"sampling": "balanced", "bootstrap": False, "max_samples": 0.7},
    ],
)
def test_few_rows_and_many_take_different_ways_to_the_same_bits(options):
    X, y = sample(np.random.default_rng(0), 700)
    forest = urwald.RandomForestClassifier(210, min_samples_leaf=9, random_state=0, **options)
    forest.fit(X, np.digitize(y, [1, 3]))
    assert_array_equal(forest.standard_error(X[:7]), forest.standard_error(X)[:7])


def test_rows_past_the_first_portion_get_their_own_errors():
    X, y = sample(np.random.default_rng(0), 50)
    forest = urwald.RandomForestRegressor(300, random_state=0).fit(X, np.c_[y, -y * 1e100])
    errors = forest.standard_error(np.tile(X, (100, 1)))
    assert_array_equal(errors[-50:], errors[:50])
    assert_allclose(errors[:, 1], errors[:, 0] * 1e100, rtol=1e-3)


def test_is_zero_where_the_trees_agree():
    X = np.arange(40.0)[:, None]
    forest = urwald.RandomForestClassifier(100, random_state=0).fit(X, np.c_[X > 20, X > 10])
    first, second = forest.standard_error([[0], [20.2]])
    assert first.shape == second.shape == (2, 2)
    assert_array_equal(first[0], 0)
    assert np.all(first[1] > 0.1)


def test_warns_when_the_trees_are_too_few():
    X, y = sample(np.random.default_rng(0), 2000)  # 30 sqrt(2000) is 1,342.
    with pytest.warns(UserWarning, match="Use about 1,400 trees"):
        errors = urwald.RandomForestRegressor(30, random_state=0).fit(X, y).standard_error(X)
    assert np.all(errors > 0)


@pytest.mark.parametrize(
    ("forest", "message"),
    [
        (urwald.ExtraTreesRegressor(5), "every tree has every row"),
        (urwald.RandomForestRegressor(2), "at least 3 trees"),
        (urwald.RandomForestRegressor(5, aggregation="median"), "averages its trees"),
    ],
)
def test_refuses_where_it_has_no_meaning(forest, message):
    X, y = sample(np.random.default_rng(0), 30)
    with pytest.raises(ValueError, match=message):
        forest.fit(X, y).standard_error(X)
