"""A classifier for a problem in which some mistakes cost far more than others."""

import numpy as np
from sklearn.datasets import make_classification

import urwald


class ExpectedCost(urwald.Criterion):
    """`cost[i, j]` is the price of answering j when the class is i."""

    def __init__(self, cost):
        self.cost = cost

    def impurity(self, s):
        p = s.classes / s.weight[:, None]
        return (p @ self.cost * p).sum(axis=-1)

    def leaf_value(self, s):
        # What each answer saves. The forest picks the largest mean, and so the cheapest answer.
        savings = self.cost.max() - (s.classes / s.weight[:, None]) @ self.cost
        return savings / savings.sum(axis=-1, keepdims=True)


cost = np.array([[0, 1, 1], [2, 0, 1], [20, 20, 0]])
X, y = make_classification(
    6000, 10, n_informative=5, n_classes=3, weights=[0.6, 0.3], flip_y=0.05, random_state=0
)
errors = {}
for name, criterion in {"default": "gini", "own": ExpectedCost(cost)}.items():
    forest = urwald.RandomForestClassifier(100, criterion=criterion, random_state=0)
    errors[name] = cost[y[3000:], forest.fit(X[:3000], y[:3000]).predict(X[3000:])].mean()
    print(f"{name}: a held-out row costs {errors[name]:.3f}")
