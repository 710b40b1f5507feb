"""Training on a local Dask cluster of two one-thread workers.

Three measurements: the time against two local threads on covertype; the error on covertype sorted
by class, as a Dask array, against a local fit; and a generated table that is larger than a
worker's memory limit.
"""

import time

import dask.array as da
import numpy as np
import tables
from distributed import Client, LocalCluster
from sklearn.base import clone

import urwald

PARTS = ["speed", "sorted", "large"]


def two_workers(memory_limit):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "ERROR"}
    return LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory_limit, **options)


def speed(client, forest, X, y, repeats):
    local, remote = clone(forest).set_params(n_jobs=2), clone(forest)
    urwald.dask.fit(remote, X[:100], y[:100], client)  # The workers import urwald.
    here = tables.best_time(lambda: local.fit(X, y), repeats)
    there = tables.best_time(lambda: urwald.dask.fit(remote, X, y, client), repeats)
    if not np.array_equal(local.predict_proba(X[:5000]), remote.predict_proba(X[:5000])):
        raise SystemExit("the two forests differ")
    header = ["table", "two workers, s", "two local threads, s", "ratio"]
    return tables.markdown(header, [["covertype", there, here, there / here]])


def sorted_by_class(client, forest, X, X_test, y, y_test):
    order = np.argsort(y, kind="stable")
    X, y = X[order], y[order]
    step = -(-len(y) // 16)
    blocks = client.scatter([X[i : i + step] for i in range(0, len(y), step)])
    sizes = np.diff([*range(0, len(y), step), len(y)]).tolist()
    lazy = da.concatenate(
        [da.from_delayed(b, (n, X.shape[1]), X.dtype) for b, n in zip(blocks, sizes, strict=True)]
    )
    rows = []
    ways = {"local": None, "default": {}, "2 shards": {"shards": 2}, "8 shards": {"shards": 8}}
    for name, how in ways.items():
        fitted = clone(forest).set_params(oob_score=True)
        fitted.fit(X, y) if how is None else urwald.dask.fit(fitted, lazy, y, **how)
        error = 1 - fitted.score(X_test, y_test)
        ratio = error / rows[0][1] if rows else 1.0
        rows.append([name, error, ratio, fitted.oob_error_])
    return tables.markdown(["sorted by class", "held-out error", "ratio", "out-of-bag error"], rows)


def rule(X):
    return (X[:, 0] + X[:, 1] > 1).astype(np.int8)


def larger_than_memory(limit, rows, columns=100):
    X = da.random.default_rng(0).random((rows, columns), chunks=(25_000, columns))
    forest = urwald.RandomForestClassifier(40, max_depth=8, max_samples=20_000, random_state=0)
    with two_workers(limit) as cluster, Client(cluster) as client:
        workers = set(client.nthreads())
        start = time.perf_counter()
        urwald.dask.fit(forest, X, rule(X), client)
        seconds = time.perf_counter() - start
        lost = len(workers - set(client.nthreads()))
    X_test = np.random.default_rng(1).random((20_000, columns))
    row = [X.nbytes / 1e6, limit / 1e6, seconds, 1 - forest.score(X_test, rule(X_test)), lost]
    header = ["table, MB", "limit of a worker, MB", "fit, s", "held-out error", "workers lost"]
    return tables.markdown(header, [row])


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    if {"speed", "sorted"} & set(arguments.only):
        X, X_test, y, y_test = tables.load("covertype", arguments.data).split()
        forest = urwald.RandomForestClassifier(arguments.trees, random_state=0)
        with two_workers("auto") as cluster, Client(cluster) as client:
            if "speed" in arguments.only:
                print(speed(client, forest, X, y, arguments.repeats), end="\n\n", flush=True)
            if "sorted" in arguments.only:
                print(sorted_by_class(client, forest, X, X_test, y, y_test), end="\n\n", flush=True)
    if "large" in arguments.only:
        print(larger_than_memory(limit=600_000_000, rows=1_250_000))


if __name__ == "__main__":
    main()
