import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone

import urwald
from urwald import permutation_importance


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    rows = 240
    X = pd.DataFrame(
        {
            "strong": rng.normal(size=rows),
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "kind": rng.choice(np.array([*"abcde", None]), rows),
            "noise": rng.normal(size=rows),
            "constant": 1,
        }
    )
    return X, (2 * X.strong + X.gappy.fillna(1) + 2 * X.kind.isin([*"ac"])).to_numpy()


@pytest.fixture(scope="module")
def forest(table):
    return urwald.RandomForestRegressor(20, random_state=0).fit(*table)


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("outputs", [1, 2])
def test_equals_predicting_the_permuted_rows(table, classify, outputs):
    X, y = (pd.concat([table[0]] * 3, ignore_index=True), np.tile(table[1], 3))
    y = np.c_[y, X.strong][:, :outputs].squeeze()
    y, loss = (y > 1, np.not_equal) if classify else (y, lambda a, b: (a - b) ** 2)
    weights = np.resize([0, 1, 3, 1, 2], len(X))
    kind = urwald.RandomForestClassifier if classify else urwald.RandomForestRegressor
    forest = kind(3, random_state=0).fit(X, y, sample_weight=weights)
    groups = [["strong"], ["kind"], ["gappy", "kind"], ["gappy"], ["noise", "strong", "noise"]]
    result = permutation_importance(forest, X, y, groups=groups, per_row=True)

    rises = np.full((3, len(X), len(groups)), np.nan)
    for b, tree in enumerate(forest.estimators_):
        out = np.setdiff1d(np.flatnonzero(weights), forest.estimators_samples_[b])
        own, lenders = X.iloc[out], X.iloc[out[permutation(len(out), b)]].set_index(out)
        for g, columns in enumerate(groups):
            permuted = own.assign(**{name: lenders[name] for name in columns})
            after, before = (1.0 * loss(tree.predict(rows), y[out]) for rows in (permuted, own))
            rises[b, out, g] = (after - before).reshape(len(out), -1).mean(axis=1)
        expected = np.average(rises[b, out], axis=0, weights=weights[out])
        assert_allclose(result.per_tree[b], expected, atol=1e-12)
    assert_allclose(result.per_row, np.ma.masked_invalid(rises).mean(0).filled(np.nan), atol=1e-12)


def permutation(rows, tree):
    """The one that a tree gets, read off a forest that answers each row with its own number."""
    X, seen = np.arange(rows, dtype=float)[:, None], []
    forest = urwald.RandomForestRegressor(tree + 1, bootstrap=False, min_samples_split=2, n_jobs=1)
    permutation_importance(
        *(forest.fit(X, X[:, 0]), X, X[:, 0], False),
        metric=lambda _, answers: seen.append(answers) or 0.0,
    )
    return seen[-1].astype(int)


def test_permutations_are_uniform_and_differ_between_trees():
    X, seen = np.arange(3.0)[:, None], []
    forest = urwald.ExtraTreesRegressor(600).fit(X, X[:, 0])
    metric = {"metric": lambda _, answers: seen.append(tuple(answers)) or 0.0}
    permutation_importance(forest, X, X[:, 0], False, greater_is_better=False, **metric)
    counts = Counter(order for order in seen if order != (0, 1, 2))
    assert set(counts) == set(itertools.permutations(range(3))) - {(0, 1, 2)}
    assert all(70 < count < 130 for count in counts.values())


def test_summaries_and_an_unused_column(forest, table):
    result = permutation_importance(forest, *table)
    assert result.per_tree.shape == (20, 5)
    assert_allclose(result.mean, result.per_tree.mean(axis=0))
    assert_allclose(result.std, result.per_tree.std(axis=0, ddof=1))
    assert_allclose(result.normalized[:4], result.mean[:4] / result.std[:4])
    assert result.mean[4] == result.std[4] == result.normalized[4] == 0
    assert result.to_frame().loc["kind", "std"] == result.std[2]
    assert result.to_frame("polars")["feature"][0] == result.names[0] == "strong"


