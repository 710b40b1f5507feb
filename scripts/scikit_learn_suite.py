"""Run the installed scikit-learn's own forest tests on urwald's forests.

    python scripts/scikit_learn_suite.py [pytest's options]

They get scikit-learn's defaults, on which the tests' thresholds rest. Some still fail by design:
docs/migrating.md lists the differences.
"""

import sys
from pathlib import Path

import pytest
from sklearn import ensemble

import urwald

FORESTS = (
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
)

if __name__ == "__main__":
    for name in FORESTS:
        ours, defaults = getattr(urwald, name), getattr(ensemble, name)().get_params()
        ours.__init__.__defaults__ = (defaults.pop("n_estimators"),)
        ours.__init__.__kwdefaults__ |= defaults
        setattr(ensemble, name, ours)
    suite = Path(ensemble.__file__).parent / "tests" / "test_forest.py"
    options = ["-p", "no:cacheprovider", "-k", "not embedding and not hasher"]
    sys.exit(pytest.main([str(suite), *options, *sys.argv[1:]]))
