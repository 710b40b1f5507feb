"""Each parameter and attribute of the estimators does what it says."""

import datetime as dt
import enum
import inspect
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as reference
from sklearn.exceptions import NotFittedError
from sklearn.utils import compute_sample_weight

import urwald
from urwald import DecisionTreeClassifier, DecisionTreeRegressor

RNG = np.random.default_rng(0)
X = RNG.random((300, 6)).astype(np.float32)
VALUES = 4 * X[:, 0].astype(float) - 2 * X[:, 1] + RNG.normal(0, 0.5, 300)
LABELS = np.digitize(VALUES, [1.5, 2.5])
WEIGHTS = RNG.uniform(0.2, 3, 300)


def classifier(n_estimators=10, **parameters):
    return urwald.RandomForestClassifier(n_estimators, **{"random_state": 0, **parameters})


def regressor(n_estimators=10, **parameters):
    return urwald.RandomForestRegressor(n_estimators, **{"random_state": 0, **parameters})


def test_defaults_are_breimans():
    for forest, m, size in (
        (urwald.RandomForestClassifier(), 3, 2),
        (urwald.RandomForestRegressor(), 4, 6),
    ):
        assert (forest.n_estimators, forest.min_samples_split) == (500, size)
        table = np.c_[X, X, X][:, :14]
        default = forest.set_params(n_estimators=3, random_state=0).fit(table, LABELS).apply(table)
        assert_array_equal(
            forest.set_params(max_features=m).fit(table, LABELS).apply(table), default
        )


@pytest.mark.parametrize("name", inspect.signature(urwald.RandomForestClassifier).parameters)
@pytest.mark.parametrize("value", ["nonsense", -7.5, np.nan])
def test_a_bad_parameter_is_named_and_leaves_the_earlier_fit(name, value):
    forest = classifier(2).fit(X, LABELS)
    before, kept = forest.predict(X), getattr(forest, name)
    setattr(forest, name, value)
    with pytest.raises((ValueError, TypeError), match=name):
        forest.fit(X[:, :2], 1 - LABELS)
    setattr(forest, name, kept)
    assert_array_equal(forest.predict(X), before)


def test_an_unfitted_estimator_says_so():
    for name in ("classes_", "feature_importances_", "estimators_", "n_features_in_"):
        with pytest.raises(NotFittedError):
            getattr(classifier(), name)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 12},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.06},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.015},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("DecisionTreeClassifier", LABELS),
        ("DecisionTreeClassifier", np.c_[LABELS, X[:, 2] > 0.3]),
        ("DecisionTreeRegressor", VALUES),
        ("DecisionTreeRegressor", np.c_[VALUES, X[:, 2]]),
    ],
    ids=["classes", "two outputs of classes", "values", "two outputs of values"],
)
def test_growth_limits_give_scikit_learns_tree(name, y, limit):
    # With some seeds, rounding makes scikit-learn split a pure node.
    kinds = getattr(urwald, name), getattr(reference, name)
    ours, theirs = (kind(random_state=0, **limit).fit(X, y, WEIGHTS) for kind in kinds)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_tree_arrays_and_importances_are_scikit_learns(criterion):
    ours, theirs = (
        kind(criterion=criterion, max_depth=2).fit(X, LABELS, WEIGHTS)
        for kind in (DecisionTreeClassifier, reference.DecisionTreeClassifier)
    )
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, rtol=1e-6)
    for normalize in (True, False):
        mine, other = (t.tree_.compute_feature_importances(normalize) for t in (ours, theirs))
        assert_allclose(mine, other, rtol=1e-6)
    assert ours.tree_.node_count == 7
    for name in ("children_left", "children_right", "n_node_samples", "feature", "threshold"):
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-6)
    for name in ("value", "impurity"):
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-6)


def test_nodes_are_numbered_as_scikit_learns():
    ours, theirs = (
        kind(min_samples_leaf=12).fit(X, VALUES)
        for kind in (DecisionTreeRegressor, reference.DecisionTreeRegressor)
    )
    assert_array_equal(ours.tree_.children_right, theirs.tree_.children_right)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_array_equal(ours.tree_.apply(X), theirs.apply(X))
    assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())


@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_depth": 1}, {"ccp_alpha": 0.01}, {"max_leaf_nodes": 9}, {"bootstrap": False}],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS * (WEIGHTS > 1)])
def test_a_node_counts_the_distinct_rows_of_its_bag(parameters, weights):
    for forest, y in (classifier(3, **parameters), LABELS), (regressor(3, **parameters), VALUES):
        forest = pickle.loads(pickle.dumps(forest.fit(X, y, weights)))
        paths, starts = forest.decision_path(X)
        for t, (tree, bag) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
            passed = paths[np.unique(bag), starts[t] : starts[t + 1]].toarray()
            assert_array_equal(tree.tree_.n_node_samples, passed.sum(axis=0))
            splits = np.flatnonzero(tree.tree_.feature >= 0)
            assert_array_equal(tree.tree_.children_left[splits], splits + 1)


