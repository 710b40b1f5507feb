"""The time to predict one row of a dataframe with 20 mixed columns.

    python bench/one_frame_row.py

scikit-learn gets the encoder that it needs, in a pipeline. Both have 100 trees and one thread.
"""

import time
import timeit

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import urwald

ROWS = 5000
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.table}


def mixed_table():
    rng = np.random.default_rng(0)
    words = np.array([f"level {i}" for i in range(12)])
    columns = {f"float{j}": rng.normal(size=ROWS) for j in range(8)}
    columns |= {f"int{j}": rng.integers(0, 100, ROWS) for j in range(4)}
    columns |= {f"flag{j}": rng.random(ROWS) < 0.5 for j in range(2)}
    columns |= {f"text{j}": rng.choice(words, ROWS) for j in range(3)}
    columns |= {f"category{j}": pd.Categorical(rng.choice(words, ROWS)) for j in range(3)}
    X = pd.DataFrame(columns)
    signal = X["float0"] + X["int0"] / 50 + X["flag0"] + X["text0"].isin(words[::2])
    return X, signal + rng.normal(size=ROWS) > 2


def encoded_forest(X):
    levels = [name for name in X if name.startswith(("text", "category"))]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    return make_pipeline(
        make_column_transformer((encoder, levels), remainder="passthrough"),
        ensemble.RandomForestClassifier(100, n_jobs=1, random_state=0),
    )


def microseconds(model, rows):
    """The best mean of five passes over `rows`, in CPU time."""
    passes = timeit.repeat(
        lambda: [model.predict(row) for row in rows], timer=time.process_time, number=1
    )
    return 1e6 * min(passes) / len(rows)


def main():
    X, y = mixed_table()
    ours = urwald.RandomForestClassifier(100, n_jobs=1, random_state=0).fit(X, y)
    theirs = encoded_forest(X).fit(X, y)
    print(f"{'frame':8} {'urwald µs':>10} {'scikit-learn µs':>16} {'ratio':>7}")
    for name, library in LIBRARIES.items():
        rows = [library(X[i : i + 1].reset_index(drop=True)) for i in range(100)]
        # scikit-learn's ColumnTransformer takes no pyarrow table, so it gets the row from polars.
        given = [pl.from_arrow(row) if name == "pyarrow" else row for row in rows[:10]]
        mine, other = microseconds(ours, rows), microseconds(theirs, given)
        print(f"{name:8} {mine:10.0f} {other:16.0f} {other / mine:6.0f}x")


if __name__ == "__main__":
    main()
