"""The tables that the benchmarks run on, and the helpers that they all need.

A real table is a file ``NAME.parquet`` whose label is the column ``target``: numbers for
regression, anything else for classification.
"""

import argparse
import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

GENERATED = ["dense", "friedman"]
MAIN = [
    *GENERATED,
    *["covertype", "flights", "fashion_mnist", "adult", "letters", "california_housing"],
]
EDGE = ["all_leukemia", "breast_cancer", "movie_reviews"]
UNTUNED = ["sgemm", "zip_code", "higgs_7500"]


def split_rows(rows, seed=0, test_share=0.2):
    """Shuffled row numbers for training and for testing."""
    order = np.random.default_rng(seed).permutation(rows)
    cut = round(rows * (1 - test_share))
    return order[:cut], order[cut:]


@dataclass(frozen=True)
class Table:
    """Rows as every library takes them: float32, levels as codes, gaps as medians."""

    name: str
    X: np.ndarray
    y: np.ndarray
    classification: bool

    def split(self, seed=0, test_share=0.2):
        """X_train, X_test, y_train, y_test."""
        train, test = split_rows(len(self.y), seed, test_share)
        return self.X[train], self.X[test], self.y[train], self.y[test]


def error(y, predicted, classification):
    """The share of wrong classes, or the root mean squared error."""
    predicted = np.ravel(predicted)
    if classification:
        return float(np.mean(predicted != y))
    return math.sqrt(np.mean((predicted - y.astype(np.float64)) ** 2))


def generate(name, rows=None):
    from sklearn.datasets import make_classification, make_friedman1

    rows = rows or 250_000
    if name == "friedman":
        X, y = make_friedman1(rows, 20, noise=1, random_state=0)
    else:
        shape = {"n_informative": 14, "n_redundant": 4, "n_clusters_per_class": 8}
        X, y = make_classification(rows, 28, **shape, flip_y=0.1, random_state=0)
    return Table(name, X.astype(np.float32), y, name == "dense")


def load_frame(name, folder, rows=None):
    """The raw pandas frame and its target, with classes as codes; `rows` takes a random sample."""
    import pandas as pd

    if folder is None:
        raise SystemExit(f"{name} is not a generated table: give --data FOLDER")
    frame = pd.read_parquet(Path(folder) / f"{name}.parquet")
    if rows is not None and rows < len(frame):
        frame = frame.sample(rows, random_state=0).reset_index(drop=True)
    target = frame.pop("target")
    if pd.api.types.is_numeric_dtype(target):
        return frame, target.to_numpy(np.float64)
    return frame, pd.factorize(target, sort=True)[0].astype(np.int64)


def coded(frame):
    """A frame as a float32 array, with levels as codes and gaps as medians."""
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        codes = frame[name].astype("category").cat.codes
        frame[name] = codes.where(codes >= 0)
    X = np.array(frame.to_numpy(np.float32, na_value=np.nan), order="C")
    for j in np.flatnonzero(np.isnan(X).any(axis=0)):
        X[np.isnan(X[:, j]), j] = np.nanmedian(X[:, j])
    return X


def load(name, folder=None, rows=None):
    if name in GENERATED:
        return generate(name, rows)
    frame, y = load_frame(name, folder, rows)
    return Table(name, coded(frame), y, y.dtype.kind == "i")


def forest_settings(table):
    """The forest that every library grows, in scikit-learn's words."""
    columns = table.X.shape[1]
    return {
        "n_estimators": 100,
        "n_jobs": 2,
        "random_state": 0,
        "max_features": math.isqrt(columns) if table.classification else max(columns // 3, 1),
        "min_samples_split": 2,
        "min_samples_leaf": 1 if table.classification else 5,
    }


def best_time(function, repeats=3, budget=math.inf):
    """The least seconds of `repeats` calls, or of fewer once they have used `budget` seconds."""
    times = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def markdown(header, rows):
    """A table, with three significant digits to a float."""

    def text(cell):
        if isinstance(cell, float):
            return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
        return "" if cell is None else str(cell).replace("|", r"\|")

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(text, line)) + " |" for line in lines)


def parser(description):
    """A command line with the option that all benchmarks share."""
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    result.add_argument("--data", type=Path, metavar="FOLDER", help="where the Parquet files are")
    return result
