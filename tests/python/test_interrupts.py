"""Ctrl-C stops every long call within a second, on every instruction set."""

import signal
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import urwald

pytestmark = [pytest.mark.usefixtures("isa"), pytest.mark.filterwarnings("ignore::UserWarning")]

# With alternating targets each split takes off one row, so paths are thousands of nodes long.
ROWS = np.arange(1500)
MANY = np.arange(1_000_000)
QUERIES = np.tile(ROWS, 700)[:, None]


def interrupt(call):
    """Raise the signal of Ctrl-C after a little work. Processor time ignores a busy machine."""
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    assert time.process_time() - start < 0.1 + 1


@pytest.mark.parametrize(
    "estimator",
    [
        urwald.DecisionTreeClassifier(n_jobs=2),
        urwald.DecisionTreeRegressor(criterion="absolute_error", max_leaf_nodes=10**6, n_jobs=1),
        urwald.RandomForestClassifier(4, bootstrap=False, criterion="entropy", n_jobs=2),
        urwald.RandomForestRegressor("auto", n_jobs=1),
        urwald.ExtraTreesClassifier(n_jobs=1),
        urwald.ExtraTreesRegressor(n_jobs=2),
        urwald.QuantileForestRegressor(n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_interrupted_fit_leaves_the_earlier_one(estimator):
    few = ROWS[:20, None]
    before = estimator.fit(few, ROWS[:20] // 7).predict(few)
    interrupt(lambda: estimator.fit(MANY[:, None], MANY % 2))
    assert_array_equal(estimator.predict(few), before)


@pytest.fixture(scope="module")
def deep():
    forest = urwald.QuantileForestRegressor(30, bootstrap=False, min_samples_split=2, n_jobs=1)
    forest.fit(ROWS[:, None], ROWS % 2)
    return forest, urwald.ForestNeighbors(forest, ROWS[:, None], ROWS % 2)


CALLS = {
    "predict": lambda forest, _: forest.predict(QUERIES),
    "return_std": lambda forest, _: forest.predict(QUERIES, return_std=True),
    "predict_trees": lambda forest, _: forest.predict_trees(QUERIES[:200_000]),
    "apply": lambda forest, _: forest.apply(QUERIES[:200_000]),
    "decision_path": lambda forest, _: forest.decision_path(QUERIES[:20_000]),
    "quantiles": lambda forest, _: forest.predict(QUERIES, quantiles=[0.5]),
    "shap_values": lambda forest, _: urwald.shap_values(forest, QUERIES),
    "permutation_importance": lambda forest, _: urwald.permutation_importance(
        forest, QUERIES, QUERIES[:, 0] % 2, oob=False
    ),
    "weights": lambda _, neighbors: neighbors.weights(QUERIES),
    "kneighbors": lambda _, neighbors: neighbors.kneighbors(QUERIES, 1),
    "proximity": lambda _, neighbors: neighbors.proximity(QUERIES),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_interrupted_call_leaves_the_forest(deep, call):
    interrupt(lambda: call(*deep))
    assert_array_equal(deep[0].predict(ROWS[:9, None]), ROWS[:9] % 2)


def test_standard_errors_are_interrupted():
    forest = urwald.RandomForestRegressor(300, n_jobs=1).fit(ROWS[:, None], ROWS % 2)
    interrupt(lambda: forest.standard_error(QUERIES))


@pytest.mark.parametrize("method", ["iterative", "proximity"])
def test_imputation_is_interrupted(method):
    X = np.c_[MANY % 2, np.where(MANY % 9, MANY, np.nan)]
    interrupt(lambda: urwald.ForestImputer(method=method, n_jobs=1).fit(X, MANY % 2))
