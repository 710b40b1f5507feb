"""Past a limit, a fit is refused by name and the earlier model stays."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from urwald import RandomForestClassifier

X = np.arange(6.0)[:, None]
y = np.arange(6) % 2
MANY = 2**20 + 1


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(
    ("settings", "table", "target", "limit"),
    [
        ({}, np.broadcast_to(0.0, (2_000_000_001, 1)), y, 2_000_000_000),
        ({}, sp.csr_array((6, 2**24 + 1)), y, 2**24),
        ({}, np.broadcast_to(0.0, (MANY, 1)), np.arange(MANY), 2**20),
        ({}, X, np.broadcast_to(0, (6, 2**16 + 1)), 2**16),
        ({"n_estimators": 10_000_001}, X, y, 10_000_000),
        ({"max_samples": 2_000_000_001}, X, y, 2_000_000_000),
    ],
    ids=["rows", "columns", "classes", "outputs", "trees", "draws"],
)
def test_the_error_gives_the_limit(settings, table, target, limit):
    forest = RandomForestClassifier(3).fit(X, y)
    before = forest.predict_proba(X)
    with pytest.raises(ValueError, match=f"limit (is|of) {limit}"):
        forest.set_params(**settings).fit(table, target)
    assert_array_equal(forest.predict_proba(X), before)
