"""The estimators keep scikit-learn's contract and work inside its tools."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, model_selection, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, make_classification
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel
from sklearn.impute import IterativeImputer
from sklearn.inspection import partial_dependence
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import urwald

X, Y = make_classification(
    200, 5, n_informative=2, n_redundant=0, class_sep=2, shuffle=False, random_state=0
)


def classifier(**parameters):
    return urwald.RandomForestClassifier(15, random_state=0, **parameters)


def expected_failures(estimator):
    if not estimator.bootstrap:
        return {}
    reason = "a bootstrap of repeated rows draws differently from one of weighted rows"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}


@parametrize_with_checks(
    [
        urwald.RandomForestClassifier(10),
        urwald.RandomForestRegressor(10),
        urwald.ExtraTreesClassifier(10),
        urwald.ExtraTreesRegressor(10),
        urwald.DecisionTreeClassifier(),
        urwald.DecisionTreeRegressor(),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "theirs",
    [
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
        tree.DecisionTreeClassifier,
        tree.DecisionTreeRegressor,
    ],
)
def test_single_and_extra_trees_have_the_same_defaults(theirs):
    assert theirs().get_params().items() <= getattr(urwald, theirs.__name__)().get_params().items()


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), classifier())
    grid = {"randomforestclassifier__min_samples_leaf": [1, 0.9]}
    search = model_selection.GridSearchCV(pipeline, grid).fit(X, Y)
    assert search.best_estimator_[-1].min_samples_leaf == 1
    assert search.best_score_ > 0.9


def test_calibration():
    probabilities = CalibratedClassifierCV(classifier(), cv=3).fit(X, Y).predict_proba(X)
    assert np.mean(probabilities.argmax(axis=1) == Y) > 0.95


def test_feature_selection():
    best = classifier().fit(X, Y).feature_importances_.argmax()
    assert best < 2
    assert RFECV(classifier(), cv=3).fit(X, Y).support_[best]
    assert SelectFromModel(classifier()).fit(X, Y).get_support()[best]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_iterative_imputer():
    full = np.c_[X[:, 0], 2 * X[:, 0]]
    gaps = full.copy()
    gaps[::10, 1] = np.nan
    imputer = IterativeImputer(urwald.RandomForestRegressor(15, random_state=0), max_iter=2)
    assert np.abs(imputer.fit_transform(gaps) - full)[::10, 1].mean() < 0.1 * full[:, 1].std()


def test_partial_dependence_on_a_number_and_a_category():
    frame = pd.DataFrame({"x": X[:, 2], "kind": np.where(Y, "high", "low")})
    forest = urwald.RandomForestRegressor(15, random_state=0).fit(frame, X[:, 2] + 5 * Y)
    curve = partial_dependence(forest, frame, ["x"], grid_resolution=4)
    assert_allclose(curve.average[0], curve.grid_values[0] + 2.5, atol=0.5)
    levels = partial_dependence(forest, frame, ["kind"], categorical_features=["kind"])
    assert_allclose(levels.average[0], [5, 0], atol=0.5)


def test_trees_serve_in_scikit_learns_own_ensembles():
    table, target = load_diabetes(return_X_y=True)
    stump = urwald.DecisionTreeRegressor(max_depth=3)
    for kind in (ensemble.AdaBoostRegressor, ensemble.BaggingRegressor):
        assert (
            kind(stump, n_estimators=5, random_state=0).fit(table, target).score(table, target)
            > 0.4
        )


def test_groups_and_weights_are_routed():
    arguments = {"groups": np.arange(200) // 4, "sample_weight": 1.0 + np.arange(200) % 3}
    folds = model_selection.GroupKFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        forest = classifier().set_fit_request(sample_weight=True)
        forest.set_score_request(sample_weight=False)
        routed = model_selection.cross_validate(
            forest, X, Y, cv=folds, params=arguments, return_estimator=True
        )["estimator"][0]
    rows, _ = next(folds.split(X, Y, arguments["groups"]))
    direct = classifier().fit(X[rows], Y[rows], **{k: v[rows] for k, v in arguments.items()})
    assert_array_equal(routed.predict_proba(X), direct.predict_proba(X))
