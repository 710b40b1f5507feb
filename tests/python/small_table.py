"""A small table, and small seeded forests, for the tests of the estimators."""

import numpy as np

import urwald

RNG = np.random.default_rng(0)
X = RNG.random((300, 6)).astype(np.float32)
VALUES = 4 * X[:, 0].astype(float) - 2 * X[:, 1] + RNG.normal(0, 0.5, 300)
LABELS = np.digitize(VALUES, [1.5, 2.5])
WEIGHTS = RNG.uniform(0.2, 3, 300)


def classifier(n_estimators=10, **parameters):
    return urwald.RandomForestClassifier(n_estimators, **{"random_state": 0, **parameters})


def regressor(n_estimators=10, **parameters):
    return urwald.RandomForestRegressor(n_estimators, **{"random_state": 0, **parameters})
