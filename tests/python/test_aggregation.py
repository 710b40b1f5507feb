"""Each policy and tie rule against its formula on the trees' own answers."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import trim_mean
from sklearn.base import clone

import urwald
from urwald import RandomForestClassifier, RandomForestRegressor

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 300, 5))
VALUES = X[:, 0] + X[:, 1] ** 2 + RANDOM.normal(size=300)
LABELS = np.digitize(VALUES, [0, 0.8])  # The last class is the most frequent.
SETTINGS = {"n_estimators": 24, "min_samples_leaf": 3, "oob_score": True, "random_state": 0}


def classifier(**settings):
    return RandomForestClassifier(**SETTINGS | settings).fit(X, LABELS)


def regressor(**settings):
    return RandomForestRegressor(**SETTINGS | settings).fit(X, VALUES)


def votes(answers):
    return np.eye(answers.shape[2])[answers.argmax(axis=2)]


def weighted_by_oob_score(forest, answers):
    own, scores = forest.predict_trees(X), []
    for tree, drawn in enumerate(forest.estimators_samples_):
        out = np.setdiff1d(np.arange(len(X)), drawn)
        if own.ndim == 3:
            scores.append(np.mean(own[out, tree].argmax(axis=1) == LABELS[out]))
        else:
            scores.append(1 - np.mean((own[out, tree] - VALUES[out]) ** 2) / VALUES[out].var())
    return np.average(answers, axis=1, weights=np.maximum(scores, 0))


def highest(answers):
    return np.nanmax(answers, axis=1)


POLICIES = [
    (classifier, "mean", lambda forest, a: a.mean(axis=1)),
    (classifier, "vote", lambda forest, a: votes(a).mean(axis=1)),
    (classifier, "oob_weighted", weighted_by_oob_score),
    (classifier, highest, lambda forest, a: a.max(axis=1)),
    (regressor, "mean", lambda forest, a: a.mean(axis=1)),
    (regressor, "median", lambda forest, a: np.median(a, axis=1)),
    (regressor, "trimmed_mean", lambda forest, a: trim_mean(a, 0.1, axis=1)),
    (regressor, "oob_weighted", weighted_by_oob_score),
    (regressor, highest, lambda forest, a: a.max(axis=1)),
]
each_policy = pytest.mark.parametrize(("fit", "policy", "formula"), POLICIES)


def scores(forest, rows):
    return getattr(forest, "predict_proba", forest.predict)(rows)


@each_policy
def test_a_policy_is_its_formula_whether_set_before_or_after_the_fit(fit, policy, formula):
    forest = fit(aggregation=policy)
    expected = formula(forest, forest.predict_trees(NEW))
    assert_allclose(scores(forest, NEW), expected, atol=1e-12)
    if fit is classifier:
        assert_array_equal(forest.predict(NEW), forest.predict_proba(NEW).argmax(axis=1))

    switched = fit()
    before = scores(switched, NEW)
    assert_array_equal(scores(switched.set_params(aggregation=policy), NEW), scores(forest, NEW))
    assert_array_equal(scores(switched.set_params(aggregation="mean"), NEW), before)


@each_policy
def test_a_switched_policy_is_kept_by_pickle_and_save(fit, policy, formula, tmp_path):
    forest = fit().set_params(aggregation=policy)
    assert_array_equal(scores(pickle.loads(pickle.dumps(forest)), NEW), scores(forest, NEW))
    if callable(policy):
        with pytest.raises(ValueError, match="aggregation"):
            forest.save(tmp_path / "forest")
        return
    forest.save(tmp_path / "forest")
    loaded = urwald.load(tmp_path / "forest")
    assert loaded.aggregation == policy
    assert_array_equal(scores(loaded, NEW), scores(forest, NEW))


@each_policy
def test_a_row_has_the_same_bits_alone_in_a_batch_and_on_any_threads(fit, policy, formula):
    forest = fit(aggregation=policy, n_jobs=1)
    batch = scores(forest, NEW)
    assert_array_equal(np.concatenate([scores(forest, row[None]) for row in NEW[:40]]), batch[:40])
    assert_array_equal(scores(forest.set_params(n_jobs=3), NEW), batch)


def walk_down(tree, row):
    node = 0
    while tree.children_left[node] >= 0:
        cell = row[tree.feature[node]]
        left = tree.missing_go_to_left[node] if np.isnan(cell) else cell <= tree.threshold[node]
        node = tree.children_left[node] if left else tree.children_right[node]
    return node


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_instruction_set_finds_the_leaves_of_a_plain_walk(isa, dtype):
    cells = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X).astype(dtype)
    cells[:, 0] += 1.7e9 * (dtype is np.float64)  # Closer together than floats are.
    forest = RandomForestRegressor(3, random_state=0).fit(cells, VALUES)
    trees = [tree.tree_ for tree in forest.estimators_]
    assert_array_equal(forest.apply(cells), [[walk_down(t, row) for t in trees] for row in cells])


def tied_forest(rule):
    """Two voters, who tie whenever they differ."""
    forest = classifier(n_estimators=2, aggregation="vote", min_samples_leaf=8, tie_break=rule)
    shares = forest.predict_proba(NEW)
    leads = shares == shares.max(axis=1, keepdims=True)
    assert (leads.sum(axis=1) == 2).sum() > 50
    return forest, leads


@pytest.mark.parametrize(
    ("rule", "merit"),
    [
        ("first", lambda forest: 0),
        ("prior", lambda forest: np.bincount(LABELS)),
        ("posterior", lambda forest: forest.predict_trees(NEW).sum(axis=1)),
    ],
)
def test_a_tie_goes_to_the_leader_with_the_most_merit(rule, merit):
    forest, leads = tied_forest(rule)
    expected = np.where(leads, merit(forest), -1).argmax(axis=1)
    assert_array_equal(forest.predict(NEW), expected)
    assert (rule == "first") == np.array_equal(expected, leads.argmax(axis=1))


def test_random_ties_are_fair_and_depend_on_the_row_alone():
    forest, leads = tied_forest("random")
    chosen = forest.predict(NEW)
    assert leads[np.arange(len(NEW)), chosen].all()
    assert 0.35 < np.mean((chosen == leads.argmax(axis=1))[leads.sum(axis=1) == 2]) < 0.65
    assert_array_equal(forest.predict(NEW[::-1])[::-1], chosen)
    assert_array_equal(forest.predict(scipy.sparse.csr_array(NEW)), chosen)
    assert_array_equal([forest.predict(row[None])[0] for row in NEW], chosen)


@pytest.mark.parametrize("rule", ["prior", "posterior", "random"])
def test_a_switched_tie_rule_is_kept_by_pickle_and_save(rule, tmp_path):
    forest = tied_forest("first")[0].set_params(tie_break=rule)
    forest.save(tmp_path / "forest")
    for copy in forest, pickle.loads(pickle.dumps(forest)), urwald.load(tmp_path / "forest"):
        assert_array_equal(copy.predict(NEW), tied_forest(rule)[0].predict(NEW))


def test_a_function_gets_blocks_that_do_not_grow_with_the_batch():
    shapes = []

    def mean(answers):
        shapes.append(answers.shape)
        return answers.mean(axis=1)

    rows = np.tile(NEW, (200, 1))
    forest = classifier(oob_score=False)
    expected = forest.predict_proba(rows)
    assert_allclose(forest.set_params(aggregation=mean).predict_proba(rows), expected)
    assert sum(shape[0] for shape in shapes) == len(rows)
    assert {shape[1:] for shape in shapes} == {(24, 3)}
    assert max(map(np.prod, shapes)) * 8 <= 4 * 2**20 < len(rows) * 24 * 3 * 8


def test_a_function_sees_one_output_at_a_time():
    settings = SETTINGS | {"aggregation": highest}
    forest = RandomForestClassifier(**settings).fit(X, np.column_stack([LABELS, VALUES > 1]))
    for shares, answers in zip(forest.predict_proba(NEW), forest.predict_trees(NEW), strict=True):
        assert_array_equal(shares, answers.max(axis=1))
    forest = RandomForestRegressor(**settings).fit(X, np.column_stack([VALUES, -VALUES]))
    assert_array_equal(forest.predict(NEW), forest.predict_trees(NEW).max(axis=1))


def test_a_registered_name_travels_to_a_process_without_the_code():
    urwald.register_aggregation("lowest", lambda answers: np.nanmax(answers, axis=1))
    urwald.register_aggregation("lowest", lambda answers: np.nanmin(answers, axis=1))
    forest = clone(RandomForestRegressor(aggregation="lowest", **SETTINGS)).fit(X, VALUES)
    program = """
