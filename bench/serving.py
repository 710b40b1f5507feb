"""Times what a fitted forest is asked for: single rows, probabilities, and out-of-bag results.

Single rows are 200 different held-out rows in turn. Every library serves them on one thread and on
two, and its better time counts.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import tables
from peers import PEERS, Unsupported
from tables import best_time, forest_settings, markdown
from threadpoolctl import threadpool_limits

from urwald._core import model as core

TABLES = ["adult", "letters", "california_housing", "breast_cancer"]
RIVALS = ["aoclda", "onnxruntime", "scikit-learn"]
ROWS = 200
HERE = Path(__file__).resolve().parent


def microseconds_a_row(library, X):
    rows = [X[i : i + 1].copy() for i in range(len(X))]
    predict = library.predict
    if best_time(lambda: predict(rows[0])) > 1e-3:
        rows = rows[:5]
    return best_time(lambda: [predict(row) for row in rows], 30, 1.0) / len(rows) * 1e6


def from_python(name, table, X, y, rows):
    times = []
    for threads in 1, 2:
        try:
            library = PEERS[name](table, **forest_settings(table) | {"n_jobs": threads})
        except Unsupported:
            return None
        library.fit(X, y)
        with threadpool_limits(threads):
            times.append(microseconds_a_row(library, rows))
    return min(times)


def from_cpp(folder, forest, rows):
    forest.save(folder / "model")
    rows.tofile(folder / "rows")
    output = subprocess.check_output([folder / "serve_row", folder / "model", folder / "rows"])
    return float(output.split()[0]) * 1e6


def on_avx2(function):
    before = core.active_isa()
    core.set_active_isa("avx2")
    seconds = best_time(function, 20, 2.0)
    core.set_active_isa(before)
    return seconds


def measure(table, folder):
    """A row of each of the two reports."""
    X, X_test, y, _ = table.split()
    rows = X_test[:ROWS]
    ours, *theirs = (from_python(name, table, X, y, rows) for name in ["urwald", *RIVALS])
    library = PEERS["urwald"](table, **forest_settings(table))
    forest = library.fit(X, y).model
    cpp, fastest = from_cpp(folder, forest, rows), min(filter(None, theirs))

    predict = best_time(lambda: forest.predict(X_test), 20, 2.0)
    proba = None
    if table.classification:
        proba = best_time(lambda: forest.predict_proba(X_test), 20, 2.0) / predict
    avx2 = predict / on_avx2(lambda: forest.predict(X_test))
    fit = best_time(lambda: library.new().fit(X, y), 5, 4.0)
    scored = best_time(lambda: library.new(oob_score=True).fit(X, y), 5, 4.0)
    return (
        [table.name, ours, cpp, *theirs, fastest / ours, fastest / cpp],
        [table.name, predict * 1e3, proba, avx2, fit * 1e3, scored / fit],
    )


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = ["-std=c++17", "-O2", "-ffp-contract=off", f"-I{HERE.parent}/cpp/include"]
        compiler = os.environ.get("CXX", "c++")
        command = [compiler, *flags, HERE / "serve_row.cpp", "-o", folder / "serve_row"]
        subprocess.run(command, check=True)
        results = [measure(tables.load(name, arguments.data), folder) for name in arguments.tables]
    single, batch = zip(*results, strict=True)
    header = ["one row, µs", "urwald", "urwald in C++", *RIVALS, "speed-up", "in C++"]
    print(markdown(header, single), end="\n\n")
    header = [
        "batch",
        "predict, ms",
        "proba / predict",
        "speed on AVX2",
        "fit, ms",
        "with OOB / fit",
    ]
    print(markdown(header, batch))


if __name__ == "__main__":
    main()