def test_the_scale_of_y_leaves_the_normalized_score_alone(forest, table):
    X, y = table
    expected = permutation_importance(forest, X, y).normalized
    for scale in (2.0**-400, 2.0**400):
        scaled = clone(forest).fit(X, y * scale)
        assert_allclose(permutation_importance(scaled, X, y * scale).normalized, expected)
    with pytest.raises(ValueError, match="overflows"):
        permutation_importance(forest, X, y * 1e200, oob=False)


def test_an_id_column_fools_impurity_importance_and_not_this():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 2, 1000), rng.permutation(1000)]
    y = X[:, 0] ^ (rng.random(1000) < 0.25)
    forest = urwald.RandomForestClassifier(50, random_state=0).fit(X, y)
    assert forest.feature_importances_[1] > 2 * forest.feature_importances_[0]
    signal, identifier = permutation_importance(forest, X, y).mean
    assert signal > 5 * abs(identifier)


@pytest.mark.parametrize(
    ("classify", "name", "function"),
    [
        (False, None, metrics.mean_squared_error),
        (False, "neg_mean_absolute_error", metrics.mean_absolute_error),
        (False, "r2", metrics.r2_score),
        (True, None, metrics.accuracy_score),
        (True, "neg_brier_score", metrics.brier_score_loss),
        (True, "roc_auc", metrics.roc_auc_score),
    ],
)
def test_named_metrics_equal_the_functions_of_scikit_learn(table, classify, name, function):
    X, y = table
    y = y > 1 if classify else y
    kind = urwald.RandomForestClassifier if classify else urwald.RandomForestRegressor
    forest = kind(3, min_samples_leaf=5, random_state=0).fit(X, y, np.linspace(1, 2, len(y)))
    named, called = (permutation_importance(forest, X, y, metric=m) for m in (name, function))
    assert_allclose(named.per_tree, called.per_tree, atol=1e-12)
    assert named.mean[0] > 0


@pytest.mark.parametrize(
    "options",
    [
        {"sampling": "stratified"},
        {"sampling": "balanced"},
        {"bootstrap": False, "max_samples": 0.5},
        {"class_weight": "balanced"},
    ],
)
def test_a_label_shared_within_groups_makes_nothing_important(options):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 4)
    X, y = rng.normal(size=(200, 2))[groups], rng.integers(0, 2, 200)[groups]
    forest = urwald.RandomForestClassifier(30, random_state=0, **options)
    assert permutation_importance(forest.fit(X, y), X, y).mean.min() > 0.15
    assert permutation_importance(forest.fit(X, y, groups=groups), X, y).mean.max() < 0.05


