"""Saved size, and the time to save and load, against pickling scikit-learn's forest.

Both libraries grow the same forest. Every time is the best of three. `save` waits for the disk,
so for the comparison of files the pickle is synced too.
"""

import os
import pickle
import tempfile
from pathlib import Path

import sklearn.ensemble
import tables

import urwald


def write_pickle(model, path):
    with path.open("wb") as file:
        pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)
        file.flush()
        os.fsync(file.fileno())


def read_pickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def measure(model, save, load, path):
    data = pickle.dumps(model, pickle.HIGHEST_PROTOCOL)
    calls = {
        "save, ms": lambda: save(model, path),
        "load, ms": lambda: load(path),
        "pickle.dumps, ms": lambda: pickle.dumps(model, pickle.HIGHEST_PROTOCOL),
        "pickle.loads, ms": lambda: pickle.loads(data),
    }
    times = {what: 1000 * tables.best_time(call) for what, call in calls.items()}
    return {"file, MB": path.stat().st_size / 1e6} | times


def compare(table, path):
    X, _, y, _ = table.split()
    kind = "RandomForestClassifier" if table.classification else "RandomForestRegressor"
    ours, peer = (
        getattr(library, kind)(**tables.forest_settings(table)).fit(X, y)
        for library in (urwald, sklearn.ensemble)
    )
    ours = measure(ours, type(ours).save, urwald.load, path)
    peer = measure(peer, write_pickle, read_pickle, path)
    return [[table.name, what, ours[what], peer[what], peer[what] / ours[what]] for what in ours]


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="TABLE")
    parser.add_argument("--rows", type=int, default=60_000, help="at most this many rows a table")
    arguments = parser.parse_args()
    real = ["covertype", "adult", "letters", "california_housing"] if arguments.data else []
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.names or [*tables.GENERATED, *real]:
            table = tables.load(name, arguments.data, arguments.rows)
            lines += compare(table, Path(folder) / "model")
    print(tables.markdown(["table", "measure", "urwald", "scikit-learn", "ratio"], lines))


if __name__ == "__main__":
    main()
