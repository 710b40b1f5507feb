"""Held-out error with a column of 4,000 levels beside Friedman's ten numeric columns.

Each level adds its own offset to the target, with standard deviation `effect`; at 0 the column is
an id and nothing more. The column is given as categories, as integer codes, or not at all.
"""

import itertools

import numpy as np
import pandas as pd
import tables
from sklearn.datasets import make_friedman1

import urwald

LEVELS = 4000
TEST_ROWS = 20_000


def errors(rows, effect, classification):
    trees = min(500, max(50, 5_000_000 // rows))  # Small tables need many to settle within 1%.
    X, y = make_friedman1(rows + TEST_ROWS, 10, noise=1, random_state=0)
    random = np.random.default_rng(0)
    codes = random.integers(LEVELS, size=len(y))
    y += effect * random.normal(size=LEVELS)[codes]
    if classification:
        y = y > np.median(y)
    numbers = pd.DataFrame(X).add_prefix("x")
    estimator = urwald.RandomForestClassifier if classification else urwald.RandomForestRegressor
    result = []
    for frame in (numbers, numbers.assign(id=codes), numbers.assign(id=pd.Categorical(codes))):
        forest = estimator(trees, oob_score=True, random_state=0).fit(frame[:rows], y[:rows])
        result.append(tables.error(y[rows:], forest.predict(frame[rows:]), classification))
    return [*result, forest.oob_error_ ** (1 if classification else 0.5)]


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[4000, 20_000, 100_000])
    parser.add_argument("--effects", type=float, nargs="+", default=[0, 2, 5])
    options = parser.parse_args()
    lines = []
    for classification, rows, effect in itertools.product(
        [False, True], options.rows, options.effects
    ):
        figures = errors(rows, effect, classification)
        task = "error rate" if classification else "RMSE"
        lines.append([task, rows, effect, *figures, f"{figures[2] / min(figures[:2]):.3f}"])
    header = ["", "rows", "effect", "dropped", "integers", "categories", "its OOB", "ratio"]
    print(tables.markdown(header, lines))


if __name__ == "__main__":
    main()
