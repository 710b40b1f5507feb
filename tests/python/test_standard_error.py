import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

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
    scores = (draws + 4 * (draws > 0)) / (1 + 4 * (1 - 1 / rows) ** rows)
    covariances = (answers - answers.mean(1, keepdims=True)) @ (scores - scores.mean(0)) / trees
    variance = (covariances**2).sum(1) - scores.var(0).sum() * answers.var(1) / trees
    assert_allclose(forest.standard_error(new), np.sqrt(variance), rtol=0.04)


def test_a_forest_that_cannot_split_gives_the_standard_error_of_the_mean():
    y = np.random.default_rng(0).normal(size=100)
    forest = urwald.RandomForestRegressor(3000, random_state=0).fit(np.zeros((100, 1)), y)
    assert forest.standard_error([[0]])[0] == pytest.approx(y.std() / 10, rel=0.05)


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


def entangled(rng, rows):
    """Six columns that lie close to a surface, as real ones do."""
    hidden = rng.normal(size=(rows, 3))
    X = hidden @ np.random.default_rng(5).normal(size=(3, 6)) + 0.1 * rng.normal(size=(rows, 6))
    return X, hidden[:, 0] + hidden[:, 1] * hidden[:, 2] + rng.normal(size=rows)


@pytest.mark.parametrize("kind", [urwald.RandomForestRegressor, urwald.RandomForestClassifier])
@pytest.mark.parametrize(
    ("rows", "samples", "trees"), [(300, 10, 500), (5000, 3, 500), (50_000, 2, 200)]
)
def test_full_trees_give_the_variance_over_repeated_samples(kind, rows, samples, trees):
    rng = np.random.default_rng(0)
    new = entangled(rng, 600)[0]
    answers, errors = [], []
    for seed in range(samples):
        X, y = entangled(rng, rows)
        forest = kind(trees, random_state=seed)
        forest.fit(X, y > 0 if is_classifier(forest) else y)
        answers.append(getattr(forest, "predict_proba", forest.predict)(new))
        errors.append(forest.standard_error(new))
    ratio = np.sqrt(np.mean(np.square(errors)) / np.var(answers, axis=0, ddof=1).mean())
    assert 0.8 < ratio < 1.25


def test_one_wild_target_leaves_the_other_errors_alone():
    X, y = sample(np.random.default_rng(0), 3000)
    forest = urwald.RandomForestRegressor(200, random_state=0)
    plain = np.median(forest.fit(X, y).standard_error(X[:200]))
    y[7] = 1e9
    assert np.median(forest.fit(X, y).standard_error(X[:200])) == pytest.approx(plain, rel=0.2)


def test_what_the_fit_measured_is_the_same_however_the_forest_came_about():
    X, y = sample(np.random.default_rng(0), 2500)
    forest = urwald.RandomForestRegressor(210, n_jobs=1, random_state=0).fit(X, y)
    errors = forest.standard_error(X[:9])
    assert_array_equal(pickle.loads(pickle.dumps(forest)).standard_error(X[:9]), errors)
    warm = urwald.RandomForestRegressor(n_jobs=3, warm_start=True, random_state=0)
    for trees in (150, 205, 210):
        warm.set_params(n_estimators=trees).fit(X, y)
    assert_array_equal(warm.standard_error(X[:9]), errors)
    few = urwald.RandomForestRegressor(5, random_state=1).fit(X, y)
    assert_allclose(urwald.merge([few, forest]).standard_error(X[:9]), errors, rtol=0.2)


def test_a_target_that_every_tree_learns_has_no_error():
    X = np.arange(20_000.0)[:, None] % 2
    forest = urwald.RandomForestClassifier(random_state=0).fit(X, X[:, 0])
    assert_array_equal(forest.standard_error(X[:2]), 0)


def test_same_bits_in_any_batch_on_any_threads_and_instruction_set(isa):
    X, y = sample(np.random.default_rng(0), 300)
    forest = urwald.RandomForestRegressor(200, n_jobs=3, random_state=0).fit(X, y)
    errors = forest.standard_error(X)
    model.set_active_isa("baseline")
    forest.set_params(n_jobs=1).fit(X, y)
    assert_array_equal(forest.standard_error(X[141:142]), errors[141:142])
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


def test_few_trees_on_many_rows_warn_but_give_the_order_of_the_error():
    X, y = sample(np.random.default_rng(0), 2000)
    with pytest.warns(UserWarning, match="30 trees are too few"):
        errors = urwald.RandomForestRegressor(30, random_state=0).fit(X, y).standard_error(X)
    full = urwald.RandomForestRegressor(random_state=0).fit(X, y).standard_error(X)
    assert 0.5 < np.linalg.norm(errors) / np.linalg.norm(full) < 2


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


def test_unlikely_classes_get_their_own_small_errors():
    rng = np.random.default_rng(0)
    new = entangled(rng, 400)[0]
    answers, errors = [], []
    for seed in range(4):
        X, y = entangled(rng, 3000)
        forest = urwald.RandomForestClassifier(random_state=seed)
        forest.fit(X, np.digitize(X[:, 0] + y / 4, np.linspace(-2, 2, 9)))
        answers.append(forest.predict_proba(new))
        errors.append(forest.standard_error(new))
    shares = np.mean(answers, axis=0)
    for cells in (shares < 0.03, (shares > 0.03) & (shares < 0.3), shares > 0.3):
        variance = np.var(answers, axis=0, ddof=1)[cells].mean()
        assert 0.75 < np.sqrt(np.square(errors)[:, cells].mean() / variance) < 1.3
