"""Measure what the theory of random forests claims: the tables and pictures of docs/method.md.

All data are generated or bundled with scikit-learn, and every run is seeded.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_classification, make_friedman1
from sklearn.model_selection import train_test_split
from tables import markdown

import urwald


def panels(count):
    return plt.subplots(1, count, figsize=(3.6 * count, 2.9), layout="constrained")


def decompose(settings, samples, rows):
    """Squared bias, variance, one tree's variance and the trees' correlation, over many samples."""
    X_test, truth = make_friedman1(1000, 10, random_state=samples)
    means, spreads = [], []
    for seed in range(samples):
        X, y = make_friedman1(rows, 10, noise=1, random_state=seed)
        forest = urwald.RandomForestRegressor(100, random_state=seed).set_params(**settings)
        trees = forest.fit(X, y).predict_trees(X_test)
        means.append(trees.mean(axis=1))
        spreads.append(trees.var(axis=1, ddof=1).mean() if trees.shape[1] > 1 else 0)
    variance = np.var(means, axis=0, ddof=1).mean()
    bias = np.mean((np.mean(means, axis=0) - truth) ** 2) - variance / samples
    # Two trees of one sample share the part of the variance that no averaging removes.
    shared = variance - np.mean(spreads) / forest.n_estimators
    single = shared + np.mean(spreads)
    return bias, variance, single, shared / single


def bias_and_variance(samples=40, rows=500):
    whole = {"bootstrap": False, "max_features": None}
    methods = {
        "single tree": {**whole, "n_estimators": 1},
        "bagging": {"max_features": None},
        "random subspace, 5 of 10 columns": {**whole, "max_features_per_tree": 5},
        "forest, m = 3": {"max_features": 3},
        "forest, m = 6": {"max_features": 6},
    }
    lines = []
    for name, settings in methods.items():
        bias, variance, single, correlation = decompose(settings, samples, rows)
        correlation = None if name == "single tree" else correlation
        lines.append([name, bias, variance, bias + variance, single, correlation])
    header = ["method", "bias²", "variance", "error", "variance of one tree", "correlation"]

    m = [1, 2, 3, 4, 6, 8, 10]
    bias, variance, _, correlation = np.transpose(
        [decompose({"max_features": i}, samples, rows) for i in m]
    )
    figure, (left, right) = panels(2)
    for label, values in {"error": bias + variance, "bias²": bias, "variance": variance}.items():
        left.plot(m, values, marker=".", label=label)
    left.set(xlabel="features per node, m", ylabel="mean squared error", ylim=0)
    left.legend()
    right.plot(m, correlation, marker=".")
    right.set(xlabel="features per node, m", ylabel="correlation between trees", ylim=0)
    return markdown(header, lines), figure


def classification_tables(rows):
    shape = {"n_informative": 8, "n_classes": 3, "flip_y": 0.1}
    tables = {
        "digits": load_digits(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "generated": make_classification(2000, 20, **shape, random_state=0),
    }
    return {name: (X[:rows], y[:rows]) for name, (X, y) in tables.items()}


def vote_and_posteriors(splits=20, most_rows=None):
    leaves = [1, 5, 20, 50]
    figure, axes = panels(2)
    rows = []
    for name, (X, y) in classification_tables(most_rows).items():
        for axis, trees in zip(axes, (10, 100), strict=True):
            errors = np.empty((len(leaves), splits, 2))
            for i, seed in np.ndindex(len(leaves), splits):
                X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)
                forest = urwald.RandomForestClassifier(
                    trees, min_samples_leaf=leaves[i], random_state=seed
                )
                forest.fit(X_train, y_train)
                for j, policy in enumerate(("vote", "mean")):
                    wrong = forest.set_params(aggregation=policy).predict(X_test) != y_test
                    errors[i, seed, j] = 100 * wrong.mean()
            gain = errors[..., 0] - errors[..., 1]
            mean, error = gain.mean(axis=1), gain.std(axis=1, ddof=1) / np.sqrt(splits)
            axis.errorbar(leaves, mean, error, marker=".", capsize=2, label=name)
            axis.set(title=f"{trees} trees", xscale="log", xlabel="least rows in a leaf")
            axis.set_xticks(leaves, map(str, leaves))
            cells = [f"{vote:.1f} / {posterior:.1f}" for vote, posterior in errors.mean(axis=1)]
            rows.append([name, trees, *cells])
    axes[1].sharey(axes[0])
    axes[0].set_ylabel("vote minus posteriors, % error")
    axes[1].legend()
    return markdown(["table", "trees", *(f"leaf {size}" for size in leaves)], rows), figure


def oob_and_test(splits=20, trees=300, most_rows=None):
    shown = [trees // 30, trees // 10, trees // 3, trees]
    figure, axes = panels(3)
    rows = []
    for axis, (name, (X, y)) in zip(axes, classification_tables(most_rows).items(), strict=True):
        curves = np.empty((splits, 2, trees))
        for seed in range(splits):
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, test_size=0.5, random_state=seed
            )
            forest = urwald.RandomForestClassifier(trees, oob_score=True, random_state=seed)
            answers = (
                forest.fit(X_train, y_train).predict_trees(X_test).cumsum(axis=1).argmax(axis=2)
            )
            curves[seed] = forest.oob_curve_, (answers != y_test[:, None]).mean(axis=0)
        oob, test = 100 * curves.mean(axis=0)
        axis.plot(np.arange(1, trees + 1), np.c_[oob, test], label=["out of bag", "test"])
        axis.set(title=name, xscale="log", xlabel="trees", ylim=0)
        rows.append([name, *(f"{oob[b - 1]:.1f} / {test[b - 1]:.1f}" for b in shown)])
    axes[0].set_ylabel("% error")
    axes[0].legend()
    return markdown(["table", *(f"{b} trees" for b in shown)], rows), figure


def excess_error(splitter, d, n, k, samples):
    """The squared distance from a smooth function of two of the d columns, learned under noise."""

    def target(X):
        return np.sin(2 * np.pi * X[:, 0]) + 4 * (X[:, 1] - 0.5) ** 2

    errors = []
    for seed in range(samples):
        random = np.random.default_rng(seed)
        X, X_test = random.random((n, d)), random.random((2000, d))
        # Without a bootstrap, a tree with the best splits would have no randomness to average.
        growth = {"bootstrap": False} if splitter == "blind" else {"max_features": d // 2}
        forest = urwald.RandomForestRegressor(
            50, splitter=splitter, min_samples_split=k + 1, random_state=seed, **growth
        )
        forest.fit(X, target(X) + random.normal(size=n))
        errors.append(np.mean((forest.predict(X_test) - target(X_test)) ** 2))
    return np.mean(errors)


def convergence(sizes=(125, 500, 2000, 8000, 32000), node_sizes=(1, 4, 16, 64, 256, 1024)):
    n, k = np.array(sizes), np.array(node_sizes)
    cases = [(splitter, d) for d in (2, 10) for splitter in ("blind", "best")]
    errors = {
        case: np.array(
            [
                [
                    excess_error(*case, i, j, max(1, min(16, sizes[-1] // 4 // i)))
                    for j in node_sizes
                ]
                for i in sizes
            ]
        )
        for case in cases
    }
    shape = 1 / np.outer(np.log(n), k)  # The bound for d = 2, less its constant.
    c = (errors["blind", 2] / shape).min()

    figure, (by_n, by_k, tuned) = panels(3)
    rows = []
    for splitter, d in cases:
        error = errors[splitter, d]
        name = "non-adaptive" if splitter == "blind" else "adaptive"
        style = {"color": "C0" if splitter == "blind" else "C1", "marker": "."}
        if d == 2:
            by_n.loglog(n, error[:, 1], **style)
            by_k.loglog(k, error[-1], **style)
        best = error.min(axis=1)
        tuned.loglog(n, best, linestyle="-" if d == 2 else ":", label=f"{name}, d = {d}", **style)
        slopes = [np.polyfit(np.log(n), np.log(e), 1)[0] for e in (error[:, 1], best)]
        rows.append([name, d, error[-1, 1], slopes[0], best[-1], slopes[1], -4 / (4 + d)])
    by_n.loglog(n, c * shape[:, 1], "k--", label=f"{c:.2f} / (k log n)")
    by_k.loglog(k, c * shape[-1], "k--")
    by_n.set(title=f"d = 2, k = {k[1]}", xlabel="rows, n", ylabel="error above the noise")
    by_k.set(title=f"d = 2, n = {n[-1]:,}", xlabel="node size, k")
    tuned.set(title="the best k for each n", xlabel="rows, n")
    figure.legend(loc="outside lower center", ncols=5, fontsize="small")
    header = ["forest", "d", "error, k = 4", "slope", "error, best k", "slope", "optimal slope"]
    return markdown(header, rows), figure


# Each with the settings of --quick.
PARTS = {
    "variance": (bias_and_variance, {"samples": 2, "rows": 40}),
    "vote": (vote_and_posteriors, {"splits": 2, "most_rows": 80}),
    "oob": (oob_and_test, {"splits": 1, "trees": 30, "most_rows": 80}),
    "convergence": (convergence, {"sizes": (50, 200), "node_sizes": (1, 4)}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="where to write them")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    arguments = parser.parse_args()
    for name in arguments.parts:
        measure, quick = PARTS[name]
        table, figure = measure(**(quick if arguments.quick else {}))
        print(f"## {name}\n\n{table}\n", flush=True)
        if arguments.pictures:
            figure.savefig(arguments.pictures / f"method-{name}.png", dpi=80)


if __name__ == "__main__":
    main()
