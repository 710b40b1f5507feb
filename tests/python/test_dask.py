import contextlib
import os
import pickle
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score

import urwald
from urwald._nodes import read_nodes
from urwald.dask import _windows
from urwald.dask._dealing import deal
from urwald.dask._layout import Layout, widest_layout
from urwald.dask._narrowing import Parcel, narrowed
from urwald.dask._partitions import Rows
from urwald.dask._survey import Survey, blank_model, survey

MEMORY_LIMIT = 600_000_000
# Python and its imports take 40% of so small a worker, so data must spill before the usual 60%.
EARLY_SPILL = {"distributed.worker.memory.target": 0.1}
FOR_A_BUSY_MACHINE = {
    "distributed.comm.timeouts.connect": "120s",
    "distributed.deploy.lost-worker-timeout": "600s",  # or a slow restart is taken for a loss
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}
X, Y = make_blobs(1200, 4, centers=4, cluster_std=4, shuffle=False, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "CRITICAL"}
    with (
        dask.config.set(FOR_A_BUSY_MACHINE | EARLY_SPILL),
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=MEMORY_LIMIT, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def classifier(**parameters):
    return urwald.RandomForestClassifier(**{"n_estimators": 20, "random_state": 0, **parameters})


def lazy(array, rows=300):
    return da.from_array(array, chunks=(rows, *array.shape[1:]))


def model_bytes(forest):
    return urwald._core.io.to_bytes(forest._forest, 1)


def mixed_frame():
    """Sorted by class, so that each partition lacks classes and levels."""
    color = pd.Series(np.array(["red", "green", "blue", "black"])[Y]).mask(np.arange(1200) < 400)
    frame = pd.DataFrame({"a": X[:, 0], "color": color, "size": pd.Categorical(Y * 5 + 2)})
    return frame, pd.Series(np.array(list("dcba"))[Y])


def test_a_table_in_memory_gives_the_local_forest(client):
    frame, y = mixed_frame()
    extra = {"sample_weight": np.arange(1200) % 3, "groups": np.arange(1200) // 2}
    forest = classifier(oob_score=True, class_weight="balanced", aggregation="oob_weighted")
    local = clone(forest).fit(frame, y, **extra)
    assert urwald.dask.fit(forest, frame, y, client, **extra) is forest
    assert model_bytes(forest) == model_bytes(local)
    assert forest.oob_score_ == local.oob_score_
    assert_array_equal(forest.oob_decision_function_, local.oob_decision_function_)


def test_a_forest_that_measures_its_variance_is_the_local_one(client):
    forest = urwald.RandomForestClassifier(230, min_samples_leaf=20, random_state=0)
    local = clone(forest).fit(X, Y)
    assert model_bytes(urwald.dask.fit(forest, X, Y, client)) == model_bytes(local)


@pytest.mark.parametrize("kind", [urwald.RandomForestRegressor, urwald.ExtraTreesRegressor])
def test_whole_numbers_travel_narrow_and_give_the_local_forest(client, kind):
    rng = np.random.default_rng(0)
    table = rng.integers(9, size=(1200, 8)) * [1.0, -1, 3000, 5000, 1, 1, 1, 1]
    table[1, 4:] = 256, 0.5, np.nan, -0.0  # in a row that a sample passes over
    y = table[:, :4].sum(axis=1) + rng.normal(size=1200) + 1e5 * (np.arange(1200) == 1)
    forest = kind(20, bootstrap=True, oob_score=True, random_state=0)
    sent = narrowed(forest._prepare(table, y).dataset).table.arguments[0]
    assert [column.itemsize for column in sent] == [1, 2, 2, 8, 2, 8, 8, 1]
    for given in (table, pd.DataFrame(table).astype({0: "category", 1: int})):
        local = clone(forest).fit(given, y)
        assert model_bytes(urwald.dask.fit(forest, given, y)) == model_bytes(local)


def test_columns_of_zeros_and_ones_travel_as_bits(client):
    table = np.c_[np.random.default_rng(0).integers(2, size=(1199, 100)), X[1:, 0]]
    table[1, 0] = 2
    assert len(pickle.dumps(Parcel(classifier()._prepare(table, Y[1:]).dataset))) < table.size / 2
    forest = urwald.dask.fit(classifier(), table, Y[1:])
    assert model_bytes(forest) == model_bytes(classifier().fit(table, Y[1:]))


def test_warm_starts_sparse_tables_and_quantiles(client):
    sparse = scipy.sparse.csr_array(X)
    forest = classifier(n_estimators=3, warm_start=True).fit(sparse, Y)
    urwald.dask.fit(forest.set_params(n_estimators=20), sparse, Y)
    assert model_bytes(forest) == model_bytes(classifier().fit(sparse, Y))
    local = clone(forest).fit(sparse, Y).set_params(n_estimators=23).fit(X[::-2], Y[::-2])
    urwald.dask.fit(forest.set_params(n_estimators=23), X[::-2], Y[::-2])
    assert model_bytes(forest) == model_bytes(local)
    quantile = urwald.QuantileForestRegressor(20, random_state=0)
    fits = urwald.dask.fit(clone(quantile), X, X[:, 0]), quantile.fit(X, X[:, 0])
    assert_array_equal(*(fit.predict(X, quantiles=[0.1]) for fit in fits))


def test_python_criteria_reach_the_workers(client):
    for power in (3, 9):  # Registering again must not leave the workers with the first.
        urwald.register_criterion("on_dask")(lambda p, power=power: 1 - (p**power).sum(axis=-1))
        forest = urwald.dask.fit(classifier(criterion="on_dask"), X, Y)
        assert model_bytes(forest) == model_bytes(clone(forest).fit(X, Y))

    class Ratio(urwald.Criterion):
        def statistics(self, y, data):
            return {"y": y, "exposure": data}

        def leaf_value(self, s):
            return s.y / s.exposure

        def impurity(self, s):
            return -(self.leaf_value(s) ** 2)

    exposure = 1 + X[:, 0] ** 2
    forest = urwald.RandomForestRegressor(4, criterion=Ratio(), max_depth=3)
    for table in (X, lazy(X)):
        urwald.dask.fit(forest, table, 4 * exposure, criterion_data=exposure)
        assert forest.predict(X) == pytest.approx(4)


def test_rows_sorted_by_class_give_a_good_forest(client):
    held = np.arange(1200) % 3 == 0
    forest = classifier(n_estimators=60, oob_score=True)
    local = clone(forest).fit(X[~held], Y[~held]).score(X[held], Y[held])
    urwald.dask.fit(forest, lazy(X[~held], 200), lazy(Y[~held], 200))
    assert forest.score(X[held], Y[held]) > local - 0.03
    assert forest.oob_score_ == pytest.approx(local, abs=0.05)
    assert forest.oob_error_ == pytest.approx(1 - forest.oob_score_)
    assert not hasattr(forest, "oob_decision_function_")
    assert not hasattr(forest, "oob_curve_")


def test_each_row_is_in_one_shard(client):
    ids = np.arange(90.0)
    forest = urwald.RandomForestRegressor(3, bootstrap=False, min_samples_split=2)
    urwald.dask.fit(forest, lazy(ids[:, None], 20), ids, shards=3)
    trees = [read_nodes(forest._forest, i) for i in range(3)]
    seen = [nodes.values[nodes.is_leaf, 0] for nodes in trees]
    assert_array_equal(np.sort(np.concatenate(seen)), ids)
    assert [len(rows) for rows in seen] == [30, 30, 30]
    with pytest.warns(UserWarning, match="25% of the rows unused"):
        urwald.dask.fit(forest, lazy(ids[:, None], 20), ids, shards=4)


def test_windows_of_shards_overlap_and_score_only_rows_they_lack(client):
    ids = np.arange(90.0)
    forest = urwald.RandomForestRegressor(3, bootstrap=False, min_samples_split=2)
    urwald.dask.fit(forest, lazy(ids[:, None], 20), ids, shards=3, shards_per_tree=2)
    trees = [read_nodes(forest._forest, i) for i in range(3)]
    seen = np.concatenate([nodes.values[nodes.is_leaf, 0] for nodes in trees])
    assert_array_equal(np.sort(seen), np.repeat(ids, 2))

    coins = np.random.default_rng(0).integers(2, size=len(X))
    forest = urwald.dask.fit(classifier(n_estimators=100, oob_score=True), lazy(X), coins)
    assert forest.score(X, coins) > 0.95
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.05)
    urwald.dask.fit(forest, lazy(X), Y, groups=np.arange(1200) % 5, shards=8, shards_per_tree=7)
    assert forest.oob_score_ > 0.5  # though some shards are empty
    for wrong in ({"shards_per_tree": 2}, {"shards": 2, "shards_per_tree": 2}):
        with pytest.raises(ValueError, match="shards_per_tree"):
            urwald.dask.fit(forest, lazy(X), Y, **wrong)


def test_a_class_with_one_row_in_each_partition_reaches_every_shard():
    labels = np.arange(80) == 0
    part = Rows(X[:80], labels, None, None, None)
    hands = [deal(part, 80 * i, shards=8, wanted=8, seed=0, by_class=True) for i in range(200)]
    rare = np.sum([[piece.y.sum() for piece in hand] for hand in hands], axis=0)
    assert rare.min() > 10  # of 25


def test_shards_on_which_the_score_is_undefined_do_not_hide_the_others(client):
    table = X + 100 * (np.arange(1200) < 5)[:, None]
    forest = classifier(oob_score="roc_auc")
    urwald.dask.fit(forest, lazy(table), np.arange(1200) < 5, shards=8, shards_per_tree=7)
    assert forest.oob_score_ == 1
    weights = np.arange(1200) < 6  # Some shards weigh nothing.
    forest = classifier(oob_score=True)
    urwald.dask.fit(forest, lazy(X), Y, sample_weight=weights, shards=8, shards_per_tree=7)
    assert forest.oob_score_ == 1


def test_a_warm_start_knows_which_columns_the_shards_took_for_categories(client):
    table = np.c_[X, Y]
    forest = urwald.dask.fit(classifier(categorical_features=[4]), lazy(table), Y)
    forest.set_params(n_estimators=21, warm_start=True, categorical_features="from_dtype")
    with pytest.raises(ValueError, match="makes column 4 numeric"):
        forest.fit(table, Y)


def test_a_task_that_is_repeated_on_other_threads_grows_the_same_trees(monkeypatch):
    rows = Rows(X, Y, None, None, None)
    blank = blank_model([survey(rows, 0, classifier())], classifier()._task)
    grower = _windows.WindowGrower(classifier(), blank, 0, Layout(2), most_threads=2)
    monkeypatch.setattr(_windows, "_NEGLIGIBLE_BYTES", 0)
    monkeypatch.setattr(_windows, "MODEL_BYTES_PER_ROW", 0)

    def grow(threads):
        monkeypatch.setattr(_windows, "worker_threads", lambda _: threads)
        return grower.grow([rows], range(40))

    assert grow(1) == grow(2)


def test_trees_that_overfill_a_task_are_left_to_the_next(client):
    def allow(least, per_row):
        _windows._NEGLIGIBLE_BYTES, _windows.MODEL_BYTES_PER_ROW = least, per_row

    def fit(room):
        client.run(allow, room, room)
        forest = classifier(oob_score="neg_log_loss")
        return model_bytes(urwald.dask.fit(forest, lazy(X), Y)), forest.oob_score_

    try:
        assert fit(room=0) == fit(room=10**9)
    finally:
        client.run(allow, _windows._NEGLIGIBLE_BYTES, _windows.MODEL_BYTES_PER_ROW)


def test_partitions_that_lack_classes_and_levels(client):
    frame, y = mixed_frame()
    y[1199] = "rare"
    parts = dd.from_pandas(frame.assign(y=y), npartitions=6)
    parts = parts.map_partitions(lambda part: part[(part.index < 600) | (part.index >= 800)])
    forest = classifier(class_weight="balanced", sampling="stratified")
    urwald.dask.fit(forest, parts[list(frame)], parts["y"], shards=3)
    kept = parts.compute()
    local = classifier(random_state=1).fit(kept[list(frame)], kept["y"])
    assert urwald.merge([forest, local]).n_estimators_ == 40  # which needs equal schemas
    assert forest.score(frame, y) > 0.99

    predicted = urwald.dask.predict(forest, parts[list(frame)]).compute()
    assert_array_equal(predicted.index, kept.index)
    assert_array_equal(predicted, forest.predict(kept[list(frame)]))
    shares = urwald.dask.predict(forest, parts[list(frame)], method="predict_proba").compute()
    assert list(shares) == list(forest.classes_)


def test_the_result_does_not_depend_on_how_y_is_cut(client):
    table = da.from_array(X, chunks=(300, 3))
    targets = Y, lazy(Y), lazy(Y, 170), dd.from_pandas(pd.Series(Y), npartitions=7)
    assert len({model_bytes(urwald.dask.fit(classifier(), table, y)) for y in targets}) == 1


def test_weights_and_groups_on_partitions(client):
    wrong = np.arange(1200) % 2 == 1
    y = (X[:, 0] > 0) ^ wrong
    forest = urwald.dask.fit(classifier(oob_score=True), lazy(X), y, sample_weight=1.0 - wrong)
    assert forest.oob_score_ > 0.95

    groups = np.arange(1200) % 200
    coins = np.random.default_rng(0).integers(2, size=200)[groups]
    forest = classifier(oob_score="roc_auc")
    urwald.dask.fit(forest, lazy(X[groups]), coins, groups=groups.astype(str))
    assert forest.oob_score_ < 0.65
    assert roc_auc_score(coins, forest.predict_proba(X[groups])[:, 1]) > 0.8


def test_prediction_is_lazy_and_by_partition(client):
    forest = classifier().fit(X, Y)
    expected = forest.predict(X), forest.predict_proba(X)
    table = da.from_array(X, chunks=(500, 3))
    results = [urwald.dask.predict(forest, table, method=m) for m in ("predict", "predict_proba")]
    forest.fit(X, Y[::-1])
    for result, wanted in zip(results, expected, strict=True):
        assert (result.chunks[0], result.shape) == ((500, 500, 200), wanted.shape)
        assert_array_equal(result.compute(), wanted)


def test_errors_reach_the_caller_and_keep_the_earlier_fit(client):
    forest = classifier().fit(X, Y)
    before = model_bytes(forest)
    with pytest.raises(ValueError, match="y contains NaN"):
        urwald.dask.fit(forest, lazy(X), np.where(Y == 3, np.nan, Y))
    last = np.arange(len(X)) == len(X) - 1
    place = f"partition {lazy(X).numblocks[0] - 1}: .* at row {lazy(X).chunks[0][-1] - 1};"
    with pytest.raises(ValueError, match=place):
        urwald.dask.fit(urwald.RandomForestRegressor(2), lazy(X), np.where(last, np.nan, Y))
    with pytest.raises(ValueError, match=place):
        urwald.dask.fit(forest, lazy(X), Y, sample_weight=np.where(last, -1, 1))
    with pytest.raises(ValueError, match="X has 1200 rows and y has 1199"):
        urwald.dask.fit(forest, lazy(X), Y[1:])
    with pytest.raises(ValueError, match="quantile forest needs X in memory"):
        urwald.dask.fit(urwald.QuantileForestRegressor(), lazy(X), Y)
    assert model_bytes(forest) == before


def test_a_tree_gets_the_rows_that_memory_allows_however_many_trees_there_are():
    gigabyte = [Survey(rows=10**7, cells=25 * 10**7, size=10**9)]
    limits = np.inf, 28e9, 16e9, 4e9, 1e9
    shares = [widest_layout(gigabyte, 500, 1, limit).share for limit in limits]
    assert shares[0] == 7 / 8
    assert shares == sorted(set(shares), reverse=True)
    for share, limit in zip(shares[1:], limits[1:], strict=True):
        assert limit / 50 < share * 10**9 < limit / 20
        assert widest_layout(gigabyte, 50_000, 1, limit).share == share
    assert widest_layout(gigabyte, 500, 16, 4e9).share < shares[3]


@pytest.mark.parametrize("given", [np.asarray, pd.DataFrame])
def test_columns_with_few_values_leave_room_for_more_rows(given):
    def share(table):
        found = survey(Rows(given(table), Y, None, None, None), 0, classifier())
        return widest_layout([found] * 1000, 500, 1, 1e9).share

    table = np.random.default_rng(0).random((1200, 40))
    assert share(table.round()) > 1.3 * share(table)


def test_a_table_larger_than_the_memory_of_a_worker(client):
    def block(index):
        rows = np.random.default_rng(index).integers(8, size=(10_000, 200), dtype=np.uint8)
        return rows.astype(np.float64)

    def rule(table):
        return table[:, 0] > table[:, 1]

    blocks = [da.from_delayed(dask.delayed(block)(i), (10_000, 200), float) for i in range(40)]
    table = da.concatenate(blocks)
    assert table.nbytes > MEMORY_LIMIT
    workers = set(client.nthreads())
    forest = classifier(max_features=None, max_samples=2000)
    urwald.dask.fit(forest, table, rule(table))
    assert forest.score(block(40), rule(block(40))) == 1
    assert set(client.nthreads()) == workers


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"pip install .*dask"):
        urwald.dask.fit(classifier(), X, Y)


@pytest.mark.parametrize("prepare", [np.asarray, lazy])
def test_a_killed_worker_changes_nothing(client, tmp_path, prepare):
    client.wait_for_workers(2, timeout=300)
    token, parent = str(tmp_path / "token"), os.getpid()

    class Fatal(urwald.Criterion):
        def statistics(self, y, data):
            if os.getpid() != parent:
                with contextlib.suppress(FileNotFoundError):
                    os.remove(token)  # Only one worker can succeed.
                    os._exit(1)
            return {"y": y}

        def impurity(self, s):
            return -((s.y / s.weight) ** 2)

    def fit():
        forest = urwald.RandomForestRegressor(20, criterion=Fatal(), oob_score=True, random_state=0)
        urwald.dask.fit(forest, prepare(X), X[:, 0] * Y)
        return model_bytes(forest), forest.oob_score_

    calm = fit()
    (tmp_path / "token").touch()
    assert fit() == calm
    assert not os.path.exists(token)
