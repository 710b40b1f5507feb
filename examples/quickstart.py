"""Train a forest on real data and print its out-of-bag error."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import urwald

data = load_breast_cancer()
labels = data.target_names[data.target]
forest = urwald.RandomForestClassifier(oob_score=True, random_state=0).fit(data.data, labels)

print(f"{forest.n_estimators_} trees on {len(labels)} breast tumours")
print(f"Out-of-bag error: {forest.oob_error_:.1%}")
strongest = np.argsort(forest.feature_importances_)[::-1][:3]
print("Most important measurements:", ", ".join(data.feature_names[strongest]))