def test_views_are_the_forests_trees():
    forest = classifier(min_samples_leaf=5).fit(X, np.array(["a", "b", "c"])[LABELS])
    assert forest.estimator_.min_samples_leaf == forest[0].min_samples_leaf == 5
    assert len(forest) == len(forest.estimators_) == forest.n_estimators_ == 10
    assert_allclose(np.mean([t.predict_proba(X) for t in forest], axis=0), forest.predict_proba(X))
    assert_array_equal(np.transpose([tree.apply(X) for tree in forest]), forest.apply(X))
    shares = np.mean([tree.feature_importances_ for tree in forest], axis=0)
    assert_allclose(shares, forest.feature_importances_, rtol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(forest[3])).predict(X), forest[3].predict(X))


@pytest.mark.parametrize(
    ("parameters", "size"),
    [({}, 300), ({"max_samples": 0.5}, 150), ({"max_samples": 70, "bootstrap": False}, 70)],
)
def test_samples_are_the_rows_that_each_tree_learnt(parameters, size):
    forest = regressor(min_samples_split=2, **parameters).fit(X, VALUES)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert len(rows) == size
        assert (len(set(rows)) < size) == forest.bootstrap
        assert set(np.flatnonzero(np.abs(tree.predict(X) - VALUES) < 1e-12)) == set(rows)


def test_sampling_by_class_and_by_group():
    counts = np.bincount(LABELS)
    for sampling, expected in (("stratified", counts), ("balanced", [counts.min()] * 3)):
        for rows in classifier(sampling=sampling).fit(X, LABELS).estimators_samples_:
            assert_array_equal(np.bincount(LABELS[rows]), expected)
    groups = [f"patient {row // 5}" for row in range(300)]
    for rows in classifier().fit(X, LABELS, groups=groups).estimators_samples_:
        assert not np.ptp(np.bincount(rows, minlength=300).reshape(-1, 5), axis=1).any()


@pytest.mark.parametrize("size", [2, 0.34, "sqrt"])
def test_each_tree_has_its_own_subspace(size):
    forest = regressor(max_features_per_tree=size).fit(X, VALUES)
    used = {tuple(np.flatnonzero(tree.feature_importances_)) for tree in forest}
    assert {len(columns) for columns in used} == {2}
    assert len(used) > 3


@pytest.mark.parametrize("constraints", [[1, -1, 0, 0, 0, 0], {"a": 1, "b": -1}])
def test_monotonic_constraints_hold(constraints):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    for predict in (
        regressor(monotonic_cst=constraints).fit(frame, VALUES).predict,
        lambda t, f=classifier(monotonic_cst=constraints).fit(frame, LABELS > 0): (  # noqa: B008
            f.predict_proba(t)[:, 1]
        ),
    ):
        for column, step in (("a", 0.05), ("b", -0.05)):
            rise = predict(frame.assign(**{column: frame[column] + step})) - predict(frame)
            assert rise.min() >= -1e-12 < 0.01 < rise.mean()


def test_a_blind_splitter_ignores_the_target():
    leaves = [regressor(splitter="blind").fit(X, y).apply(X) for y in (VALUES, X[:, 5])]
    assert_array_equal(*leaves)
    assert leaves[0].max() > 20


@pytest.mark.parametrize("bootstrap", [True, False])
def test_laws_of_weights(bootstrap):
    def answers(rows=slice(None), weights=None):
        forest = regressor(bootstrap=bootstrap, min_samples_leaf=0.02)
        return forest.fit(X[rows], VALUES[rows], weights).predict(X)

    assert_array_equal(answers(weights=np.ones(300)), answers())
    assert_allclose(answers(weights=WEIGHTS * 1e6), answers(weights=WEIGHTS))
    assert_array_equal(answers(weights=np.arange(300) >= 100), answers(slice(100, None)))
    assert np.abs(answers(weights=WEIGHTS) - answers()).mean() > 0.01


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("kind", [urwald.ExtraTreesClassifier, urwald.ExtraTreesRegressor])
def test_without_a_bootstrap_a_weight_is_a_repeated_row(kind, splitter):
    counts = np.random.default_rng(0).integers(0, 5, 60)
    forest = kind(20, splitter=splitter, max_features=4, random_state=0)
    weighted = forest.fit(X[:60], LABELS[:60], counts).predict_trees(X)
    repeated = forest.fit(X[:60].repeat(counts, 0), LABELS[:60].repeat(counts)).predict_trees(X)
    assert_allclose(weighted, repeated, atol=1e-12)