import pickle, sys
forest, rows, expected, score = pickle.load(sys.stdin.buffer)
assert (forest.predict(rows) == expected).all() and forest.oob_score_ == score
"""
    job = forest, NEW, forest.predict_trees(NEW).min(axis=1), forest.oob_score_
    subprocess.run([sys.executable, "-c", program], input=pickle.dumps(job), check=True)


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(ValueError, match="built-in"):
        urwald.register_aggregation("vote", highest)


@pytest.mark.parametrize(
    ("fit", "settings", "error", "message"),
    [
        (regressor, {"aggregation": "vote"}, ValueError, "'median'"),
        (classifier, {"aggregation": "median"}, ValueError, "'vote'"),
        (classifier, {"tie_break": "last"}, ValueError, "'posterior'"),
        (classifier, {"aggregation": "oob_weighted"}, ValueError, "oob_score=True"),
        (regressor, {"aggregation": lambda a: a.mean(axis=0)}, ValueError, "reducing axis 1"),
        (classifier, {"aggregation": lambda a: a[:, 0] * np.nan}, ValueError, "NaN for row 0"),
        (regressor, {"aggregation": lambda a: {}["mine"]}, KeyError, "mine"),
    ],
)
def test_a_policy_that_cannot_work_says_why(fit, settings, error, message):
    with pytest.raises(error, match=message):
        fit(oob_score=False, **settings).predict(NEW)
    with pytest.raises(error, match=message):
        fit(oob_score=False).set_params(**settings).predict(NEW)


def test_the_spread_is_the_standard_deviation_of_the_trees():
    forest = regressor()
    values, spread = forest.predict(NEW, return_std=True)
    assert_array_equal(values, forest.predict(NEW))
    assert_allclose(spread, forest.predict_trees(NEW).std(axis=1, ddof=1))


def test_categories_have_the_same_leaves_alone_and_in_a_batch(isa):
    levels = np.random.default_rng(2).integers(40, size=len(X))
    frame = pd.DataFrame(
        {"x": X[:, 0], "level": pd.Categorical(np.where(levels < 39, levels, np.nan))}
    )
    forest = RandomForestRegressor(8, random_state=0).fit(frame[:200], (VALUES + levels % 3)[:200])
    alone = [forest.apply(frame[i : i + 10]) for i in range(0, len(frame), 10)]
    assert_array_equal(forest.apply(frame), np.concatenate(alone))


def test_a_rows_path_is_the_same_alone_and_in_a_batch():
    random = np.random.default_rng(0)
    cells = np.where(random.random((3000, 3)) < 0.1, np.nan, random.integers(0, 40, (3000, 3)))
    forest = urwald.RandomForestClassifier(3, categorical_features=[1], random_state=0)
    paths = forest.fit(cells, random.integers(0, 2, 3000)).decision_path(cells)[0]
    for first in range(0, 40, 2):
        few = slice(first, first + 2)
        assert_array_equal(forest.decision_path(cells[few])[0].toarray(), paths[few].toarray())
