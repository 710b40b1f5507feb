"""Repeats Table 2 of Breiman, "Random Forests" (2001): the test error of Forest-RI, "Selection".

Two forests of 100 trees, with m = 1 and m = int(log2 M + 1), vote; the one with the lower
out-of-bag error is tested on a random tenth of the rows, 100 times over. letters and zip_code have
a fixed test set. The published figures are taken from notes on the paper.
"""

import math
from statistics import mean

import numpy as np
import tables
from sklearn.ensemble import RandomForestClassifier as PeerForest

from urwald import RandomForestClassifier

PUBLISHED = {
    "glass": 20.6,
    "breast_cancer": 2.9,
    "diabetes": 24.2,
    "sonar": 15.9,
    "vowel": 3.4,
    "vehicle": 25.8,
    "german_credit": 24.4,
    "ecoli": 12.8,
    "votes": 4.1,
    "letters": 3.5,
    "zip_code": 6.3,
}
TRAINING_ROWS = {"letters": 15_000, "zip_code": 7_291}


def percent_error(estimator, name, X, y, repeats, **settings):
    settings |= {"n_estimators": 200 if name == "zip_code" else 100, "oob_score": True}
    errors = []
    for seed in range(min(repeats, 5) if name in TRAINING_ROWS else repeats):
        if name in TRAINING_ROWS:
            train, test = np.split(np.arange(len(y)), [TRAINING_ROWS[name]])
        else:
            train, test = tables.split_rows(len(y), seed, test_share=0.1)
        forests = [
            estimator(max_features=m, random_state=seed, **settings).fit(X.iloc[train], y[train])
            for m in (1, int(math.log2(X.shape[1]) + 1))
        ]
        chosen = max(forests, key=lambda forest: forest.oob_score_)
        errors.append(100 * tables.error(y[test], chosen.predict(X.iloc[test]), True))
    return mean(errors)


def main():
    parser = tables.parser(__doc__)
    parser.add_argument("--tables", nargs="+", default=list(PUBLISHED), choices=PUBLISHED)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--peer", action="store_true", help="also run scikit-learn, which is slow")
    options = parser.parse_args()

    rows = []
    for name in options.tables:
        X, y = tables.load_frame(name, options.data)
        ours = percent_error(
            RandomForestClassifier, name, X, y, options.repeats, aggregation="vote"
        )
        rows.append([name, ours, PUBLISHED[name], ours / PUBLISHED[name]])
        if options.peer:
            coded = type(X)(tables.coded(X))
            rows[-1].append(percent_error(PeerForest, name, coded, y, options.repeats))
    header = ["table", "urwald, %", "published, %", "ratio", *["scikit-learn, %"] * options.peer]
    print(tables.markdown(header, rows))
    print(f"\nMean ratio: {mean(row[3] for row in rows):.3f}")


if __name__ == "__main__":
    main()