@pytest.mark.parametrize(
    ("class_weight", "y"),
    [
        ({0: 1, 2: 4}, LABELS),
        ({"no": 0.25, "yes": 1, "absent": 3}, np.where(LABELS, "yes", "no")),
        ("balanced", LABELS),
        ("balanced", np.c_[LABELS, X[:, 2] > 0.2].astype(int)),
        ([{0: 1, 1: 2, 2: 4}, {0: 2, 1: 1}], np.c_[LABELS, X[:, 2] > 0.2].astype(int)),
    ],
)
def test_class_weights_are_sample_weights(class_weight, y):
    weighted = classifier(bootstrap=False, max_depth=2, class_weight=class_weight).fit(X, y)
    plain = classifier(bootstrap=False, max_depth=2).fit(
        X, y, compute_sample_weight(class_weight, y)
    )
    assert_allclose(*(np.hstack(forest.predict_proba(X)) for forest in (weighted, plain)))


def test_balanced_classes_take_weights_of_any_size():
    forest = classifier(class_weight="balanced")
    plain = forest.fit(X, LABELS).predict_proba(X)
    assert_allclose(forest.fit(X, LABELS, np.full(300, 1e308)).predict_proba(X), plain)


def test_balanced_subsample_balances_each_bag():
    for tree in classifier(class_weight="balanced_subsample").fit(X, LABELS):
        assert_allclose(tree.tree_.value[0, 0], 1 / 3)


@pytest.mark.parametrize("class_weight", [{"0": 2}, {0: -1}, {0: np.nan}, [{}, {}], [3]])
def test_bad_class_weights(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        classifier(class_weight=class_weight).fit(X, LABELS)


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


def test_random_state_none_follows_numpys_global_seed():
    def answers():
        return regressor(2, random_state=None).fit(X, VALUES).predict(X)

    np.random.seed(0)  # noqa: NPY002
    first, second = answers(), answers()
    np.random.seed(0)  # noqa: NPY002
    assert_array_equal(answers(), first)
    assert (first != second).any()


def test_verbose_shows_a_bar(capsys):
    classifier().fit(X, LABELS)
    assert capsys.readouterr() == ("", "")
    classifier(verbose=1).set_params(n_estimators=7).fit(X, LABELS)  # Too quick for timed reports.
    last = capsys.readouterr().err.rpartition("\r")[2]
    assert "Growing trees: 100%" in last
    assert "7/7" in last


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1.0, 2.0], dtype=np.float32),
        np.array([2**64 - 2, 2**64 - 1], dtype=np.uint64),
        np.array(["", 'ü "\n']),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
        np.array([1, 2], dtype="timedelta64[s]"),
        np.array(["1", "b"], dtype=object),
        np.array(["1", 1], dtype=object),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        np.array([Decimal("0.1"), Decimal("2")]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_of_any_type_come_back_as_they_were(classes, tmp_path):
    y = classes[np.minimum(LABELS, 1)]
    tree = DecisionTreeClassifier().fit(X, y)
    tree.save(tmp_path / "model")
    for model in (tree, pickle.loads(pickle.dumps(tree)), urwald.load(tmp_path / "model")):
        assert_array_equal(model.classes_, classes, strict=True)
        assert_array_equal(model.predict(X), y)
        assert model.score(X[:2], classes[[min(LABELS[0], 1), LABELS[1] == 0]], [3, 1]) == 0.75


class Grade(enum.Enum):
    LOW, MID, HIGH = range(3)


@pytest.mark.parametrize(
    "container",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pl.Series(y, dtype=pl.Categorical),
        lambda y: [Grade[v] for v in y],
    ],
)
def test_labels_in_any_container(container):
    y = container(np.array(["LOW", "MID", "HIGH"])[LABELS].tolist())
    tree = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    assert list(tree.predict(X)) == list(y)


def test_a_saved_model_keeps_its_class_and_parameters(tmp_path):
    parameters = {"class_weight": {0: 2.0, 1: 1}, "categorical_features": [5], "max_features": 0.5}
    forest = urwald.ExtraTreesClassifier(3, random_state=np.int64(4), **parameters)
    forest.fit(X.round(1), LABELS).set_params(aggregation="vote").save(tmp_path / "model")
    loaded = urwald.load(tmp_path / "model")
    assert type(loaded) is urwald.ExtraTreesClassifier
    assert loaded.get_params() == forest.get_params()
    assert_array_equal(loaded.fit(X.round(1), LABELS).apply(X.round(1)), forest.apply(X.round(1)))


@pytest.mark.parametrize(
    ("kind", "criterion", "y"),
    [
        (DecisionTreeClassifier, "gini", LABELS),
        (DecisionTreeClassifier, "entropy", LABELS),
        (DecisionTreeRegressor, "squared_error", VALUES),
        (DecisionTreeRegressor, "squared_error", np.c_[VALUES, X[:, 2]]),
        (DecisionTreeRegressor, "poisson", np.exp(VALUES)),
        (DecisionTreeRegressor, "absolute_error", VALUES),
    ],
)
def test_the_pruning_path_is_scikit_learns(kind, criterion, y):
    ours, theirs = (
        cls(criterion=criterion, max_depth=3, min_samples_leaf=5).cost_complexity_pruning_path(
            X, y, WEIGHTS
        )
        for cls in (kind, getattr(reference, kind.__name__))
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, theirs.impurities)
