"""Forks, threads and memory. Saving's own accidents are tested with the format."""

import gc
import multiprocessing
import pickle
import resource
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import urwald

# These tests fork on purpose, while OpenMP has threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

X = np.random.default_rng(0).random((400, 4))
Y = X.sum(axis=1)


def in_child(work):
    """Run `work` in a forked process, whose limits and crashes stay its own."""
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def memory():
    """The process's address space, resident memory, and the part of that in files, in bytes."""
    pages = Path("/proc/self/statm").read_text().split()[:3]
    return [int(count) * resource.getpagesize() for count in pages]


@pytest.mark.usefixtures("isa")
def test_a_forked_child_can_fit_after_a_threaded_fit():
    forest = urwald.RandomForestRegressor(20, n_jobs=2, random_state=0)
    expected = forest.fit(X, Y).predict(X)
    in_child(lambda: assert_array_equal(forest.fit(X, Y).predict(X), expected))


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_running_out_of_memory_on_a_worker_leaves_the_earlier_fit():
    def work():
        forest = urwald.RandomForestRegressor(8, n_jobs=2, min_samples_split=2).fit(X, Y)
        before = forest.predict(X)
        wide = np.random.default_rng(0).random((400, 2000))  # Leaves of 16 KB.
        resource.setrlimit(resource.RLIMIT_AS, (memory()[0] + 2**26, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError):
            forest.set_params(n_estimators=5000).fit(X, wide)
        with pytest.raises(MemoryError):
            forest.predict_trees(np.broadcast_to(X[0], (10**8, 4)))
        assert_array_equal(forest.predict(X), before)

    in_child(work)


@pytest.mark.usefixtures("isa")
def test_many_threads_predict_at_once():
    forest = urwald.RandomForestRegressor(20).fit(X, Y)
    batches = [X[start:] for start in range(0, 400, 7)]
    with ThreadPoolExecutor(8) as pool:
        for batch, answers in zip(batches, pool.map(forest.predict, batches), strict=True):
            assert_array_equal(answers, forest.predict(batch))


def test_a_prediction_during_a_refit_comes_from_one_model():
    frame = pd.DataFrame({"a": X[:, 0], "b": np.where(Y > 2, "u", "v")})
    jobs = [(frame, np.where(Y > 2, "no", "yes")), (frame[["b", "a"]], (Y * 3).astype(int))]
    forest = urwald.RandomForestClassifier(3, random_state=0, n_jobs=1)
    valid = [forest.fit(*job).predict(frame).tolist() for job in jobs]
    with ThreadPoolExecutor(1) as pool:
        refits = pool.submit(lambda: [forest.fit(*job) for job in jobs * 60])
        while not refits.done():
            assert forest.predict(frame).tolist() in valid
    assert len(refits.result()) == 120


def test_a_forest_does_not_keep_its_table_and_needs_no_cycle_collector():
    table = X.copy()
    forest = urwald.RandomForestRegressor(40, oob_score=True).fit(table, Y)
    forest.estimators_[0].get_depth()
    references = weakref.ref(table), weakref.ref(forest._fitted)
    gc.disable()
    try:
        del table
        assert references[0]() is None
        del forest
        assert references[1]() is None
    finally:
        gc.enable()


def growth_over_ten_thousand_rounds():
    table = np.array([[1.5, "a"], [2.5, "b"], [None, "a"], [4, "c"]], dtype=object)
    forest = urwald.RandomForestClassifier(2, n_jobs=1, random_state=0)

    def resident_after(rounds):
        for _ in range(rounds):
            pickle.loads(pickle.dumps(forest.fit(table, [0, 1, 0, 1]))).predict(table)
        gc.collect()
        _, resident, of_files = memory()
        return resident - of_files  # The system drops and rereads the pages of files as it likes.

    warm = resident_after(500)
    return resident_after(10_000) - warm


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_ten_thousand_rounds_leak_nothing():
    # In a new interpreter, since a fork would inherit whatever heap the other tests have left.
    code = "import test_processes as t; print(t.growth_over_ten_thousand_rounds())"
    growth = int(subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent))
    assert growth < 10_000 * 50
