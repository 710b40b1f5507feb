import ast
import datetime as dt
import re
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import treelite
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

import urwald
from urwald._nodes import read_nodes
from urwald.export import _onnx_trees, onnx_inputs, to_onnx, to_text, to_treelite, treelite_input

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")

LITERAL = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
SPLIT = re.compile(rf" *(\d+): if ({LITERAL}) (<=|in) (.*?)( or missing)? then (\d+) else (\d+)")
LEAF = re.compile(r" *(\d+): leaf (.*) weight \S+")


def classifier(**parameters):
    return urwald.RandomForestClassifier(**{"n_estimators": 6, "random_state": 0, **parameters})


def regressor(**parameters):
    return urwald.RandomForestRegressor(**{"n_estimators": 6, "random_state": 0, **parameters})


def run_onnx(forest, inputs):
    model = to_onnx(forest)
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def run_text(text, rows):
    """Each tree's leaf for each row (a dict by column name), from the text alone."""
    trees = []
    for line in text.splitlines():
        if line.startswith("tree "):
            trees.append({})
        elif found := SPLIT.fullmatch(line):
            node, name, operator, operand, missing, then, otherwise = found.groups()
            operand = float(operand) if operator == "<=" else ast.literal_eval(operand)
            trees[-1][node] = ast.literal_eval(name), operand, bool(missing), then, otherwise
        elif found := LEAF.fullmatch(line):
            trees[-1][found[1]] = ast.literal_eval(found[2])

    def leaf(tree, row):
        node = tree["0"]
        while isinstance(node, tuple):
            name, operand, holds, then, otherwise = node
            if not pd.isna(row[name]):
                holds = row[name] in operand if isinstance(operand, list) else row[name] <= operand
            node = tree[then if holds else otherwise]
        return node

    return [[leaf(tree, row) for tree in trees] for row in rows]


def assert_text_agrees(forest, X):
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    leaves = run_text(to_text(forest), frame.to_dict("records"))
    if is_classifier(forest):
        leaves = [[[p.get(c, 0) for c in forest.classes_] for p in row] for row in leaves]
    assert_array_equal(leaves, forest.predict_trees(X))


def assert_runtimes_agree(forest, X, inputs=None, matrix=None):
    first, *rest = run_onnx(forest, inputs or onnx_inputs(forest, X))
    matrix = treelite_input(forest, X) if matrix is None else matrix
    served = treelite.gtil.predict(to_treelite(forest), matrix, nthread=1)
    expected = forest.predict(X)
    assert first.shape == expected.shape
    if not is_classifier(forest):
        assert_allclose(first, expected, rtol=1e-13, atol=1e-15)
        assert_allclose(served.reshape(expected.shape), expected, rtol=1e-13, atol=1e-15)
        return
    assert_array_equal(first, expected)
    shares = forest.predict_proba(X)
    shares = shares if isinstance(shares, list) else [shares]
    for k, (found, wanted) in enumerate(zip(rest, shares, strict=True)):
        assert_array_equal(found, wanted)
        assert_allclose(served[:, k, : wanted.shape[1]], wanted, atol=1e-14)


@np.errstate(over="ignore")
def at_thresholds(forest, X):
    """Rows that reach a split, with its feature at, just below and just above its threshold."""
    nodes = read_nodes(forest._forest, 0)
    paths = forest.decision_path(X)[0].tocsc()
    rows = []
    for node in np.flatnonzero(~nodes.is_leaf):
        at = X.dtype.type(nodes.threshold[node])
        for value in (np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)):
            rows.append(X[paths.indices[paths.indptr[node]]].copy())
            rows[-1][nodes.feature[node]] = value
    return np.array(rows)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", ["adult", "soybean", "letters", "california_housing", "flights"])
def test_real_tables(shared_table, name):
    X, y = shared_table(name)
    X = X.sample(min(len(X), 1500), random_state=0)
    y, half = y[X.index], len(X) // 2
    forest = (regressor if y.dtype.kind in "fiu" else classifier)(n_estimators=4)
    forest.fit(X[:half], y[:half])
    assert_runtimes_agree(forest, X)
    assert_text_agrees(forest, X[-100:])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("make", [classifier, regressor])
def test_values_at_and_next_to_thresholds(rng, make, dtype):
    X = (rng.normal(size=(150, 3)) * [1, 1e-30, 100] + [0, 0, 1.7e9]).astype(dtype)
    X[rng.random(X.shape) < 0.1] = rng.choice([np.nan, np.inf, -np.inf])
    X[:6, 0] = [np.nan, np.inf, -np.inf] * 2
    y = rng.integers(4, size=len(X)) + (10**9 if make is classifier else 1e9 + 0.123)
    forest = make().fit(X, y)
    probes = np.vstack([X, at_thresholds(forest, X)])
    assert_runtimes_agree(forest, probes, {"X": probes}, probes)
    assert_text_agrees(forest, probes.astype(np.float64))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "bool", "float16"])
