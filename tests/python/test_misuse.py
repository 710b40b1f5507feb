"""Slips that must neither pass unnoticed nor change a fitted model."""

import io

import numpy as np
import pytest

import urwald

X = np.random.default_rng(0).random((60, 2))
Y = (X[:, 0] > 0.5).astype(int)


def test_a_classifier_is_not_scored_on_continuous_values():
    with pytest.raises(ValueError, match="continuous"):
        urwald.DecisionTreeClassifier().fit(X, Y).score(X, X[:, 0])


def test_changing_the_list_of_trees_leaves_the_forest():
    forest = urwald.RandomForestClassifier(4).fit(X, Y)
    del forest.estimators_[1:]
    assert len(forest.estimators_) == len(list(forest)) == 4


def test_the_proximity_map_asks_for_neighbors_in_place_of_a_forest():
    with pytest.raises(TypeError, match="ForestNeighbors"):
        urwald.plot.proximity(urwald.DecisionTreeClassifier().fit(X, Y))


def test_times_as_labels_are_found_in_class_weight():
    days = np.array(["2020-01-01", "2020-01-02"], dtype="M8[ns]")
    tree = urwald.DecisionTreeClassifier(class_weight={days[1]: 3}).fit([[0], [0]], days)
    assert tree.predict_proba([[0]]).tolist() == [[0.25, 0.75]]


def test_a_model_file_needs_a_path():
    for call in (urwald.DecisionTreeRegressor().fit([[0]], [0]).save, urwald.load):
        with pytest.raises(TypeError, match="PathLike object, not BytesIO"):
            call(io.BytesIO())
