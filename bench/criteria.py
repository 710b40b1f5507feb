"""Times criteria: traced ones against C++ structs and the peers' built-ins, entropy against Gini,
and absolute error against scikit-learn's. Needs a C++ compiler and pybind11.
"""

import importlib
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pybind11
from measure import best_peer, measure
from peers import FAST_PEERS, PEERS
from tables import best_time, forest_settings, load, markdown, parser

import urwald

TABLES = ["dense", "friedman", "adult", "letters"]
LARGE = 100_000
"""From so many rows on, scikit-learn takes minutes and is left out of the peers."""


def tsallis(p):
    return 1 - (p**3).sum(axis=-1)


class WeightedSquaredError(urwald.Criterion):
    def statistics(self, y, data):
        return {"w": data, "wy": data * y}

    def gain(self, left, right, parent):
        gap = left.wy / left.w - right.wy / right.w
        return left.w * right.w / parent.w * gap**2


def build_structs():
    here = Path(__file__).resolve().parent
    includes = here.parent / "cpp/include", pybind11.get_include(), sysconfig.get_path("include")
    flags = ["-std=c++17", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-fvisibility=hidden"]
    with tempfile.TemporaryDirectory() as folder:
        files = [here / "criteria_structs.cpp", "-o", Path(folder, "criteria_structs.so")]
        subprocess.run(["c++", *flags, *(f"-I{path}" for path in includes), *files], check=True)
        sys.path.append(folder)
        return importlib.import_module("criteria_structs")


def fit_time(library, table, settings, criterion, **arguments):
    X, _, y, _ = table.split()
    model = PEERS[library](table, **forest_settings(table) | settings, criterion=criterion).new
    return best_time(lambda: model().fit(X, y, **arguments), budget=3)


def race_own(table, structs, settings):
    time = partial(fit_time, "urwald", table, settings)
    if table.classification:
        traced, struct = time(tsallis), time(structs.tsallis())
    else:
        weights = np.random.default_rng(0).uniform(0.5, 2, len(table.split()[2]))
        traced = time(WeightedSquaredError(), criterion_data=weights)
        struct = time(structs.weighted_squared_error(weights))
    entropy = time("entropy") / time("gini") if table.classification else None
    names = [name for name in FAST_PEERS if name != "scikit-learn" or len(table.y) < LARGE]
    results = {name: measure(name, table, budget=3, fit_only=True, **settings) for name in names}
    peer = best_peer(results, "fit")
    return [table.name, traced, traced / struct, peer, results[peer]["fit"] / traced, entropy]


def race_absolute_error(table, settings):
    libraries = "urwald", "scikit-learn"
    ours, theirs = (fit_time(name, table, settings, "absolute_error") for name in libraries)
    return [table.name, len(table.y), ours, theirs / ours]


def main():
    options = parser(__doc__)
    options.add_argument("--tables", nargs="+", default=TABLES)
    options.add_argument("--trees", type=int, default=100)
    arguments = options.parse_args()
    structs = build_structs()

    settings = {"n_estimators": arguments.trees}
    rows = [race_own(load(name, arguments.data), structs, settings) for name in arguments.tables]
    header = ["table", "traced, s", "traced / struct", "fastest peer", "peer / traced"]
    print(markdown([*header, "entropy / Gini"], rows), end="\n\n")

    settings = {"n_estimators": max(arguments.trees // 5, 2)}
    tables = load("friedman", rows=50_000), load("california_housing", arguments.data)
    rows = [race_absolute_error(table, settings) for table in tables]
    print(markdown(["table", "rows", "absolute_error, s", "scikit-learn / urwald"], rows))


if __name__ == "__main__":
    main()
