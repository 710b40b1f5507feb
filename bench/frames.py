"""Tables as users hold them: raw frames, sparse matrices, weights and gaps.

error   held-out error on the raw frame, beside scikit-learn's on integer and on one-hot codes
fit     a fit on the raw frame, beside the fastest peer's on the coded array
sparse  word counts as a sparse matrix, beside scikit-learn
huge    peak memory on 100,000 x 100,000 cells of which 0.05% are not zero
cost    a fit with weights, or with a tenth of the cells missing, over a plain fit

`error` runs only if asked for, since scikit-learn takes many minutes over it.
"""

from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import tables
from measure import best_peer, measure, megabytes
from peers import PEERS
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

FRAMES = ["adult", "bank_marketing", "california_housing", "flights"]


def forest(library, table, **settings):
    return PEERS[library](table, **tables.forest_settings(table) | settings)


def frames(options):
    for name in options.tables or FRAMES:
        frame, y = tables.load_frame(name, options.data, options.rows)
        yield frame, tables.Table(name, tables.coded(frame), y, y.dtype.kind == "i")


def one_hot(frame, table):
    """Each column's 100 most frequent levels get a column, and the rest share one."""
    levels = frame.select_dtypes(exclude=["number", "bool"])
    encoder = OneHotEncoder(max_categories=101, sparse_output=False, dtype=np.float32)
    numbers = table.X[:, ~frame.columns.isin(levels.columns)]
    X = np.hstack([numbers, encoder.fit_transform(levels.astype(str))])
    return tables.Table(table.name, X, table.y, table.classification)


def held_out_error(library, table, X, splits):
    errors = []
    for seed in range(splits):
        train, test = tables.split_rows(len(table.y), seed)
        rows = getattr(X, "iloc", X)
        predicted = forest(library, table).fit(rows[train], table.y[train]).predict(rows[test])
        errors.append(tables.error(table.y[test], predicted, table.classification))
    return mean(errors)


def error_rows(options):
    yield ["table", "urwald", "scikit-learn, integers", "scikit-learn, one-hot", "ratio"]
    for frame, table in frames(options):
        ours = held_out_error("urwald", table, frame, options.splits)
        codings = [table, one_hot(frame, table)]
        theirs = [held_out_error("scikit-learn", t, t.X, options.splits) for t in codings]
        yield [table.name, *(f"{e:.5g}" for e in (ours, *theirs)), f"{ours / min(theirs):.3f}"]


def fit_rows(options):
    yield ["table", "urwald on the frame, s", "fastest peer", "on the array, s", "ratio"]
    for frame, table in frames(options):
        train, _ = tables.split_rows(len(table.y))
        fit = partial(forest("urwald", table).fit, frame.iloc[train], table.y[train])
        ours = tables.best_time(fit, budget=3)
        results = {p: measure(p, table, fit_only=True, budget=2) for p in options.peers}
        peer = best_peer(results, "fit")
        yield [table.name, ours, peer, results[peer]["fit"], results[peer]["fit"] / ours]


def sparse_rows(options):
    yield ["movie_reviews", "fit, s", "error", "scikit-learn's time over it"]
    table = tables.load("movie_reviews", options.data)
    X = sparse.csr_array(table.X)
    train, _ = tables.split_rows(len(table.y))
    times = {}
    for library in ("scikit-learn", "urwald"):
        times[library] = tables.best_time(
            partial(forest(library, table).fit, X[train], table.y[train])
        )
        error = held_out_error(library, table, X, options.splits)
        yield [library, times[library], error, times["scikit-learn"] / times[library]]


def huge_rows(_options):
    yield ["entries", "trees", "fit, s", "peak of the process, MB"]
    size, trees = 100_000, 2
    random = np.random.default_rng(0)
    X = sparse.random_array((size, size), density=0.0005, format="csr", rng=random)
    y = X @ random.normal(size=size) > 0
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    model = forest("urwald", tables.Table("huge", X, y, True), n_estimators=trees)
    yield [X.nnz, trees, tables.best_time(partial(model.fit, X, y), 1), megabytes("VmHWM")]


def cost_rows(options):
    yield ["table", "plain fit, s", "sample_weight", "class_weight='balanced'", "10% missing"]
    random = np.random.default_rng(0)
    for name in options.tables or ["adult", "letters", "california_housing", "dense"]:
        table = tables.load(name, options.data, options.rows or 60_000)

        def seconds(X=table.X, sample_weight=None, table=table, **settings):
            model = forest("urwald", table, **settings).new()
            return tables.best_time(lambda: model.fit(X, table.y, sample_weight))

        plain = seconds()
        weighted = seconds(sample_weight=random.exponential(size=len(table.y))) / plain
        balanced = seconds(class_weight="balanced") / plain if table.classification else None
        gaps = seconds(np.where(random.random(table.X.shape) < 0.1, np.nan, table.X)) / plain
        yield [name, plain, weighted, balanced, gaps]


CASES = {
    "huge": huge_rows,
    "fit": fit_rows,
    "sparse": sparse_rows,
    "cost": cost_rows,
    "error": error_rows,
}


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES)[:-1], choices=CASES)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument(
        "--peers", nargs="+", default=["scikit-learn-intelex", "aoclda"], choices=PEERS
    )
    parser.add_argument("--rows", type=int, help="take at most this many rows of each table")
    parser.add_argument("--splits", type=int, default=3, help="errors are the mean of this many")
    options = parser.parse_args()
    for case in options.cases:
        header, *rows = CASES[case](options)
        print(f"## {case}\n\n{tables.markdown(header, rows)}\n", flush=True)


if __name__ == "__main__":
    main()
