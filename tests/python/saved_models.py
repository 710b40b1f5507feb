"""One small model of every kind.

`python - FOLDER < saved_models.py` writes them as fixtures; run so, no path enters the pickles.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn.ensemble

import urwald

# Plain arithmetic, since NumPy does not promise that its random streams stay the same.
ROW = np.arange(48)
MATRIX = np.column_stack([ROW * 7 % 13, ROW * 5 % 11 / 3, ROW % 4 == 0])
FRAME = pd.DataFrame(
    {
        "size": np.where(ROW % 9 == 0, np.nan, MATRIX[:, 1]),
        "soil": np.array(["clay", "löss", "sand", None])[ROW * 3 % 7 % 4],
        "grade": pd.Categorical.from_codes(ROW % 3, ["low", "mid", "high"], ordered=True),
        "sown": pd.to_datetime(1_700_000_000 + ROW * ROW % 17 * 86_400, unit="s", utc=True),
    }
)
GAPS = np.where(np.arange(144).reshape(48, 3) % 7 == 0, np.nan, MATRIX)
LABELS = (ROW * 7 % 13 + ROW % 3) // 5
VALUES = MATRIX[:, 0] / 7 + ROW % 3


class MeanAndSquare(urwald.Criterion):
    def statistics(self, y, data):
        return {"powers": np.column_stack([y, y * y])}

    def impurity(self, s):
        return s.powers[..., 1] / s.weight - (s.powers[..., 0] / s.weight) ** 2

    def leaf_value(self, s):
        return s.powers / s.weight[..., None]


def classifier(**parameters):
    return urwald.RandomForestClassifier(3, random_state=1, **parameters)


def regressor(**parameters):
    return urwald.RandomForestRegressor(3, random_state=1, **parameters)


# By name: the table, and how to fit a model to it.
KINDS = {
    "classifier": (MATRIX, lambda X: classifier(oob_score=True).fit(X, LABELS)),
    "regressor": (MATRIX.astype(np.float32), lambda X: regressor().fit(X, VALUES)),
    "frame": (FRAME, lambda X: classifier().fit(X, np.array(["oak", "fir", "ash"])[LABELS])),
    "sparse": (scipy.sparse.csr_array(MATRIX), lambda X: classifier().fit(X, LABELS > 0)),
    "weights": (MATRIX, lambda X: classifier(class_weight="balanced").fit(X, LABELS, ROW % 5)),
    "groups": (MATRIX, lambda X: regressor(oob_score=True).fit(X, VALUES, groups=ROW // 4)),
    "balanced": (MATRIX, lambda X: classifier(sampling="balanced").fit(X, LABELS)),
    "vote": (MATRIX, lambda X: classifier(aggregation="vote", tie_break="random").fit(X, ROW % 3)),
    "median": (
        FRAME,
        lambda X: regressor(criterion="absolute_error", aggregation="median").fit(X, VALUES),
    ),
    "oob_weighted": (
        MATRIX,
        lambda X: regressor(aggregation="oob_weighted", oob_score=True).fit(X, VALUES),
    ),
    "two_labels": (MATRIX, lambda X: classifier().fit(X, np.column_stack([LABELS, ROW % 2]))),
    "two_values": (MATRIX, lambda X: regressor().fit(X, np.column_stack([VALUES, ROW]))),
    "own_leaves": (MATRIX, lambda X: regressor(criterion=MeanAndSquare()).fit(X, VALUES)),
    "extra_trees": (MATRIX, lambda X: urwald.ExtraTreesRegressor(2, max_depth=4).fit(X, VALUES)),
    "best_first": (FRAME, lambda X: urwald.DecisionTreeClassifier(max_leaf_nodes=7).fit(X, LABELS)),
    "half_samples": (
        MATRIX,
        lambda X: regressor(max_depth=1).set_params(n_estimators=200).fit(X, VALUES),
    ),
    "quantiles": (MATRIX, lambda X: urwald.QuantileForestRegressor(3).fit(X, VALUES)),
    "imported": (
        MATRIX,
        lambda X: urwald.from_sklearn(sklearn.ensemble.RandomForestClassifier(2).fit(X, LABELS)),
    ),
    "imputer": (GAPS, lambda X: urwald.ForestImputer(n_estimators=2, random_state=1).fit(X)),
    "neighbors": (MATRIX, lambda X: urwald.ForestNeighbors(regressor().fit(X, VALUES), X, VALUES)),
    "merged": (
        MATRIX,
        lambda X: urwald.merge([regressor().fit(X[i::2], VALUES[i::2]) for i in (0, 1)]),
    ),
}
PICKLED_ONLY = {"imputer", "neighbors"}


def results(model, X):
    if isinstance(model, urwald.ForestImputer):
        return {"filled": model.transform(X)}
    if isinstance(model, urwald.ForestNeighbors):
        return {"weights": model.weights(X[:2]).toarray()}
    found = {"predict": model.predict(X), "leaves": model.apply(X)}
    found["importances"] = model.feature_importances_
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(X)
        found["proba"] = np.hstack(shares) if isinstance(shares, list) else shares
    if model.oob_score:
        found["oob"] = model.oob_curve_
    if model.oob_score or getattr(model, "class_weight", None) or model.sampling != "uniform":
        found["bag"] = model.estimators_samples_[-1]
    if len(trees := getattr(model, "estimators_", [model])) >= 200:
        found["errors"] = model.standard_error(X).round(6)
    found["rows"] = trees[0].tree_.n_node_samples
    if isinstance(model, urwald.QuantileForestRegressor):
        found["quantiles"] = model.predict(X, quantiles=[0.1, 0.9])
    return found


def answers(model, X):
    """What must never change, in JSON's types. A NaN is None, since it is not equal to itself."""
    lists = {key: np.where(v == v, v, None).tolist() for key, v in results(model, X).items()}
    return lists | {"class": type(model).__name__}


def write(folder):
    folder.mkdir(parents=True)
    for name, (X, fit) in KINDS.items():
        model = fit(X)
        if name not in PICKLED_ONLY:
            model.save(folder / f"{name}.urwald")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        (folder / f"{name}.json").write_text(json.dumps(answers(model, X[:12])) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