def test_same_bits_for_every_layout_and_thread_count():
    X = np.random.default_rng(0).poisson(0.7, (200, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    forest = urwald.RandomForestRegressor(9, n_jobs=1, random_state=0).fit(X, y)
    expected = permutation_importance(forest, X, y, per_row=True)
    forest.set_params(n_jobs=3)
    for same in (X.astype("u1"), X.astype("f4", order="F"), X * 1.0, scipy.sparse.csc_array(X)):
        result = permutation_importance(forest, same, y, per_row=True)
        assert_array_equal(result.per_tree, expected.per_tree)
        assert_array_equal(result.per_row, expected.per_row)
    assert np.all(permutation_importance(forest, X, y, random_state=1).mean != expected.mean)


def test_held_out_rows_serve_where_nothing_is_out_of_the_bag(table):
    X, y = table
    forest = urwald.ExtraTreesRegressor(10, random_state=0).fit(X[:160], y[:160])
    for model in (forest, forest.estimators_[0]):
        with pytest.raises(ValueError, match="oob=False"):
            permutation_importance(model, X[:160], y[:160])
    result = permutation_importance(forest, X[160:], y[160:], oob=False)
    assert set(result.to_frame().index[:3]) == {"strong", "gappy", "kind"}
    weighted = permutation_importance(forest, X, y, False, sample_weight=np.arange(240) >= 160)
    assert_array_equal(weighted.per_tree, result.per_tree)


def test_a_tree_that_drew_every_row_is_left_out():
    X, y = np.arange(3.0)[:, None], np.arange(3.0)
    forest = urwald.RandomForestRegressor(30, random_state=0).fit(X, y)
    result = permutation_importance(forest, X, y)
    full = [len(set(rows)) == 3 for rows in forest.estimators_samples_]
    assert any(full)
    assert_array_equal(np.isnan(result.per_tree[:, 0]), full)
    assert result.mean[0] == 0


def test_leaves_of_ones_own_need_a_metric(table):
    class Doubled(urwald.Criterion):
        def statistics(self, y, data):
            return {"y": y}

        def impurity(self, s):
            return -((s.y / s.weight) ** 2)

        def leaf_value(self, s):
            return 2 * s.y / s.weight

    def error(y_true, y_pred, criterion_data):
        assert_array_equal(criterion_data, 2 * y_true)
        return np.mean((criterion_data - y_pred) ** 2)

    X, y = table
    forest = urwald.RandomForestRegressor(5, criterion=Doubled(), random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="give a metric"):
        permutation_importance(forest, X, y)
    result = permutation_importance(forest, X, y, metric=error, criterion_data=2 * y)
    assert result.mean.argmax() == 0


def test_refuses_data_that_is_not_the_training_data(forest, table):
    X, y = table
    for other in (X[1:], X[::-1], X.assign(noise=X.noise + 1e-9)):
        with pytest.raises(ValueError, match="not the training table"):
            permutation_importance(forest, other, y[: len(other)])
    with pytest.raises(ValueError, match="not the training target"):
        permutation_importance(forest, X, y + 1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"groups": [["strong", "absent"]]}, ValueError, "'absent', which is not a column"),
        ({"groups": {"empty": []}}, ValueError, "at least one column"),
        ({"metric": "accuracy"}, ValueError, "for classification"),
        ({"metric": "r2", "per_row": True}, ValueError, "single rows"),
        ({"metric": "no such scorer"}, ValueError, "no such scorer"),
        ({"greater_is_better": True}, ValueError, "need a function"),
        ({"metric": lambda a, b, **_: np.nan}, ValueError, "no tree can be scored"),
        ({"metric": lambda a, b, **_: 1 // 0}, ZeroDivisionError, "by zero"),
    ],
)
def test_bad_options(forest, table, options, error, message):
    with pytest.raises(error, match=message):
        permutation_importance(forest, *table, **options)


@pytest.mark.filterwarnings("ignore:.*too few for standard errors")
def test_verbose_shows_a_bar_for_each_call(table, capsys):
    X, y = table
    forest = urwald.RandomForestRegressor(5).fit(X, y).set_params(verbose=1)
    permutation_importance(forest, X, y)
    urwald.shap_values(forest, X)
    forest.standard_error(X)
    shown = capsys.readouterr().err
    for title in ("Permuting columns", "SHAP values", "Standard errors"):
        assert f"{title}: 100%" in shown


@pytest.mark.parametrize(
    "metric",
    [
        metrics.make_scorer(metrics.accuracy_score),
        metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False),
        lambda y, answers: np.mean(y == answers),
        lambda y, answers: np.mean(y != answers),
    ],
)
def test_a_useful_column_scores_above_zero_whichever_way_the_metric_runs(table, metric):
    X, y = table[0], np.where(table[1] > 1, "high", "low")
    forest = urwald.RandomForestClassifier(3, random_state=0).fit(X, y)
    expected = permutation_importance(forest, X, y)
    assert_allclose(permutation_importance(forest, X, y, metric=metric).mean, expected.mean)
    assert repr(expected).startswith("PermutationImportance(rise in misclassification rate: 'str")
