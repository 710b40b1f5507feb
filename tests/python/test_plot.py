import itertools
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

import urwald
from urwald import plot

pyplot = pytest.importorskip("matplotlib.pyplot")

NOT_MATHEMATICS = r"$a_b_\c$"  # Drawing it as mathematics raises.


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    names = [f"a rather long name of a column that says what was measured {j}" for j in range(49)]
    X = pd.DataFrame(rng.normal(size=(120, 49)), columns=names)
    X[NOT_MATHEMATICS] = rng.choice([NOT_MATHEMATICS, "plain"], 120)
    y = np.where((X[NOT_MATHEMATICS] == "plain") | (X[names[0]] > 1), "_hidden", NOT_MATHEMATICS)
    forest = urwald.RandomForestClassifier(20, max_features=None, oob_score=True, random_state=0)
    return forest.fit(X, y), X, y


def assert_readable(figure, texts):
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_oob_curve(fitted):
    ax = pyplot.subplots()[1]
    assert plot.oob_curve(fitted[0], ax=ax) is ax
    assert_array_equal(ax.lines[0].get_xydata(), np.c_[1:21, fitted[0].oob_curve_])


def test_importance_is_readable_with_fifty_long_names(fitted):
    result = urwald.permutation_importance(*fitted)
    ax = result.plot()
    labels = ax.get_yticklabels()
    assert_readable(ax.figure, labels)
    drawn = {t.get_text(): bar.get_width() for t, bar in zip(labels, ax.patches, strict=True)}
    assert drawn == dict(zip(result.names, result.mean, strict=True))
    assert len(plot.importance(result, top=3, ax=pyplot.subplots()[1]).patches) == 3


def test_the_widest_letters_leave_room_for_the_picture():
    X = pd.DataFrame(np.random.default_rng(0).random((99, 2)), columns=["W" * 99, "M" * 99])
    forest = urwald.RandomForestRegressor(3, random_state=0).fit(X, X.sum(axis=1))
    result = urwald.permutation_importance(forest, X, X.sum(axis=1))
    for given in (None, pyplot.subplots(layout="constrained")[1]):
        ax = result.plot(given)
        assert_readable(ax.figure, ax.get_yticklabels())
        assert ax.bbox.width / ax.figure.dpi > 2
    for given in (None, pyplot.subplots()[1]):
        ax = plot.tree(forest, max_depth=2, ax=given)
        assert_readable(ax.figure, ax.texts)


def test_tree_is_readable_and_keeps_names_as_text(fitted):
    ax = plot.tree(fitted[0].estimators_[1])
    assert_readable(ax.figure, ax.texts)
    texts = [text.get_text() for text in ax.texts]
    assert {f"{NOT_MATHEMATICS}\nis plain", f"{NOT_MATHEMATICS}\nis {NOT_MATHEMATICS}"} & {*texts}
    assert texts == [text.get_text() for text in plot.tree(fitted[0], 1).texts]


@pytest.mark.parametrize(
    ("column", "rule"),
    [
        ([1, 2], "≤ 1.5"),
        ([1, np.nan], "is not missing"),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), "≤ low"),
        (pd.to_datetime(["2020-01-01", "2020-01-02"]), "≤ 2020-01-01 12:00:00"),
        (pd.to_timedelta([1, 2], unit="h"), "≤ 1:30:00"),
    ],
)
def test_tree_shows_a_test_in_the_columns_own_terms(column, rule):
    tree = urwald.DecisionTreeRegressor().fit(pd.DataFrame({"x": column}), [0, 1])
    assert f"x\n{rule}" in [text.get_text() for text in plot.tree(tree).texts]


def test_proximity_map_restores_the_distances_of_a_plane():
    distances = pdist(np.random.default_rng(0).random((30, 2)) / 2)
    points = plot.proximity(1 - squareform(distances) ** 2).collections[0].get_offsets()
    assert_allclose(pdist(points), distances, atol=1e-5)


def test_proximity_map_names_the_classes(fitted):
    ax = plot.proximity(urwald.ForestNeighbors(*fitted))
    labels = ax.get_legend().get_texts()
    assert_readable(ax.figure, labels)
    assert [text.get_text() for text in labels] == list(fitted[0].classes_)


def test_errors(fitted, monkeypatch):
    with pytest.raises(ValueError, match="there are 20 trees"):
        plot.tree(fitted[0], 20)
    with pytest.raises(TypeError, match="permutation_importance"):
        plot.importance(fitted[0])
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install"):
        plot.oob_curve(fitted[0])
