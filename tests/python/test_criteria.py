"""Criteria that users write in Python, in the estimators."""

import pickle
import subprocess
import sys
import traceback

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import urwald
from urwald._user_code import CRITERIA

RANDOM = np.random.default_rng(0)
X = RANDOM.random((300, 4))
VALUES = 3 * X[:, 0] + np.sin(6 * X[:, 1]) + RANDOM.normal(0, 0.3, 300)
LABELS = np.digitize(VALUES, [0.3, 1, 1.5, 2, 3])
WEIGHTS = RANDOM.uniform(0.5, 2, 300)
GAPPY = np.where(RANDOM.random(X.shape) < 0.1, np.nan, X.round(2))


@pytest.fixture(autouse=True)
def forget_registrations():
    before = set(CRITERIA)
    yield
    for name in set(CRITERIA) - before:
        del CRITERIA[name]


def gini(p):
    return 1 - (p**2).sum(axis=-1)


def entropy(p):
    return special.entr(p).sum(axis=-1) / np.log(2)


class SquaredError(urwald.Criterion):
    def gain(self, left, right, parent):
        gap = left.y / left.weight - right.y / right.weight
        return left.weight * right.weight / parent.weight * gap**2


class Variance(urwald.Criterion):
    def statistics(self, y, data):
        return {"y": y, "square": y * y}

    def impurity(self, s):
        return s.square / s.weight - (s.y / s.weight) ** 2


class Tsallis(urwald.Criterion):
    def __init__(self, q=3):
        self.q = q
        self.scale = 1 / (q - 1)

    def impurity(self, s):
        return self.scale * (1 - ((s.classes / s.weight[:, None]) ** self.q).sum(axis=-1))


def assert_same_forests(a, b, X=X):
    assert_array_equal(a.apply(X), b.apply(X))
    assert_allclose(a.predict_trees(X), b.predict_trees(X), atol=1e-12)
    assert_allclose(a.feature_importances_, b.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("callback", [False, True])
@pytest.mark.parametrize("table", [X, GAPPY, scipy.sparse.csr_array(X * (X > 0.6))], ids=type)
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("gini", gini),
        ("entropy", entropy),
        ("squared_error", SquaredError()),
        ("squared_error", Variance),
    ],
)
def test_built_ins_written_in_python_grow_the_same_trees(name, code, table, callback):
    urwald.register_criterion("own", code, callback=callback)
    regression = name == "squared_error"
    kind = urwald.RandomForestRegressor if regression else urwald.RandomForestClassifier
    forests = [
        kind(2, criterion=criterion, random_state=0, n_jobs=2).fit(
            table, VALUES if regression else LABELS, WEIGHTS
        )
        for criterion in (name, "own")
    ]
    assert_same_forests(*forests, table)


@pytest.mark.parametrize(
    ("kind", "parameters", "y"),
    [
        (urwald.ExtraTreesClassifier, {}, LABELS),
        (urwald.RandomForestClassifier, {}, np.c_[LABELS, X[:, 2] > 0.5]),
        (urwald.RandomForestClassifier, {"monotonic_cst": [1, 0, 0, 0]}, LABELS > 2),
        (urwald.RandomForestClassifier, {"ccp_alpha": 0.01, "class_weight": "balanced"}, LABELS),
        (urwald.ExtraTreesRegressor, {"min_samples_leaf": 3}, VALUES),
        (urwald.QuantileForestRegressor, {"max_leaf_nodes": 20}, VALUES),
    ],
)
def test_every_estimator_and_option_takes_them(kind, parameters, y):
    usual = kind(3, random_state=0, **parameters)
    own = clone(usual).set_params(criterion=gini if usual.criterion == "gini" else SquaredError())
    assert_array_equal(own.fit(X, y).apply(X), usual.fit(X, y).apply(X))
    assert_allclose(own.predict(X), usual.predict(X))


def test_threads_and_instruction_sets_change_nothing(isa):
    forest = urwald.RandomForestClassifier(4, criterion=Tsallis(2.3), random_state=0, n_jobs=2)
    answers = forest.fit(GAPPY, LABELS, WEIGHTS).feature_importances_
    urwald._core.model.set_active_isa("baseline")
    again = forest.set_params(n_jobs=1).fit(GAPPY, LABELS, WEIGHTS).feature_importances_
    assert_array_equal(answers, again)


@pytest.mark.parametrize("callback", [False, True])
def test_leaves_hold_their_own_vectors_and_the_gain_vetoes(callback):
    class Summary(urwald.Criterion):
        def statistics(self, y, data):
            return {"y": y, "pair": data[["a", "b"]]}

        def gain(self, left, right, parent):
            enough = np.minimum(left.count, right.count) >= 30
            return np.where(enough, SquaredError().gain(left, right, parent), -np.inf)

        def leaf_value(self, s):
            return [s.count, s.pair[:, 0] / s.pair[:, 1], 7]

    Summary.callback = callback
    data = pd.DataFrame({"a": X[:, 2], "b": WEIGHTS})
    tree = urwald.DecisionTreeRegressor(criterion=Summary(), random_state=0)
    leaves = tree.fit(X, VALUES, criterion_data=data).apply(X)
    usual = urwald.DecisionTreeRegressor(min_samples_leaf=30, random_state=0).fit(X, VALUES)
    assert_array_equal(leaves, usual.apply(X))
    sums = data.assign(count=1).groupby(leaves).transform("sum")
    assert_allclose(tree.predict(X), np.c_[sums["count"], sums.a / sums.b, np.full(300, 7)])
    with pytest.raises(ValueError, match="no default score"):
        tree.score(X, VALUES)


