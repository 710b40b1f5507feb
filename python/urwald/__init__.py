"""Fast, exact random forests."""

from urwald._aggregation import available_aggregations, register_aggregation
from urwald._estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from urwald._imputer import ForestImputer
from urwald._neighbors import ForestNeighbors
from urwald._persistence import load
from urwald._quantile_forest import QuantileForestRegressor

__version__ = "0.1.0"

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ForestImputer",
    "ForestNeighbors",
    "QuantileForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "available_aggregations",
    "load",
    "register_aggregation",
]
