"""Race quantiles against quantile-forest, and imputation against IterativeImputer.

Each runs on a small and a large table, which are generated unless --data is given. The peers need
minutes for 100 trees on the large tables, so both sides grow fewer there.
"""

import time
import warnings

import numpy as np
import tables
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import urwald

LEVELS = [0.05, 0.5, 0.95]
ROUNDS = 4


def pinball(y, quantiles):
    gap = y[:, None] - quantiles
    return float(np.mean(np.maximum(gap * LEVELS, gap * np.subtract(LEVELS, 1))))


def timed(call, threads, repeats=1):
    """The least seconds and the result. One thread is timed by the processor's clock."""
    clock = time.process_time if threads == 1 else time.perf_counter
    times = []
    for _ in range(repeats):
        start = clock()
        result = call()
        times.append(clock() - start)
    return min(times), result


def race_quantiles(table, trees, threads):
    """By default the peer keeps one row of each leaf; urwald weighs them all."""
    X_train, X_test, y_train, y_test = table.split()
    settings = tables.forest_settings(table) | {"n_estimators": trees, "n_jobs": threads}

    def measure(model):
        fit, _ = timed(lambda: model.fit(X_train, y_train), threads)
        predict, quantiles = timed(lambda: model.predict(X_test, quantiles=LEVELS), threads, 5)
        return {
            "fit, s": fit,
            "3 quantiles, s": predict,
            "pinball loss": pinball(y_test, quantiles),
        }

    ours = urwald.QuantileForestRegressor(**settings)
    return measure(ours), measure(RandomForestQuantileRegressor(**settings))


def race_imputation(table, trees, threads):
    """A tenth of the cells are hidden at random. Both libraries keep their other defaults."""
    hidden = np.random.default_rng(0).random(table.X.shape) < 0.1
    X = table.X.astype(np.float64)
    gappy = np.where(hidden, np.nan, X)

    def measure(imputer):
        seconds, filled = timed(lambda: imputer.fit_transform(gappy), threads)
        errors = abs((filled - X) / X.std(axis=0))[hidden]
        return {
            "imputation, s": seconds,
            "RMSE, in standard deviations": float(np.sqrt(np.mean(errors**2))),
            "MAE, in standard deviations": float(errors.mean()),
        }

    settings = {"n_estimators": trees, "n_jobs": threads, "random_state": 0}
    ours = measure(urwald.ForestImputer(max_iter=ROUNDS, **settings))
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        return ours, measure(IterativeImputer(RandomForestRegressor(**settings), max_iter=ROUNDS))


def related_columns(rows):
    """Eight noisy views of three hidden numbers."""
    random = np.random.default_rng(0)
    X = np.tanh(random.normal(size=(rows, 3)) @ random.normal(size=(3, 8)))
    return tables.Table("generated", X + 0.1 * random.normal(size=X.shape), np.zeros(rows), False)


# The table, its rows and the trees.
RACES = {
    "quantiles": [
        ("boston", 506, 100),
        ("california_housing", 20_640, 100),
        ("flights", 150_000, 30),
    ],
    "imputation": [("diabetes", 768, 100), ("california_housing", 20_640, 12)],
}


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--only", choices=RACES)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    lines = []
    for kind in [arguments.only] if arguments.only else RACES:
        race = race_quantiles if kind == "quantiles" else race_imputation
        for name, rows, trees in RACES[kind]:
            if arguments.data:
                table = tables.load(name, arguments.data, rows)
            elif kind == "quantiles":
                table = tables.generate("friedman", rows)
            else:
                table = related_columns(rows)
            ours, peer = race(table, trees, arguments.threads)
            for what in ours:
                figures = ours[what], peer[what], peer[what] / ours[what]
                lines.append([table.name, f"{rows:,}", trees, what, *figures])
    header = ["table", "rows", "trees", "what", "urwald", "peer", "peer / urwald"]
    print(tables.markdown(header, lines))


if __name__ == "__main__":
    main()
