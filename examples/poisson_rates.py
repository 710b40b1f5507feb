"""Rates of events, from counts that were observed over very different lengths of time."""

import numpy as np
from scipy.special import xlogy

import urwald


class PoissonRate(urwald.Criterion):
    def statistics(self, y, data):
        return {"events": y, "exposure": data}

    def leaf_value(self, s):
        return s.events / s.exposure

    def impurity(self, s):
        # Half the deviance, without the terms that no split changes.
        return -xlogy(s.events, self.leaf_value(s)) / s.weight


def rate(X):
    return np.exp(2 * X[:, 0] - 1.5 * (X[:, 1] > 0.5))


random = np.random.default_rng(0)
X, new = random.random((5000, 6)), random.random((2000, 6))
exposure = np.exp(random.uniform(-4, 2, len(X)))
events = random.poisson(rate(X) * exposure)

default = urwald.RandomForestRegressor(100, min_samples_leaf=20, random_state=0)
own = urwald.RandomForestRegressor(
    100, min_samples_leaf=20, criterion=PoissonRate(), random_state=0
)
default.fit(X, events / exposure)
own.fit(X, events, criterion_data=exposure)

errors = {}
for name, forest in {"default": default, "own": own}.items():
    errors[name] = np.sqrt(np.mean((forest.predict(new) - rate(new)) ** 2))
    print(f"{name}: the rate is off by {errors[name]:.3f}")
