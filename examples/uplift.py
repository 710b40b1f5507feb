"""A forest that estimates the effect of a randomised treatment on each row."""

import numpy as np

import urwald


class Uplift(urwald.Criterion):
    def statistics(self, y, data):
        return {"nt": data, "yt": data * y, "nc": 1 - data, "yc": (1 - data) * y}

    def leaf_value(self, s):
        return s.yt / s.nt - s.yc / s.nc

    def gain(self, left, right, parent):
        both = (left.nt >= 20) & (left.nc >= 20) & (right.nt >= 20) & (right.nc >= 20)
        gap = self.leaf_value(left) - self.leaf_value(right)
        return np.where(both, left.weight * right.weight / parent.weight * gap**2, -np.inf)


random = np.random.default_rng(0)
X, new = random.random((8000, 8)), random.random((2000, 8))
treated = random.integers(2, size=len(X))
y = X[:, 1:5].sum(axis=1) + treated * (X[:, 0] - 0.5) * 2 + random.normal(size=len(X))

# The default treats the treatment as one more column, and predicts with and without it.
default = urwald.RandomForestRegressor(100, random_state=0).fit(np.c_[X, treated], y)
with_it, without = (default.predict(np.c_[new, np.full(len(new), t)]) for t in (1, 0))
own = urwald.RandomForestRegressor(100, criterion=Uplift(), random_state=0)
own.fit(X, y, criterion_data=treated)

errors = {}
for name, effect in {"default": with_it - without, "own": own.predict(new)}.items():
    errors[name] = np.sqrt(np.mean((effect - (new[:, 0] - 0.5) * 2) ** 2))
    print(f"{name}: the effect is off by {errors[name]:.3f}")