def test_the_input_has_the_dtype_of_the_fit(rng, dtype, tmp_path):
    X = rng.integers(5, size=(80, 4)).astype(dtype)
    classifier().fit(X, rng.integers(3, size=80)).save(tmp_path / "model")
    assert_runtimes_agree(urwald.load(tmp_path / "model"), X, {"X": X}, X)


@pytest.mark.parametrize("aggregation", ["mean", "vote", "oob_weighted"])
@pytest.mark.parametrize("tie_break", ["first", "prior", "posterior"])
def test_policies_and_ties(rng, aggregation, tie_break):
    X, y = rng.integers(6, size=(300, 3)).astype(float), rng.choice(3, 300, p=[0.3, 0.33, 0.37])
    forest = classifier(n_estimators=4, oob_score=True).fit(X, y)
    assert_runtimes_agree(forest.set_params(aggregation=aggregation, tie_break=tie_break), X)


def test_weighted_regression(rng):
    X = rng.normal(size=(200, 2))
    forest = regressor(aggregation="oob_weighted", oob_score=True).fit(X, X.sum(axis=1))
    assert_runtimes_agree(forest, X)


@pytest.mark.parametrize("aggregation", ["mean", "vote"])
def test_several_outputs(rng, aggregation):
    X, y = rng.normal(size=(100, 3)), rng.integers([2, 5], size=(100, 2)) * 7
    assert_runtimes_agree(classifier(aggregation=aggregation, max_depth=3).fit(X, y), X)
    assert_runtimes_agree(regressor().fit(X, y), X)


@pytest.mark.parametrize(
    "labels", [["é\n", "b'"], [True, False], [2.0, -1.0], np.array([3, 200], np.uint8), [7, 7]]
)
def test_labels(rng, labels):
    X, y = rng.normal(size=(30, 2)), np.array(labels)[rng.integers(2, size=30)]
    forest = classifier().fit(X, y)
    assert_runtimes_agree(forest, X)
    assert_text_agrees(forest, X)


def test_other_labels_become_text():
    X, y = np.array([[0.0], [1.0]]), np.array([dt.date(2020, 1, 2), dt.date(2021, 3, 4)])
    tree = urwald.DecisionTreeClassifier().fit(X, y)
    assert run_onnx(tree, {"X": X})[0].tolist() == ["2020-01-02", "2021-03-04"]


def test_names_and_levels_stay_text(rng):
    levels = ["", "a', 'b", "x\ntree 9", "] then 0 else 0", "größe\u2028", "a\0b"]
    X = pd.DataFrame(
        {
            "label": rng.choice(levels, 200),
            "v0": pd.Categorical(rng.choice(levels, 200), levels[::-1], ordered=True),
            "a' <= 1\n": rng.normal(size=200),
            "probabilities": pd.Categorical(rng.choice([-1.5, 2, 10**12], 200)),
        }
    ).mask(rng.random((200, 4)) < 0.1)
    forest = classifier().fit(X, rng.choice(levels, 200))
    X.loc[:20, "label"] = "new"
    X["v0"] = X["v0"].astype(object).mask(X.index > 180, "new")
    assert [given.name for given in to_onnx(forest).graph.input] == list(X)
    described = to_treelite(forest).attributes
    assert described["features"][1] == {"name": "v0", "levels": levels[::-1]}
    assert described["classes"] == [sorted(levels)]
    assert_runtimes_agree(forest, X)
    assert_text_agrees(forest, X)


def test_times_and_sparse_tables(rng):
    X = pd.DataFrame({"t": pd.date_range("2020", periods=50, freq="s"), "b": rng.random(50) < 0.5})
    assert_runtimes_agree(regressor().fit(X, rng.normal(size=50)), X)
    X = scipy.sparse.random_array((50, 6), density=0.3, rng=rng, format="csr")
    assert_runtimes_agree(regressor().fit(X, rng.normal(size=50)), X)


def test_an_array_with_categories_is_taken_as_it_is(rng):
    X = np.column_stack([rng.choice([3, 40, 7, 1000, np.nan], 200), rng.normal(size=200)])
    forest = regressor(categorical_features=[0]).fit(X, rng.normal(size=200))
    X[:10, 0] = [0, 1, 2, 41, -3] * 2
    assert_runtimes_agree(forest, X, {"X": X}, X)
    with pytest.raises(ValueError, match=r"Column 0 .* level -3"):
        to_treelite(forest.fit(X, X[:, 1]))


