"""Measures one library on one table, in a process of its own. Needs Linux, for peak memory."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from peers import PEERS, Unsupported
from tables import best_time, error, forest_settings

WARM_UP_ROWS = 300
ERROR_MARGIN = 1.25
"""A library whose error is above this multiple of the best is no rival, however fast."""


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def run_python(name, table, split, settings, repeats, budget, fit_only):
    X, X_test, y, y_test = split
    library = PEERS[name](table, **settings)
    few = np.arange(min(WARM_UP_ROWS, len(y)))
    if table.classification:
        few = np.union1d(few, np.unique(y, return_index=True)[1])
    library.fit(X[few], y[few]).predict(X_test[:WARM_UP_ROWS])

    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = megabytes("VmRSS")
    fit = best_time(lambda: library.fit(X, y), 1)
    result = {"memory": max(megabytes("VmHWM") - before, 0.0), "fit": fit}
    if getattr(library, "serves_only", False):
        result = {}
    elif repeats > 1 and fit < budget:
        result["fit"] = min(fit, best_time(lambda: library.fit(X, y), repeats - 1, budget - fit))

    result["error"] = error(y_test, library.predict(X_test), table.classification)
    if not fit_only:
        result["predict"] = best_time(lambda: library.predict(X_test), repeats, budget / 4)
        if name == "urwald" and table.classification:
            result["proba"] = best_time(lambda: library.model.predict_proba(X_test), repeats)
        if "fit" in result:
            result["saved"] = library.saved_bytes() / 1e6
    return result | {"version": version(name)}


def run_ranger(table, split, settings, repeats, budget):
    if settings.get("kind", "RandomForest") != "RandomForest":
        raise Unsupported
    X, X_test, y, y_test = split
    job = settings | {"classification": int(table.classification), "columns": X.shape[1]}
    job = {"max_depth": 0, "repeats": repeats, "budget": budget} | job
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"X": X, "X_test": X_test, "y": y}.items():
            array.T.astype(np.float64).tofile(Path(folder, name))
        Path(folder, "job").write_text("".join(f"{k}: {v}\n" for k, v in job.items()))
        script = Path(__file__).with_name("ranger.R").resolve()
        subprocess.run(["Rscript", script], cwd=folder, check=True)
        result = json.loads(Path(folder, "result").read_text())
        predicted = np.fromfile(Path(folder, "predicted"))
    return result | {"error": error(y_test, predicted, table.classification)}


def measure(name, table, *, repeats=3, budget=5.0, fit_only=False, environment=None, **settings):
    """Seconds to fit and to predict, error, and MB of peak memory and of the saved model.

    `settings` change the standard forest. The result is None if the library lacks the model, and
    ``{"failed": reason}`` if its process ended with an error.
    """
    settings = forest_settings(table) | settings
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("OPENBLAS_", "OMP_"))}
    variables |= {"OMP_NUM_THREADS": str(settings["n_jobs"])} | (environment or {})
    task = type(table)(table.name, table.X[:0], table.y[:0], table.classification)
    with tempfile.TemporaryDirectory() as folder:
        for i, array in enumerate(table.split()):
            np.save(Path(folder, f"{i}.npy"), array)
        job = (name, task, settings, repeats, budget, fit_only)
        Path(folder, "job").write_bytes(pickle.dumps(job))
        command = [sys.executable, __file__, folder]
        process = subprocess.run(command, env=variables, capture_output=True, text=True)
        if process.returncode == 0:
            return json.loads(Path(folder, "result").read_text())
    print(f"{name} failed on {table.name}:\n{process.stderr[-1000:]}", file=sys.stderr)
    return {"failed": process.stderr.strip().rpartition("\n")[2] or f"exit {process.returncode}"}


def best_peer(results, figure):
    """The name of the peer with the least `figure` among those with a competitive error."""
    least_error = min((r["error"] for r in results.values() if r and "error" in r), default=0)
    rivals = {
        name: result[figure]
        for name, result in results.items()
        if name != "urwald" and figure in (result or {})
        if figure in ("memory", "saved") or result["error"] <= ERROR_MARGIN * least_error
    }
    return min(rivals, key=rivals.get, default=None)


def main(folder):
    name, table, settings, repeats, budget, fit_only = pickle.loads((folder / "job").read_bytes())
    split = [np.load(folder / f"{i}.npy") for i in range(4)]
    try:
        if name == "ranger":
            result = run_ranger(table, split, settings, repeats, budget)
        else:
            result = run_python(name, table, split, settings, repeats, budget, fit_only)
    except Unsupported:
        result = None
    (folder / "result").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
