"""Permutation importance against ranger and YDF, and SHAP values against the shap package.

Importance is timed with its fit, since the peers compute it while they fit. "agreement" is the
correlation of the importances with ranger's, or the largest difference between the SHAP values.
The shap package's time leaves out the making of its explainer.
ranger needs Rscript and the R package of that name.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tables
from peers import PEERS
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1

import urwald

# The first use of ranger loads its library, so a small fit comes before the one that is timed.
RANGER = """
given <- commandArgs(TRUE)
size <- as.integer(given[-1])
cells <- matrix(readBin(given[1], "double", size[1] * (size[2] + 1)), size[1], byrow = TRUE)
x <- cells[, -1]
colnames(x) <- paste0("x", seq_len(size[2]))
y <- if (size[3]) factor(cells[, 1]) else cells[, 1]
grow <- function(trees) ranger::ranger(
  x = x, y = y, num.trees = trees, mtry = size[5], num.threads = size[6], seed = 1,
  importance = "permutation", verbose = FALSE)
invisible(grow(1))
seconds <- system.time(forest <- grow(size[4]))[["elapsed"]]
cat(seconds, forest$variable.importance)
"""


def ranger(table, settings):
    """Its seconds and its importances. Its node sizes are Breiman's, like urwald's defaults."""
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "cells"), Path(folder, "fit.R")
        np.column_stack([table.y, table.X]).astype(np.float64).tofile(data)
        script.write_text(RANGER)
        sizes = [settings[name] for name in ("n_estimators", "max_features", "n_jobs")]
        command = ["Rscript", script, data, *table.X.shape, int(table.classification), *sizes]
        printed = subprocess.check_output(list(map(str, command)), text=True)
    seconds, *importances = map(float, printed.split())
    return seconds, importances


def importance_rows(table, trees):
    settings = tables.forest_settings(table) | {"n_estimators": trees}
    results = []

    def ours(**changes):
        forest = PEERS["urwald"](table, **settings | changes).fit(table.X, table.y).model
        results.append(urwald.permutation_importance(forest, table.X, table.y).mean)

    def ydf():
        learner = PEERS["ydf"](table, **settings).new(
            compute_oob_performances=True, compute_oob_variable_importances=True
        )
        learner.train({"X": table.X, "y": table.y})

    job = f"fit and importance, {trees} trees"
    yield job, "ydf", tables.best_time(ours), tables.best_time(ydf, budget=2), None
    breiman = {"min_samples_leaf": 1, "min_samples_split": 2 if table.classification else 6}
    seconds = tables.best_time(lambda: ours(**breiman))
    theirs, importances = ranger(table, settings)
    yield job, "ranger", seconds, theirs, f"{np.corrcoef(results[-1], importances)[0, 1]:.4f}"


def shap_rows(table, trees, counts):
    import shap

    settings = tables.forest_settings(table) | {"n_estimators": trees}
    model = PEERS["scikit-learn"](table, **settings).fit(table.X, table.y).model
    forest, explainer = urwald.from_sklearn(model), shap.TreeExplainer(model)

    def compare(X):
        found = {}
        ours = tables.best_time(lambda: found.update(ours=urwald.shap_values(forest, X).values))
        theirs = tables.best_time(
            lambda: found.update(theirs=explainer.shap_values(X, check_additivity=False)), budget=1
        )
        gap = np.abs(found["ours"] - found["theirs"]).max() / np.abs(found["ours"]).max()
        return f"SHAP of {len(X)} rows, {trees} trees", "shap", ours, theirs, f"{gap:.0e}"

    return [compare(table.X[:count]) for count in counts]


def standard_error_rows():
    """Standard errors against the spread of the answers over fresh samples of Friedman's #1."""
    new = make_friedman1(1000, random_state=999)[0]
    regressor, classifier = urwald.RandomForestRegressor, urwald.RandomForestClassifier
    for rows, samples, forest in [
        (300, 30, regressor()),
        (5000, 10, regressor()),
        (50_000, 4, regressor()),
        (300, 30, classifier()),
        (5000, 10, classifier()),
        (50_000, 4, classifier()),
        (300, 30, regressor(min_samples_leaf=20)),
        (300, 30, regressor(bootstrap=False, max_samples=0.3)),
        (5000, 10, regressor(200)),
    ]:
        title, answers, errors = " ".join(repr(forest).split()), [], []
        for seed in range(samples):
            X, y = make_friedman1(rows, noise=1, random_state=seed)
            forest.set_params(random_state=seed).fit(X, y > 14 if is_classifier(forest) else y)
            answers.append(getattr(forest, "predict_proba", forest.predict)(new))
            errors.append(forest.standard_error(new))
        gaps = (answers - np.mean(answers, axis=0)) * np.sqrt(samples / (samples - 1))
        ratio = np.linalg.norm(errors) / np.linalg.norm(gaps)
        yield [title, rows, ratio, np.mean(abs(gaps) < 1.96 * np.array(errors))]


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--size", choices=["small", "large"], help="run only one of the tables")
    parser.add_argument("--errors", action="store_true", help="check the standard errors instead")
    arguments = parser.parse_args()
    if arguments.errors:
        header = ["forest", "rows", "estimated / true", "within 1.96 errors"]
        print(tables.markdown(header, list(standard_error_rows())))
        return
    small = ("california_housing", None) if arguments.data else ("friedman", 20_000)
    jobs = {"small": (*small, 100, (1, 10, 100)), "large": ("dense", 250_000, 4, (1, 10, 50))}
    rows = []
    for size in [arguments.size] if arguments.size else jobs:
        name, length, trees, counts = jobs[size]
        table = tables.load(name, arguments.data, length)
        timings = [*importance_rows(table, trees), *shap_rows(table, trees, counts)]
        for job, peer, ours, theirs, agreement in timings:
            title = f"{name} ({len(table.y):,} x {table.X.shape[1]})"
            rows.append([title, job, ours, peer, theirs, theirs / ours, agreement])
    header = ["table", "job", "urwald, s", "peer", "peer, s", "ratio", "agreement"]
    print(tables.markdown(header, rows))


if __name__ == "__main__":
    main()
