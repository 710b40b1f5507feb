"""Fast, exact random forests."""

import importlib
from typing import TYPE_CHECKING

from urwald._aggregation import available_aggregations, register_aggregation
from urwald._criteria import (
    CompiledCriterion,
    Criterion,
    available_criteria,
    check_criterion,
    register_criterion,
)
from urwald._estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from urwald._from_sklearn import from_sklearn
from urwald._importance import PermutationImportance, permutation_importance
from urwald._imputer import ForestImputer
from urwald._merge import merge
from urwald._neighbors import ForestNeighbors
from urwald._persistence import load
from urwald._quantile_forest import QuantileForestRegressor
from urwald._shap import ShapExplanation, shap_values

if TYPE_CHECKING:
    from urwald import dask, export, plot

__version__ = "0.1.0"

__all__ = [
    "CompiledCriterion",
    "Criterion",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ForestImputer",
    "ForestNeighbors",
    "PermutationImportance",
    "QuantileForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ShapExplanation",
    "available_aggregations",
    "available_criteria",
    "check_criterion",
    "dask",
    "export",
    "from_sklearn",
    "load",
    "merge",
    "permutation_importance",
    "plot",
    "register_aggregation",
    "register_criterion",
    "shap_values",
]


if not TYPE_CHECKING:  # A type checker would take every misspelt name for valid.

    def __getattr__(name):
        """Import the optional parts when they are first used."""
        if name in ("dask", "export", "plot"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
