import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import urwald
from urwald._core import model
from urwald._nodes import read_nodes


def mixed_frame(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "number": rng.normal(size=rows),
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "kind": rng.choice(np.array([*"abcdefg", None]), rows),
            "count": rng.integers(0, 4, rows),
        }
    )
    return X, X.number * X.kind.isin([*"ace"]) + X.gappy.fillna(2) + rng.normal(size=rows)


def expected_answer(nodes, cells, known, node=0):
    if nodes.is_leaf[node]:
        return nodes.values[node]
    j, children = nodes.feature[node], (nodes.left[node], nodes.right[node])
    if j not in known:
        parts = (nodes.weight[c] * expected_answer(nodes, cells, known, c) for c in children)
        return sum(parts) / nodes.weight[node]
    cell = cells[j]
    if j in nodes.positions and not np.isnan(cell):
        cell = position if (position := nodes.positions[j][int(cell)]) >= 0 else np.nan
    left = nodes.missing_left[node] if np.isnan(cell) else cell <= nodes.threshold[node]
    return expected_answer(nodes, cells, known, children[0 if left else 1])


def shapley_by_definition(forest, cells):
    trees = [read_nodes(forest._forest, i) for i in range(forest._forest.n_trees)]
    n = len(cells)
    values = np.zeros((n, forest._forest.width))
    for size in range(n + 1):
        for known in itertools.combinations(range(n), size):
            worth = np.mean([expected_answer(nodes, cells, known) for nodes in trees], axis=0)
            for j in range(n):
                sign, others = (1, size - 1) if j in known else (-1, size)
                values[j] += sign * worth / (n * math.comb(n - 1, others))
    return values


@pytest.mark.parametrize("target", ["number", "two classes", "classes", "numbers"])
def test_equals_the_definition_with_categories_gaps_and_weights(target):
    X, y = mixed_frame(60, 0)
    classes = {"two classes": y > 1, "classes": pd.qcut(y, 4, labels=False)}
    y = {"number": y, "numbers": np.c_[y, X["count"]], **classes}[target]
    kind = urwald.RandomForestClassifier if target in classes else urwald.RandomForestRegressor
    forest = kind(3, random_state=0).fit(X, y, sample_weight=np.linspace(0, 9, len(X)))
    new = mixed_frame(9, 1)[0]
    new.loc[0, ["kind", "number"]] = "unseen", np.nan
    result = urwald.shap_values(forest, new)
    for cells, values in zip(result.data, result.values, strict=True):
        assert_allclose(values.reshape(4, -1), shapley_by_definition(forest, cells), atol=1e-12)
    answers = getattr(forest, "predict_proba", forest.predict)(new)
    assert_allclose(result.base_values + result.values.sum(axis=1), answers, atol=1e-12)
    assert result.feature_names == list(X)
    assert result.display_data[1, 2] == new.kind[1]


@pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestClassifier])
def test_equals_the_shap_package(kind):
    shap = pytest.importorskip("shap")
    X, y = make_friedman1(300, 25, random_state=0)
    X = X.astype(np.float32)
    theirs = kind(4, max_features=3, random_state=0).fit(X, (y // 8).astype(int))
    expected = shap.TreeExplainer(theirs)(X[:20])
    result = urwald.shap_values(urwald.from_sklearn(theirs), X[:20])
    assert_allclose(result.values, expected.values, atol=1e-12)
    assert_allclose(result.base_values, expected.base_values, atol=1e-12)


@pytest.mark.parametrize("aggregation", ["mean", "vote", "oob_weighted"])
def test_adds_up_to_the_probabilities_under_each_average(aggregation):
    X, y = load_iris(return_X_y=True)
    forest = urwald.RandomForestClassifier(25, min_samples_leaf=4, oob_score=True, random_state=0)
    forest.fit(X, np.c_[y, X[:, 1] > 3]).set_params(aggregation=aggregation)
    result = urwald.shap_values(forest, X)
    total = result.base_values + result.values.sum(axis=1)
    assert_allclose(total, np.hstack(forest.predict_proba(X)), atol=1e-12)


@pytest.mark.parametrize("aggregation", ["median", lambda block: block.max(axis=1)])
def test_refuses_an_aggregation_that_is_no_average(aggregation):
    X, y = mixed_frame(30, 0)
    forest = urwald.RandomForestRegressor(3, aggregation=aggregation).fit(X, y)
    with pytest.raises(ValueError, match="averages its trees"):
        urwald.shap_values(forest, X)


def test_explains_leaves_of_ones_own():
    class Moments(urwald.Criterion):
        def statistics(self, y, data):
            return {"y": y, "square": y**2}

        def impurity(self, s):
            return s.square / s.weight - (s.y / s.weight) ** 2

        def leaf_value(self, s):
            return np.stack([s.y / s.weight, s.square / s.weight], axis=-1)

    X, y = mixed_frame(40, 0)
    forest = urwald.RandomForestRegressor(2, criterion=Moments(), random_state=0).fit(X, y)
    result = urwald.shap_values(forest, X[:1])
    assert result.values.shape == (1, 4, 2)
    assert_allclose(result.values[0], shapley_by_definition(forest, result.data[0]), atol=1e-12)


def test_a_path_through_hundreds_of_features_keeps_its_accuracy():
    X = scipy.sparse.eye_array(300, format="csr")
    y = np.random.default_rng(0).normal(size=300)
    tree = urwald.DecisionTreeRegressor().fit(X, y)
    assert tree.get_depth() == 299
    result = urwald.shap_values(tree, X)
    assert_allclose(result.base_values + result.values.sum(axis=1), y, atol=1e-11)


def test_a_chain_of_thousands_of_splits_on_one_feature():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    result = urwald.shap_values(urwald.DecisionTreeRegressor().fit(X, y), X[::333])
    assert_allclose(result.values[:, 0], y[::333] - 0.5, atol=1e-11)


def test_an_offset_in_the_target_costs_no_accuracy():
    X = np.random.default_rng(0).random((64, 3))
    plain, offset = (
        urwald.shap_values(urwald.DecisionTreeRegressor(random_state=0).fit(X, y), X).values
        for y in (np.arange(64.0), np.arange(64.0) + 2.0**40)
    )
    assert_allclose(offset, plain, atol=1e-10)


def test_same_bits_in_any_batch_on_any_threads_and_instruction_set(isa):
    X, y = mixed_frame(150, 0)
    forest = urwald.RandomForestRegressor(9, n_jobs=3, random_state=0).fit(X, y)
    values = urwald.shap_values(forest, X).values
    model.set_active_isa("baseline")
    forest.set_params(n_jobs=1)
    assert_array_equal(urwald.shap_values(forest, X).values, values)
    assert_array_equal(urwald.shap_values(forest, X[77:78]).values, values[77:78])


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_one_row_has_the_bits_of_a_batch_on_paths_through_many_columns(isa, classes):
    random = np.random.default_rng(0)
    X = np.where(random.random((400, 40)) < 0.02, np.nan, random.random((400, 40)) < 0.05)
    kind = urwald.RandomForestClassifier if classes else urwald.RandomForestRegressor
    forest = kind(3, n_jobs=1, random_state=0).fit(X, random.integers(classes or 99, size=400))
    one_by_one = [urwald.shap_values(forest, row[None]).values[0] for row in X[:20]]
    assert_array_equal(one_by_one, urwald.shap_values(forest, X).values[:20])


def test_what_is_kept_between_calls_follows_the_model_and_is_not_pickled():
    X, y = load_iris(return_X_y=True)
    forest = urwald.RandomForestClassifier(9, max_depth=2, random_state=0).fit(X, y)
    stored = pickle.dumps(forest)
    urwald.shap_values(forest, X[70:71])
    assert pickle.dumps(forest) == stored
    for change in lambda: forest.set_params(aggregation="vote"), lambda: forest.fit(X, y[::-1]):
        change()
        result = urwald.shap_values(forest, X[70:71])
        total = result.base_values + result.values.sum(axis=1)
        assert_allclose(total, forest.predict_proba(X[70:71]), atol=1e-12)


def test_no_rows_and_a_tree_without_a_split():
    X = np.eye(3)
    forest = urwald.RandomForestRegressor(2).fit(X, [4, 4, 4])
    assert urwald.shap_values(forest, X[:0]).values.shape == (0, 3)
    result = urwald.shap_values(forest, X)
    assert not result.values.any()
    assert_array_equal(result.base_values, [4, 4, 4])


def test_the_plots_of_shap_take_the_result():
    shap = pytest.importorskip("shap")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    X, y = mixed_frame(40, 0)
    result = urwald.shap_values(urwald.RandomForestRegressor(3).fit(X, y), X)
    result = pickle.loads(pickle.dumps(result))
    assert type(result) is urwald.ShapExplanation
    for draw, shown in [
        (shap.plots.bar, result),
        (shap.plots.beeswarm, result),
        (shap.plots.waterfall, result[0]),
    ]:
        draw(shown, show=False)
        assert any("gappy" in t.get_text() for t in pyplot.gcf().axes[0].get_yticklabels())
        pyplot.close("all")
