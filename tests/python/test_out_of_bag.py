"""Out-of-bag results against NumPy on the trees' answers, and the ways they can mislead."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import trim_mean
from sklearn import ensemble, metrics
from sklearn.base import is_classifier

import urwald
from urwald import RandomForestClassifier, RandomForestRegressor

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 5))
VALUES = X[:, 0] + X[:, 1] ** 2 + RANDOM.normal(size=200) / 2
LABELS = np.digitize(VALUES, [0, 1])
WEIGHTS = RANDOM.integers(4, size=200).astype(float)
SETTINGS = {"n_estimators": 30, "oob_score": True, "random_state": 0}


def fit(y, weights=None, X=X, groups=None, **settings):
    kind = RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier
    return kind(**SETTINGS | settings).fit(X, y, weights, groups)


def left_out(forest):
    """By row and tree."""
    return np.array([~np.isin(np.arange(len(X)), bag) for bag in forest.estimators_samples_]).T


def estimates(forest):
    return forest.oob_decision_function_ if is_classifier(forest) else forest.oob_prediction_


def losses(y, answers):
    return (answers - y) ** 2 if y.dtype.kind == "f" else answers.argmax(axis=-1) != y


def score(y, answers, weights=None):
    if y.dtype.kind == "f":
        return metrics.r2_score(y, answers, sample_weight=weights)
    return metrics.accuracy_score(y, answers.argmax(axis=1), sample_weight=weights)


def in_order(answers):
    """The mean, summed as the forest sums, so that the same classes tie."""
    return np.cumsum(answers, axis=0)[-1] / len(answers)


def highest(answers):
    return np.nanmax(answers, axis=1)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("y", "policy", "formula"),
    [
        (LABELS, "mean", in_order),
        (LABELS, "vote", lambda a: in_order(np.eye(3)[a.argmax(axis=1)])),
        (LABELS, highest, lambda a: a.max(axis=0)),
        (VALUES, "mean", in_order),
        (VALUES, "median", np.median),
        (VALUES, "trimmed_mean", lambda a: trim_mean(a, 0.1)),
        (VALUES, highest, np.max),
    ],
)
def test_the_policy_runs_on_the_trees_that_left_a_row_out(y, policy, formula, weights):
    forest = fit(y, weights, aggregation=policy, min_samples_leaf=3)
    answers, out = forest.predict_trees(X), left_out(forest)
    weights = np.ones(len(y)) if weights is None else weights
    assert len(forest.oob_curve_) == 30
    for trees in 1, 2, 11, 30:
        rows = np.flatnonzero(out[:, :trees].any(axis=1) & (weights > 0))
        expected = np.array([formula(answers[i, :trees][out[i, :trees]]) for i in rows])
        error = np.average(losses(y[rows], expected), weights=weights[rows])
        assert forest.oob_curve_[trees - 1] == pytest.approx(error)
    assert_allclose(estimates(forest)[rows], expected, atol=1e-12)
    assert forest.oob_error_ == forest.oob_curve_[-1]
    assert forest.oob_score_ == pytest.approx(score(y[rows], expected, weights[rows]))


@pytest.mark.parametrize("y", [LABELS, VALUES], ids=["classes", "values"])
def test_a_rows_own_error_stays_out_of_the_weights_that_score_it(y):
    forest = fit(y, aggregation="oob_weighted", min_samples_leaf=3)
    answers, out = forest.predict_trees(X), left_out(forest)
    for row in range(5):
        trees = np.flatnonzero(out[row])
        others = out & (np.arange(len(y)) != row)[:, None]
        weights = [max(score(y[others[:, t]], answers[others[:, t], t]), 0) for t in trees]
        assert_allclose(estimates(forest)[row], np.average(answers[row, trees], 0, weights))


@pytest.mark.parametrize("rule", ["first", "prior", "posterior"])
def test_the_tie_rule_holds_out_of_bag(rule):
    forest = fit(LABELS, n_estimators=5, aggregation="vote", tie_break=rule, min_samples_leaf=8)
    shares, out = forest.oob_decision_function_, left_out(forest)
    posterior = (forest.predict_trees(X) * out[:, :, None]).sum(axis=1)
    merit = {"first": 0, "prior": np.bincount(LABELS), "posterior": posterior}[rule]
    chosen = np.where(shares == shares.max(axis=1, keepdims=True), merit, -1).argmax(axis=1)
    assert forest.oob_score_ == pytest.approx(np.mean((chosen == LABELS)[out.any(axis=1)]))


def test_several_outputs():
    values = np.column_stack([VALUES, 10 * X[:, 2]])
    forest = fit(values)
    assert forest.oob_score_ == pytest.approx(metrics.r2_score(values, forest.oob_prediction_))
    labels = np.column_stack([LABELS, X[:, 2] > 0])
    forest = fit(labels)
    right = forest.oob_decision_function_.argmax(axis=1) == labels
    assert forest.oob_score_ == pytest.approx(right.all(axis=1).mean())


@pytest.mark.parametrize("y", [LABELS, VALUES], ids=["classes", "values"])
def test_results_are_the_same_on_any_threads_and_after_a_warm_start_or_a_save(y, isa, tmp_path):
    first = fit(y, n_jobs=1)
    first.save(tmp_path / "forest")
    resumed = fit(y, n_estimators=10, warm_start=True).set_params(n_estimators=30).fit(X, y)
    copies = pickle.loads(pickle.dumps(first)), urwald.load(tmp_path / "forest")
    for other in fit(y, n_jobs=3), resumed, *copies:
        assert_array_equal(other.oob_curve_, first.oob_curve_)
        assert_array_equal(estimates(other), estimates(first))
        assert other.oob_score_ == first.oob_score_


@pytest.mark.parametrize(
    "name", ["oob_score_", "oob_error_", "oob_curve_", "oob_decision_function_"]
)
@pytest.mark.parametrize(
    "change", [{"aggregation": "vote"}, {"aggregation": highest}, {"tie_break": "prior"}]
)
def test_results_raise_while_the_policy_differs_from_the_fits(name, change):
    forest = fit(LABELS)
    before = getattr(forest, name)
    with pytest.raises(ValueError, match="stale"):
        getattr(forest.set_params(**change), name)
    assert not hasattr(forest, name)
    forest.set_params(aggregation="mean", tie_break="first")
    assert_array_equal(getattr(forest, name), before)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, LABELS), name)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("metric", "function", "takes"),
    [
        ("roc_auc", metrics.roc_auc_score, "shares"),
        (metrics.roc_auc_score, metrics.roc_auc_score, "shares"),
        (metrics.get_scorer("average_precision"), metrics.average_precision_score, "shares"),
        (metrics.log_loss, metrics.log_loss, "shares"),
        ("f1", metrics.f1_score, "labels"),
        (metrics.matthews_corrcoef, metrics.matthews_corrcoef, "labels"),
        (metrics.mean_absolute_error, metrics.mean_absolute_error, "values"),
        ("explained_variance", metrics.explained_variance_score, "values"),
    ],
)
def test_any_scikit_learn_metric(metric, function, takes, weights):
    y = VALUES if takes == "values" else (VALUES > 1).astype(int)
    forest = fit(y, weights, oob_score=metric)
    answers = estimates(forest)
    if takes != "values":
        answers = answers[:, 1] if takes == "shares" else answers.argmax(axis=1)
    expected = function(y, answers, sample_weight=weights)
    assert forest.oob_score_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"oob_score": "auc"}, "get_scorer_names"),
        ({"oob_score": "roc_auc"}, "another kind of target"),
        ({"oob_score": lambda y, answers, criterion_data: 0}, "was given none"),
        ({"bootstrap": False}, "only available"),
        ({"bootstrap": False, "oob_score": False, "n_estimators": "auto"}, "only available"),
        ({"aggregation": lambda answers: answers.mean(axis=1)}, "nanmean"),
    ],
)
def test_what_has_no_out_of_bag_result_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(VALUES, **settings)


def test_a_score_that_would_lack_the_smallest_class_is_refused():
    with pytest.raises(ValueError, match="only available"):
        fit(LABELS, sampling="balanced", bootstrap=False)


def test_a_scorer_for_two_classes_is_refused_for_three_before_any_tree_grows(monkeypatch):
    monkeypatch.delattr("urwald._base.Trainer")
    with pytest.raises(ValueError, match=r"3 classes.*'roc_auc_ovr'"):
        fit(LABELS, oob_score="roc_auc")


@pytest.mark.parametrize("scorer", ["f1", "roc_auc", "balanced_accuracy"])
@pytest.mark.parametrize("labels", [("no", "yes"), (datetime.date.min, datetime.date.max)])
def test_a_named_scorer_takes_labels_of_any_type(scorer, labels):
    y = (VALUES > 1).astype(int)
    named = np.array(labels, dtype=object)[y]
    assert fit(named, oob_score=scorer).oob_score_ == fit(y, oob_score=scorer).oob_score_


def test_a_metric_gets_the_criterion_data_of_the_scored_rows():
    class Scaled(urwald.Criterion):
        def statistics(self, y, data):
            return {"y": y * data}

        def impurity(self, s):
            return -((s.y / s.weight) ** 2)

    def metric(y, answers, criterion_data):
        return np.sum(answers * criterion_data)

    forest = RandomForestRegressor(3, criterion=Scaled(), oob_score=metric, random_state=0)
    answers = forest.fit(X, VALUES, criterion_data=pd.Series(WEIGHTS)).oob_prediction_
    assert np.isnan(answers).any()
    assert forest.oob_score_ == pytest.approx(np.nansum(answers * WEIGHTS))


def test_rows_that_are_never_out_are_not_scored():
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        forest = fit(VALUES + 100, n_estimators=3)
    rows = left_out(forest).any(axis=1)
    assert_array_equal(np.isnan(forest.oob_prediction_), ~rows)
    assert forest.oob_score_ == pytest.approx(score(VALUES[rows] + 100, estimates(forest)[rows]))
    assert forest.oob_score_ > -1


def test_rare_rows_with_balanced_weights_all_have_an_estimate():
    cells, y = np.random.default_rng(1).normal(size=(1000, 4)), np.arange(1000) < 20
    forest = fit(y, X=cells, class_weight="balanced", n_estimators=500)
    assert np.isfinite(forest.oob_decision_function_).all()


def test_balanced_weights_raise_the_recall_of_the_minority(shared_table):
    frame, y = shared_table("bank_marketing")
    frame = frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    minority = (y == y.value_counts().idxmin()).to_numpy()
    held_out = np.arange(len(y)) % 3 == 0

    def rise(kind):
        forests = (kind(41, class_weight=weight, random_state=0) for weight in (None, "balanced"))
        plain, balanced = (
            forest.fit(frame[~held_out], minority[~held_out])
            .predict(frame[held_out & minority])
            .mean()
            for forest in forests
        )
        return balanced - plain

    assert rise(RandomForestClassifier) > 0.75 * rise(ensemble.RandomForestClassifier) > 0.08


def test_rows_without_weight_are_neither_learnt_nor_scored():
    absent = np.arange(len(X)) % 2 == 1
    assert fit((X[:, 0] > 0) ^ absent, 1.0 - absent).oob_score_ > 0.93


@pytest.mark.parametrize("aggregation", ["mean", "vote", "oob_weighted", highest])
@pytest.mark.parametrize(
    "scheme",
    [
        {},
        {"sampling": "stratified"},
        {"sampling": "balanced"},
        {"bootstrap": False, "max_samples": 0.6},
        {"class_weight": "balanced_subsample"},
        {"max_samples": 0.98, "bootstrap": False, "n_estimators": 200},
    ],
    ids=str,
)
def test_coin_flips_are_scored_as_chance(scheme, aggregation):
    random = np.random.default_rng(2)
    cells, y = random.normal(size=(600, 3)), random.integers(2, size=600)
    assert abs(fit(y, X=cells, aggregation=aggregation, **scheme).oob_score_ - 0.5) < 0.07


@pytest.mark.parametrize("aggregation", ["mean", "oob_weighted"])
def test_groups_keep_near_duplicates_from_scoring_each_other(aggregation):
    random = np.random.default_rng(3)
    groups = np.repeat(np.arange(300), 8)
    cells = random.normal(size=(300, 4))[groups] + random.normal(size=(2400, 4)) / 1000
    y = random.integers(2, size=300)[groups]
    assert fit(y, X=cells, aggregation=aggregation).oob_score_ > 0.98
    assert abs(fit(y, X=cells, groups=groups, aggregation=aggregation).oob_score_ - 0.5) < 0.09


@pytest.mark.parametrize("y", [LABELS, VALUES], ids=["classes", "values"])
def test_auto_stops_at_the_first_size_where_the_error_has_settled(y):
    forest = fit(y, n_estimators="auto")
    curve = fit(y, n_estimators=2000).oob_curve_
    size = 100
    while size < 2000:
        quarter = size // 4
        before, last = curve[size - 2 * quarter : size].reshape(2, -1).mean(axis=1)
        if abs(before - last) <= 0.005 * last + (y is LABELS) * 0.5 / len(y):
            break
        size = min(size + size // 2, 2000)
    assert forest.n_estimators_ == len(forest.estimators_) == size
    assert_array_equal(forest.oob_curve_, fit(y, n_estimators=size).oob_curve_)
    # The last point of a curve adds up the same losses in another order.
    assert_array_equal(forest.oob_curve_[:-1], curve[: size - 1])
    assert forest.oob_curve_[-1] == pytest.approx(curve[size - 1], rel=1e-14)


@pytest.mark.parametrize("y", [np.zeros(200, int), np.full(200, 0.1)], ids=["class", "value"])
def test_auto_takes_the_fewest_trees_for_a_constant_target(y):
    assert fit(y, n_estimators="auto", oob_score=False).n_estimators_ == 100


@pytest.mark.parametrize("scorer", ["neg_log_loss", metrics.log_loss, "roc_auc_ovr", "roc_auc_ovo"])
def test_a_class_without_scored_rows_does_not_trouble_a_metric_of_probabilities(scorer):
    y = np.where(np.arange(200) < 2, -1, LABELS)
    expected = fit(y[2:], X=X[2:], oob_score=scorer).oob_score_
    assert fit(y, y >= 0, oob_score=scorer).oob_score_ == pytest.approx(expected)
    importance = urwald.permutation_importance(fit(y, n_estimators=6), X, y, metric=scorer)
    assert np.isfinite(importance.per_tree).all()
    assert importance.mean[0] > 0


@pytest.mark.parametrize("class_weight", ["balanced", [{1: 3}, {0: 2}]])
def test_class_weights_of_several_outputs_do_not_weigh_the_score(class_weight):
    y = np.c_[VALUES > 2, LABELS]
    forest = fit(y, WEIGHTS, class_weight=class_weight, n_estimators=300)
    right = (forest.oob_decision_function_.argmax(axis=1) == y).all(axis=1)
    assert forest.oob_score_ == pytest.approx(np.average(right, weights=WEIGHTS))


@pytest.mark.parametrize("unit", [1e-300, 1e299])
def test_r_squared_does_not_depend_on_the_unit(unit):
    unit = 2.0 ** np.round(np.log2(unit))
    assert fit(VALUES * unit).oob_score_ == pytest.approx(fit(VALUES).oob_score_)
