"""Fits of other shapes than the standard forest, and how a fit scales.

models   extra trees, a single tree, max_depth=8, max_features=None and 1,000 classes, beside peers
isa      each instruction set, beside the best one and beside scikit-learn
threads  two threads against one, for a forest and for a single tree
rows     ten times the rows
trees    four times the trees
serial   the part of a fit that does not shrink with more threads
"""

from functools import partial

import numpy as np
import tables
from measure import best_peer, measure
from peers import FAST_PEERS, PEERS

from urwald import _core


def timed(library, table, options, **settings):
    settings = {"n_estimators": options.trees, "budget": 1.5} | settings
    return measure(library, table, fit_only=True, **settings)


def each_table(options, scale=1):
    return (tables.load(name, options.data, options.rows * scale) for name in options.tables)


def many_classes(rows, classes=1000, columns=20):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    X = random.normal(size=(classes, columns))[y] + random.normal(0, 0.5, (rows, columns))
    return tables.Table("clusters", X.astype(np.float32), y, True)


def model_rows(options):
    yield ["model", "table", "urwald, s", "error", "fastest peer", "s", "error", "ratio"]
    cases = [("1,000 classes", many_classes(options.rows // 5), {})]
    for table in each_table(options):
        every = {"max_features": table.X.shape[1]}
        cases += [
            ("extra trees", table, {"kind": "ExtraTrees"}),
            ("single tree", table, {"kind": "DecisionTree"} | every),
            ("max_depth=8", table, {"max_depth": 8}),
            ("max_features=None", table, every),
        ]
    for name, table, settings in cases:
        peers = ["scikit-learn"] if name == "single tree" else options.peers
        results = {p: timed(p, table, options, **settings) for p in ["urwald", *peers]}
        ours, peer = results["urwald"], best_peer(results, "fit")
        theirs = results.get(peer, {"fit": np.nan, "error": np.nan})
        figures = [ours["fit"], ours["error"], peer, theirs["fit"], theirs["error"]]
        yield [name, table.name, *figures, theirs["fit"] / ours["fit"]]


def isa_rows(options):
    yield ["table", "instruction set", "fit, s", "share of the best speed", "over scikit-learn"]
    for table in each_table(options):
        peer = timed("scikit-learn", table, options)["fit"]
        times = {
            isa: timed("urwald", table, options, environment={"URWALD_ISA": isa})["fit"]
            for isa in _core.model.available_isas()
        }
        for isa, seconds in times.items():
            yield [table.name, isa, seconds, min(times.values()) / seconds, peer / seconds]


def thread_rows(options):
    yield ["model", "table", "1 thread, s", "2 threads, s", "ratio"]
    for table in each_table(options, scale=5):
        single = {"kind": "DecisionTree", "max_features": None}
        for name, settings in {"forest": {}, "single tree": single}.items():
            one, two = (
                timed("urwald", table, options, n_jobs=n, **settings)["fit"] for n in (1, 2)
            )
            yield [name, table.name, one, two, one / two]


def row_rows(options):
    yield ["table", "rows", "fit, s", "MB", "rows", "fit, s", "MB", "time ratio", "memory ratio"]
    for pair in zip(each_table(options, 5), each_table(options, 50), strict=True):
        small, large = (timed("urwald", table, options) | {"rows": len(table.y)} for table in pair)
        figures = [run[key] for run in (small, large) for key in ("rows", "fit", "memory")]
        yield [pair[0].name, *figures, *(large[key] / small[key] for key in ("fit", "memory"))]


def tree_rows(options):
    yield ["table", "100 trees, s", "400 trees, s", "time ratio", "memory ratio"]
    for table in each_table(options):
        few, many = (timed("urwald", table, options, n_estimators=n) for n in (100, 400))
        ratios = [many[key] / few[key] for key in ("fit", "memory")]
        yield [table.name, few["fit"], many["fit"], *ratios]


def serial_rows(options):
    """By Amdahl's law, two threads take (1 + s) / 2 of the time of one, if s of it is serial.

    That is too coarse to show 1% of a whole fit, so it is applied to a fit of two stumps, which
    has all the checking, ranking and assembly of a real one and almost none of its growing.
    """
    yield ["table", "100 trees on 1 thread, s", "preparation, s", "serial, s", "serial share, %"]
    for table in each_table(options, scale=5):

        def seconds(repeats, table=table, **settings):
            model = PEERS["urwald"](table, **tables.forest_settings(table) | settings)
            return tables.best_time(partial(model.fit, table.X, table.y), repeats)

        one, two = (seconds(9, n_estimators=2, max_depth=1, n_jobs=n) for n in (1, 2))
        whole = seconds(1, n_jobs=1)
        serial = max(0.0, 2 * two - one)
        yield [table.name, whole, one, serial, 100 * serial / whole]


CASES = {
    "models": model_rows,
    "isa": isa_rows,
    "threads": thread_rows,
    "rows": row_rows,
    "trees": tree_rows,
    "serial": serial_rows,
}


def main():
    parser = tables.parser(__doc__)
    add = parser.add_argument
    add("--cases", nargs="+", default=list(CASES), choices=CASES)
    add("--tables", nargs="+", default=tables.GENERATED)
    add("--peers", nargs="+", default=FAST_PEERS, choices=PEERS)
    add("--rows", type=int, default=50_000, help="threads, rows and serial take 5 times as many")
    add("--trees", type=int, default=20)
    options = parser.parse_args()
    for case in options.cases:
        header, *rows = CASES[case](options)
        print(f"## {case}\n\n{tables.markdown(header, rows)}\n", flush=True)


if __name__ == "__main__":
    main()
