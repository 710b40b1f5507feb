"""The criteria of the general search against their definitions, at every node of a tree."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

import urwald


def by_loss(loss):
    def gain(y, w, left):
        return loss(y, w) - loss(y[left], w[left]) - loss(y[~left], w[~left])

    return gain


def absolute_loss(y, w):
    return (abs(y[:, None] - y) @ w).min()


def squared_loss(y, w):
    return w @ (y - w @ y / w.sum()) ** 2


def gini_loss(y, w):
    return w.sum() - (np.bincount(y, w) ** 2).sum() / w.sum()


def poisson_gain(y, w, left):
    allowed = y[left].any() and y[~left].any()
    return by_loss(lambda y, w: w @ xlogy(y, y * w.sum() / (w @ y)))(y, w, left) if allowed else -1


def hellinger_gain(y, w, left):
    shares = [w[left & (y == k)].sum() / w[y == k].sum() for k in np.unique(y)]
    roots = np.sqrt(np.clip([[share, 1 - share] for share in shares], 0, 1))
    return w.sum() * np.mean([((a - b) ** 2).sum() for a, b in combinations(roots, 2)] or [0])


GAINS = {
    "absolute_error": by_loss(absolute_loss),
    "squared_error": by_loss(squared_loss),
    "poisson": poisson_gain,
    "gini": by_loss(gini_loss),
    "hellinger": hellinger_gain,
}


def cuts(X, least):
    for x in X.T:
        gaps = np.isnan(x)
        for threshold in np.unique(x[~gaps]):
            for left in (x <= threshold, (x <= threshold) | gaps)[: 1 + gaps.any()]:
                if least <= left.sum() <= len(x) - least:
                    yield left


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", GAINS)
def test_every_split_has_the_best_gain_and_every_leaf_the_best_value(criterion, seed):
    random = np.random.default_rng(seed)
    rows, least = 120, (1, 4, 1)[seed % 3]
    outputs = 1 + (seed > 3 or criterion in ("gini", "squared_error"))
    X = np.c_[random.random(rows), random.integers(5, size=rows), random.random(rows).round(1)]
    Y = random.poisson(1 + 3 * X[:, :1] + X[:, 1:2] % 2, (rows, outputs))
    X[random.random(rows) < 0.15, 2] = np.nan
    w = (np.ones(rows), random.integers(1, 4, rows), np.exp(6 * random.random(rows)))[seed // 2]
    classifies = criterion in ("gini", "hellinger")
    Y = Y % 4 if classifies else Y * random.random((rows, outputs)) ** (seed % 2)
    kind = urwald.DecisionTreeClassifier if classifies else urwald.DecisionTreeRegressor
    model = kind(criterion=criterion, min_samples_leaf=least, max_depth=5).fit(X, Y, w)
    members = model.decision_path(X).toarray().T.astype(bool)
    assert len(members) > 10

    for inside, child in zip(members, model.tree_.children_left, strict=True):

        def gain(left, inside=inside):
            gains = [GAINS[criterion](y, w[inside], left) for y in Y[inside].T]
            return -1 if min(gains) == -1 else sum(gains)

        if child >= 0:
            best = max(map(gain, cuts(X[inside], least)))
            assert gain(members[child][inside]) == pytest.approx(best, abs=1e-7 * w.sum())
        elif not classifies:
            y, found = Y[inside], model.predict(X[inside][:1]).ravel()
            if criterion == "absolute_error":
                least_losses = [absolute_loss(column, w[inside]) for column in y.T]
                assert_allclose(w[inside] @ abs(y - found), least_losses, atol=1e-9)
            else:
                assert_allclose(found, np.average(y, axis=0, weights=w[inside]))


def test_an_even_leaf_holds_the_midpoint_and_outliers_move_nothing():
    X = np.repeat([[0], [1]], 4, axis=0)
    tree = urwald.DecisionTreeRegressor(criterion="absolute_error")
    assert list(tree.fit(X, [1, 2, 4, 1e9, 10, 20, 30, 50]).predict([[0], [1]])) == [3, 25]


@pytest.mark.parametrize("criterion", GAINS)
def test_monotonic_constraints_hold(criterion):
    random = np.random.default_rng(0)
    X = random.random((400, 3))
    signal = np.exp(X[:, 0] - X[:, 1] + random.normal(0, 0.4, 400))
    classifies = criterion in ("gini", "hellinger")
    kind = urwald.RandomForestClassifier if classifies else urwald.RandomForestRegressor
    forest = kind(5, criterion=criterion, monotonic_cst=[1, -1, 0], random_state=0)
    forest.fit(X, signal > 1 if classifies else signal)
    predict = (lambda X: forest.predict_proba(X)[:, 1]) if classifies else forest.predict
    for step in ([0.1, 0, 0], [0, -0.1, 0]):
        rises = predict(X + step) - predict(X)
        assert rises.min() >= -1e-12
        assert rises.mean() > 0.01


@pytest.mark.parametrize(("y", "message"), [([1, -1], "negative.*row 1"), ([0, 0], "not positive")])
def test_poisson_refuses_what_is_no_count(y, message):
    with pytest.raises(ValueError, match=message):
        urwald.DecisionTreeRegressor(criterion="poisson").fit([[0], [1]], y)
