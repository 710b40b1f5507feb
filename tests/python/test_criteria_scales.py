"""The built-in criteria at extreme scales and offsets, against the same forest on plain numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import urwald

RANDOM = np.random.default_rng(0)
X = np.c_[RANDOM.random((300, 3)), RANDOM.integers(5, size=300)]
# Multiples of 1/64, which powers of two and the offsets below leave exact.
Y = np.round(64 * np.exp(X[:, :2] + X[:, 3:] % 2 + RANDOM.normal(0, 0.3, (300, 2)))) / 64
WEIGHTS = RANDOM.uniform(0.5, 2, 300)
DEGREES = {"squared_error": 2, "poisson": 1, "absolute_error": 1}

every_search = pytest.mark.parametrize("search", ["plain", "outputs", "monotonic"])
every_regression = pytest.mark.parametrize("criterion", DEGREES)


def fit(criterion, search, y, weights=None, **parameters):
    kind = urwald.RandomForestRegressor if criterion in DEGREES else urwald.RandomForestClassifier
    forest = kind(3, criterion=criterion, categorical_features=[3], random_state=0, **parameters)
    forest.set_params(monotonic_cst=[1, 0, 0, 0] if search == "monotonic" else None)
    return forest.fit(X, y if search == "outputs" else y[:, 0], weights)


def assert_same_splits(a, b):
    assert b.apply(X).max() > 4
    assert_array_equal(a.apply(X), b.apply(X))
    assert_allclose(a.feature_importances_, b.feature_importances_, rtol=1e-5)


@every_search
@every_regression
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_unit_of_y_changes_nothing(criterion, search, weights):
    plain = fit(criterion, search, Y, weights)
    for factor in (2.0**-1060, 2.0**-600, 2.0**600, 2.0**994):
        scaled = fit(criterion, search, Y * factor, weights)
        assert_same_splits(scaled, plain)
        assert_allclose(scaled.predict(X), plain.predict(X) * factor, rtol=1e-14, atol=2e-323)


@every_search
@every_regression
@pytest.mark.parametrize("limit", ["min_impurity_decrease", "ccp_alpha"])
def test_limits_on_the_gain_are_in_the_unit_of_y(criterion, search, limit):
    plain = fit(criterion, search, Y, **{limit: 0.01})
    assert plain.apply(X).max() < fit(criterion, search, Y).apply(X).max()
    for factor in (2.0**-500, 2.0**500):
        scaled = fit(criterion, search, Y * factor, **{limit: 0.01 * factor ** DEGREES[criterion]})
        assert_same_splits(scaled, plain)


@every_search
@every_regression
def test_a_large_offset_hides_no_difference(criterion, search):
    # Counts that are large and differ little have the deviance of their squared error.
    plain = fit(criterion.replace("poisson", "squared_error"), search, Y, max_depth=4)
    for offset in (1e9, 1e13):
        assert_same_splits(fit(criterion, search, Y + offset, max_depth=4), plain)


@every_search
@every_regression
def test_a_row_without_weight_does_not_set_the_unit(criterion, search):
    weights = np.r_[0, WEIGHTS[1:]]
    y = np.r_[[[1e300, 1e300]], Y[1:] * 2.0**-900]
    assert_same_splits(fit(criterion, search, y, weights), fit(criterion, search, Y, weights))


@every_search
@pytest.mark.parametrize("criterion", [*DEGREES, "gini", "entropy", "hellinger"])
def test_the_unit_of_the_weights_changes_nothing(criterion, search):
    y = Y if criterion in DEGREES else Y > 3
    plain = fit(criterion, search, y, WEIGHTS, bootstrap=False)
    for factor in (1e-300, 3, 1e307):
        assert_same_splits(fit(criterion, search, y, WEIGHTS * factor, bootstrap=False), plain)


@pytest.mark.parametrize("criterion", [*DEGREES, "gini", "entropy", "hellinger"])
def test_rows_of_next_to_no_weight_are_fitted_with_several_outputs(criterion):
    y = Y if criterion in DEGREES else np.c_[Y[:, 0] // 2, Y[:, 1] > 3]
    weights = 10 ** np.random.default_rng(1).uniform(-50, 0, len(y))
    forest = fit(criterion, "outputs", y, weights, bootstrap=False, min_samples_split=2)
    assert_allclose(forest.predict(X), y)