def test_inputs_written_by_hand(rng):
    X = pd.DataFrame(
        {
            "site": rng.choice(["north", "south", None], 200),
            "floor": pd.Categorical(rng.choice([0, 1, 7], 200)),
            "open": pd.array(rng.choice([True, False, None], 200), dtype="boolean"),
            "when": pd.Timestamp("2020", tz="CET") + pd.to_timedelta(rng.permutation(200), "h"),
        }
    )
    forest = regressor().fit(X, rng.normal(size=200))
    columns = {
        "site": X["site"].fillna("").to_numpy(object),
        "floor": X["floor"].to_numpy(float) * np.where(X["floor"] == 0, -1, 1),  # -0.0 is 0
        "open": X["open"].to_numpy(float, na_value=np.nan),
        "when": np.array([moment.timestamp() * 1e6 for moment in X["when"]]),
    }
    assert_runtimes_agree(forest, X, {name: cells[:, None] for name, cells in columns.items()})


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("depth", [2, None])
def test_onnx_takes_the_smallest_batches(rng, rows, depth):
    X = pd.DataFrame({"a": rng.normal(size=50), "b": rng.choice(list("xyz"), 50)})
    for forest in (classifier(max_depth=depth), regressor(max_depth=depth)):
        forest.fit(X, rng.integers(3, size=50))
        found = run_onnx(forest, onnx_inputs(forest, X[:rows]))[0]
        assert_allclose(found, forest.predict(X[:rows]), strict=True)


@pytest.mark.parametrize(("levels", "depth", "noise"), [(3, None, 20), (3, 6, 20), (600, 1, 1)])
def test_onnx_refuses_a_model_that_would_pass_its_limit(rng, monkeypatch, levels, depth, noise):
    """Most of the size is splits, mixed leaves or orders of levels."""
    X = pd.DataFrame({"a": rng.normal(size=3000), "b": rng.integers(levels, size=3000)})
    forest = classifier(n_estimators=20, max_depth=depth, max_features=None)
    forest.fit(X.astype({"b": "category"}), X["b"] % 2 * 20 + rng.integers(noise, size=3000))
    size = to_onnx(forest).ByteSize()
    monkeypatch.setattr(_onnx_trees, "_MOST_BYTES", size * 1.4)
    assert to_onnx(forest).ByteSize() == size
    monkeypatch.setattr(_onnx_trees, "_MOST_BYTES", size - 2000)  # The rest is operators.
    with pytest.raises(ValueError, match="too large for ONNX"):
        to_onnx(forest)


def test_a_very_deep_tree():
    X = np.arange(5000.0)[:, None]
    tree = urwald.DecisionTreeClassifier().fit(X, np.arange(5000) % 2)
    assert_runtimes_agree(tree, X[::37])
    assert len(to_text(tree)) < 100 * 10_000


def test_text_numbers_the_leaves_as_apply_does(rng):
    X = rng.normal(size=(50, 1))
    tree = urwald.DecisionTreeRegressor().fit(X, X[:, 0])
    values = {int(node): float(value) for node, value in LEAF.findall(to_text(tree))}
    assert [values[node] for node in tree.apply(X)] == tree.predict(X).tolist()


def test_text_can_be_cut_short(rng):
    X = rng.normal(size=(50, 1))
    text = to_text(regressor().fit(X, X[:, 0]), trees=2, max_depth=1)
    assert [line.split()[1] for line in text.splitlines()[1:]] == ["2", "if", "subtree", "subtree"]


@pytest.mark.parametrize("export", [to_onnx, to_treelite])
@pytest.mark.parametrize("aggregation", ["median", "trimmed_mean", lambda block: block[:, 0]])
def test_what_cannot_be_expressed_is_refused(export, aggregation):
    forest = regressor().fit([[0.0], [1.0]], [0, 1]).set_params(aggregation=aggregation)
    with pytest.raises(ValueError, match="aggregation"):
        export(forest)


def test_other_refusals():
    with pytest.raises(NotFittedError):
        to_text(classifier())
    forest = classifier(tie_break="random").fit(np.float32([[0], [1]]), [0, 1])
    with pytest.raises(ValueError, match="tie_break"):
        to_onnx(forest)
    with pytest.raises(ValueError, match="float32"):
        onnx_inputs(forest, np.array([[0.1]]))
    with pytest.raises(ValueError, match="from 0 to 5"):
        to_text(forest, trees=6)


@pytest.mark.parametrize(("export", "package"), [(to_onnx, "onnx"), (to_treelite, "treelite")])
def test_a_missing_extra_names_the_command(monkeypatch, export, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"pip install.*{package}"):
        export(regressor().fit([[0.0], [1.0]], [0, 1]))