@pytest.mark.parametrize("callback", [False, True])
def test_a_classifiers_leaves_can_be_smoothed(callback):
    class Laplace(Tsallis):
        def leaf_value(self, s):
            return (s.classes + 1) / (s.weight[:, None] + s.classes.shape[-1])

    Laplace.callback = callback
    tree = urwald.DecisionTreeClassifier(criterion=Laplace(), max_depth=4).fit(X, LABELS)
    counts = pd.get_dummies(LABELS).groupby(tree.apply(X)).transform("sum").to_numpy() + 1
    assert_allclose(tree.predict_proba(X), counts / counts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("callback", [False, True])
def test_a_nan_gain_is_an_error_that_shows_the_sums(callback):
    urwald.register_criterion("naive", lambda p: -(p * np.log(p)).sum(axis=-1), callback=callback)
    forest = urwald.RandomForestClassifier(2).fit(X, LABELS)
    before = forest.predict_proba(X)
    message = r"'naive' is NaN .* left \(weight=\d+.*classes\[0\]=\d+.* right \(weight="
    with pytest.raises(ValueError, match=message):
        forest.set_params(criterion="naive").fit(X, LABELS)
    assert_array_equal(forest.predict_proba(X), before)
    with pytest.raises(ValueError, match=message):
        urwald.check_criterion("naive", LABELS)


def test_half_samples_that_a_criterion_cannot_serve_do_not_fail_the_fit():
    class MeanOfTheMarked(urwald.Criterion):
        def statistics(self, y, data):
            return {"n": data, "y": data * y}

        def leaf_value(self, s):
            return s.y / s.n

        def gain(self, left, right, parent):
            return np.where((left.n > 0) & (right.n > 0), 1.0, -np.inf)

    # Each bag lacks one row of 100, so it has one of the two marked ones; a half often has neither.
    table = np.arange(100.0)[:, None]
    for seed in range(5):
        forest = urwald.RandomForestRegressor(
            200, criterion=MeanOfTheMarked(), bootstrap=False, max_samples=99, random_state=seed
        )
        forest.fit(table, np.full(100, 3.0), criterion_data=table[:, 0] < 2)
        assert_allclose(forest.predict(table), 3)


def test_a_callbacks_exception_reaches_the_caller_with_its_traceback():
    calls = iter(range(50))

    @urwald.register_criterion("tiring", callback=True)
    def tiring(p):
        if next(calls, None) is None:
            raise KeyError("tired")
        return np.sort(p, axis=-1)[:, :-1].sum(axis=-1)

    with pytest.raises(KeyError, match="tired") as caught:
        urwald.RandomForestClassifier(8, criterion="tiring", n_jobs=2).fit(X, LABELS)
    assert traceback.extract_tb(caught.tb)[-1].name == "tiring"


def own(**methods):
    return type("Own", (Variance,), methods)()


@pytest.mark.parametrize(
    ("criterion", "data", "message"),
    [
        ("gni", None, "unknown criterion 'gni'.*gini"),
        (-7.5, None, "a criterion must be"),
        ("gini", None, "classification only"),
        (gini, None, "classification only"),
        (urwald.Criterion(), None, "either impurity"),
        (own(gain=SquaredError.gain), None, "not both"),
        ("poisson", WEIGHTS, "criterion_data"),
        (Variance(), WEIGHTS[1:], r"criterion_data has the shape \(299,\)"),
        (own(statistics=lambda self, y, data: y), None, "dict"),
        (own(statistics=lambda self, y, data: {"y": data}), None, "did fit get"),
        (own(statistics=lambda self, y, data: {"y": y[1:]}), None, "'y' has the shape"),
        (own(statistics=lambda self, y, data: {"weight": y}), None, "cannot be named"),
        (own(statistics=lambda self, y, data: {"y": data}), GAPPY, "'y' contains NaN at row"),
        (own(impurity=lambda self, s: s.z), None, "no sum 'z', only weight, count, y, square"),
        (own(impurity=lambda self, s: s.y[:, None]), None, "one number for each"),
        (own(impurity=lambda self, s: s.y.sum(), callback=True), None, "one number for each"),
        (own(impurity=lambda self, s: None), None, "must return numbers"),
        (own(leaf_value=lambda self, s: s.y / (s.count - 1)), None, "leaf_value.*count=1"),
    ],
)
def test_faults_are_named(criterion, data, message):
    with pytest.raises((TypeError, ValueError, AttributeError), match=message):
        urwald.check_criterion(criterion, VALUES, data, task="regression")


def test_sound_criteria_pass_the_check():
    for name in urwald._core.criteria.BUILT_IN:
        assert urwald.check_criterion(name, LABELS) is None
    urwald.check_criterion(entropy, np.array(list("abcdef"))[LABELS])
    urwald.check_criterion(Tsallis(), pd.Series(LABELS).astype(str))
    rare = pd.Series(np.where(np.random.default_rng(0).random(9000) < 0.02, "yes", "no"))
    urwald.check_criterion(lambda p: 1 - p.max(axis=-1), rare)
    urwald.check_criterion(Variance(), LABELS)
    urwald.check_criterion(SquaredError(), VALUES)


def test_names_can_be_registered_again_but_not_over_built_ins():
    for name, code in (("gini", gini), ("entropy", entropy)):
        assert urwald.register_criterion("cell")(code) is code
        forests = (
            urwald.RandomForestClassifier(2, criterion=c, random_state=0) for c in (name, "cell")
        )
        assert_same_forests(*(forest.fit(X, LABELS) for forest in forests))
        with pytest.raises(ValueError, match="built-in"):
            urwald.register_criterion(name)
    assert urwald.available_criteria().count("cell") == 1
    with pytest.raises(TypeError, match="first argument"):
        urwald.register_criterion(gini)


def test_a_criterions_parameters_can_be_searched():
    forest = urwald.RandomForestClassifier(3, criterion=Tsallis(5), random_state=0)
    search = GridSearchCV(forest, {"criterion__q": [2]}, cv=2).fit(X, LABELS)
    assert repr(forest.criterion) == "Tsallis(q=5)"
    assert search.best_estimator_.criterion.scale == 1
    assert_same_forests(search.best_estimator_, forest.set_params(criterion="gini").fit(X, LABELS))
    with pytest.raises(ValueError, match="not among the parameters"):
        Tsallis().set_params(scale=2)


SCRIPT = """
import pickle, numpy as np, urwald
from sklearn.model_selection import GridSearchCV

@urwald.register_criterion("tsallis")
def tsallis(p):
    return 1 - (p**3).sum(axis=-1)

@urwald.register_criterion("called", callback=True)
class Called(urwald.Criterion):
    def impurity(self, s):
        return tsallis(np.asarray(s.classes) / s.weight[:, None])

X, y = pickle.load(open("data", "rb"))
forest = urwald.RandomForestClassifier(2, criterion="tsallis", random_state=0)
grid = {"criterion": ["tsallis", "called", lambda p: tsallis(p)]}
search = GridSearchCV(forest, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
assert len(set(search.cv_results_["mean_test_score"])) == 1
pickle.dump(search.best_estimator_, open("model", "wb"))
"""


def test_a_scripts_criteria_reach_other_processes_by_name(tmp_path):
    (tmp_path / "data").write_bytes(pickle.dumps((X, LABELS)))
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    loaded = pickle.loads((tmp_path / "model").read_bytes())
    here = urwald.RandomForestClassifier(2, criterion=Tsallis(), random_state=0).fit(X, LABELS)
    assert_same_forests(loaded, here)
    assert_same_forests(clone(loaded).fit(X, LABELS), here)


@pytest.mark.parametrize("criterion", [lambda p: (p**2).sum(axis=-1), lambda p: 0.5])
def test_an_impurity_that_no_cut_lowers_fails_the_check(criterion):
    for y in (LABELS, *(np.random.default_rng(0).random((4, 2000)) < 0.3)):
        with pytest.raises(ValueError, match="its sign"):
            urwald.check_criterion(criterion, y)


def test_errors_name_the_data_or_the_code_that_is_lacking(tmp_path):
    class Scaled(SquaredError):
        def statistics(self, y, data):
            return {"y": y * data}

    X, tree = VALUES[:, None], urwald.DecisionTreeRegressor(criterion=Scaled())
    with pytest.raises(TypeError, match="no criterion_data"):
        tree.fit(X, VALUES)
    tree.fit(X, VALUES, criterion_data=VALUES).save(tmp_path / "tree")
    with pytest.raises(ValueError, match="holds no code"):
        urwald.load(tmp_path / "tree").fit(X, VALUES, criterion_data=VALUES)


def test_a_formula_that_tells_many_classes_apart_grows_its_callbacks_trees():
    """Nodes then run programs that were made for other sets of classes."""
    random = np.random.default_rng(0)
    table = random.random((400, 3))
    labels = (table[:, 0] * 20 + random.integers(4, size=400)).astype(int)
    costs = random.uniform(1, 3, labels.max() + 1)

    def costly(p):
        return (costs * p * (1 - p)).sum(axis=-1)

    urwald.register_criterion("costly", callback=True)(lambda p: costly(p))
    traced, called = (
        urwald.RandomForestClassifier(8, criterion=criterion, random_state=0).fit(table, labels)
        for criterion in (costly, "costly")
    )
    assert_array_equal(traced.apply(table), called.apply(table))
