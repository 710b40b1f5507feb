"""Race quantiles against quantile-forest, and imputation against IterativeImputer.

Each runs on a small and a large table, on 2 threads. The tables are generated unless --data is
given. The peers need minutes for 100 trees on the large tables, so both sides grow fewer there.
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


def pinball(y, quantiles):
    gap = y[:, None] - quantiles
    return float(np.mean(np.maximum(gap * LEVELS, gap * np.subtract(LEVELS, 1))))


def race_quantiles(table, trees):
    X_train, X_test, y_train, y_test = table.split()
    settings = tables.forest_settings(table) | {"n_estimators": trees}

    def measure(model):
        fit = tables.best_time(lambda: model.fit(X_train, y_train), budget=2)
        predict = tables.best_time(lambda: model.predict(X_test, quantiles=LEVELS), 5, budget=2)
        return fit, predict, pinball(y_test, model.predict(X_test, quantiles=LEVELS))

    ours = measure(urwald.QuantileForestRegressor(**settings))
    peer = measure(RandomForestQuantileRegressor(**settings))
    return ours, peer, ("fit, s", "3 quantiles, s", "pinball loss")


def race_imputation(table, trees, rounds):
    """A tenth of the cells are hidden at random. Both libraries keep their other defaults."""
    hidden = np.random.default_rng(0).random(table.X.shape) < 0.1
    X = table.X.astype(np.float64)
    gappy = np.where(hidden, np.nan, X)

    def measure(imputer):
        start = time.perf_counter()
        filled = imputer.fit_transform(gappy)
        seconds = time.perf_counter() - start
        return seconds, float(np.sqrt(np.mean(((filled - X) / X.std(axis=0))[hidden] ** 2)))

    settings = {"n_estimators": trees, "n_jobs": 2, "random_state": 0}
    ours = measure(urwald.ForestImputer(max_iter=rounds, **settings))
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        peer = measure(IterativeImputer(RandomForestRegressor(**settings), max_iter=rounds))
    return ours, peer, ("imputation, s", "RMSE in standard deviations")


def related_columns(rows):
    """Eight noisy views of three hidden numbers."""
    random = np.random.default_rng(0)
    X = np.tanh(random.normal(size=(rows, 3)) @ random.normal(size=(3, 8)))
    return tables.Table("generated", X + 0.1 * random.normal(size=X.shape), np.zeros(rows), False)


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--only", choices=["quantiles", "imputation"])
    arguments = parser.parse_args()
    folder = arguments.data
    small, large = ("california_housing", "flights") if folder else ("friedman", "friedman")

    def gappy(name, rows):
        return tables.load(name, folder, rows) if folder else related_columns(rows)

    races = []
    if arguments.only != "imputation":
        races.append((race_quantiles, tables.load(small, folder, 20_640), 100))
        races.append((race_quantiles, tables.load(large, folder, 200_000), 30))
    if arguments.only != "quantiles":
        races.append((race_imputation, gappy("diabetes", 768), 100, 4))
        races.append((race_imputation, gappy("california_housing", 20_640), 20, 4))
    rows = []
    for race, table, trees, *rest in races:
        for ours, peer, what in zip(*race(table, trees, *rest), strict=True):
            rows.append([table.name, f"{len(table.y):,}", trees, what, ours, peer, peer / ours])
    header = ["table", "rows", "trees", "what", "urwald", "peer", "peer / urwald"]
    print(tables.markdown(header, rows))


if __name__ == "__main__":
    main()
