"""Traced programs against NumPy, and what tracing refuses."""

import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import urwald
from urwald import _core
from urwald._criteria._formulas import Formulas, OfProportions
from urwald._criteria._sums import Statistics
from urwald._criteria._tracing import trace

COST = np.array([[0, 1, 4, 2], [2, 0, 1, 3], [9, 1, 0, 0.5], [1, 1, 2, 0]])
X = np.random.default_rng(0).random((40, 2))
Y = np.arange(40) % 4


def on_columns(function, columns):
    """The traced function of these columns, once for the sides of a cut and once for a node."""

    class Own(urwald.Criterion):
        def gain(self, left, right, parent):
            return self.leaf_value(left)

        def leaf_value(self, s):
            return function(*(s.x[:, k] for k in range(len(columns))))

    formulas = Formulas(Own(), Statistics({"x": (len(columns),)}, np.zeros((1, len(columns)))))
    left = np.column_stack([np.ones((len(columns[0]), 2)), *columns])
    results = trace("own", formulas).score_cuts(left, np.zeros_like(left))
    assert_allclose(results[:, 0], results[:, 1], rtol=0)
    return results[:, 0]


UNARY = [
    *(np.abs, np.fabs, np.sqrt, np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p),
    *(np.floor, np.ceil, np.sign, np.square, np.reciprocal, np.negative, np.positive, np.tanh),
    *(np.isnan, np.isinf, np.isfinite, np.logical_not, np.nan_to_num, special.entr, special.expit),
]
BINARY = [
    *(np.add, np.subtract, np.multiply, np.divide, np.power, np.minimum, np.maximum),
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
    *(np.logical_and, np.logical_or, np.logical_xor),
    *(special.xlogy, special.xlog1py, special.rel_entr),
]
AWKWARD = [0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 0.3, 1e-20, 1e-8, 40, -40, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("function", UNARY + BINARY, ids=lambda function: function.__name__)
def test_each_function_is_numpys_on_awkward_numbers(function, isa):
    if function in UNARY:
        columns = [np.r_[AWKWARD, 5e-324, 1e300, -1e300, 709.7, np.linspace(-3, 3, 50)]]
    else:
        values = AWKWARD if function is not special.rel_entr else AWKWARD[:-3]
        columns = [grid.ravel() for grid in np.meshgrid(values, values)]
    with np.errstate(all="ignore"):
        wanted = function(*columns).astype(float)
    assert_allclose(on_columns(function, columns), wanted, rtol=1e-12, atol=1e-322)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, -1, -4, 0.5, 2.5, -1.5, 0.3, 33, np.int64(3)])
def test_constant_powers(exponent):
    x = np.array([0, 1, -1, -2.5, 0.3, 17, np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert_allclose(on_columns(lambda x: x**exponent, [x]), x**exponent, rtol=1e-13)


def random_expression(random, depth):
    """A function of proportions. Its steps are well conditioned, so that errors stay small."""
    if depth == 0:
        k, vector = random.integers(4), random.random(4)
        leaves = [lambda p: p] * 3 + [lambda p: p[..., k, None] * vector, lambda p: p @ COST]
        return leaves[random.integers(len(leaves))]
    a, b = random_expression(random, depth - 1), random_expression(random, random.integers(depth))
    c = random.uniform(0.1, 0.9)
    steps = [
        operator.add,
        operator.mul,
        np.minimum,
        np.maximum,
        lambda u, v: u / (c + v),
        lambda u, v: np.where((u > c) & ~(v <= c) | (u == 0), u, c * v),
        lambda u, v: (u > c) * v + ((u > c) + (v > c)),
        lambda u, v: np.log1p(u) + np.exp(-v),
        lambda u, v: np.sqrt(u) + v**c,
        lambda u, v: special.xlogy(u, 2 + v),
        lambda u, v: abs(u + c).clip(c, 2 * c) * np.log2(2 + v),
        lambda u, v: u * v.sum(axis=-1, keepdims=True),
        lambda u, v: u + v.max(axis=1)[:, None] + np.min(v, axis=-1, keepdims=True),
        lambda u, v: u.cumsum(axis=-1) * np.mean(v, axis=-1)[..., None],
        lambda u, v: np.concatenate([u[:, 1:], v[:, :1]], axis=1)[..., ::-1],
        lambda u, v: np.divide(u, c + v, out=np.zeros_like(u), where=v > 0),
        lambda u, v: (COST @ u[..., None])[..., 0] + np.stack([v.dot(COST[0])] * 4, axis=-1),
    ]
    step = steps[random.integers(len(steps))]
    return lambda p: step(a(p), b(p))


def test_random_expressions_are_numpys_with_any_classes_absent(isa):
    for seed in range(68):
        random = np.random.default_rng(seed)
        expression = random_expression(random, 1 + seed % 4)

        def impurity(p, expression=expression):
            return expression(p).sum(axis=-1)

        classes = random.random((2, 30, 4)) * (random.random((30, 4)) < 0.6)
        classes[:, np.arange(30), np.arange(30) % 4] += 0.1
        weights = classes.sum(axis=-1, keepdims=True)
        sides = np.concatenate([weights, np.ones_like(weights), classes], axis=-1)
        formulas = Formulas(
            OfProportions(impurity, [4]), Statistics({"classes": (4,)}, X[:, :0], 4)
        )
        left, right, parent = (
            c.sum(axis=-1) * impurity(c / c.sum(axis=-1, keepdims=True))
            for c in (*classes, classes.sum(axis=0))
        )
        found = trace("own", formulas).score_cuts(*sides)[:, 0]
        assert (abs(found - (parent - left - right)) <= 1e-11 * (parent + left + right)).all(), seed


def branching(p):
    return 0 * p[:, 0] if p[:, 0] > 0.5 else p[:, 1]


def accumulating(p):
    total = np.zeros(1)
    total += p[:, 0]
    return total


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (branching, "np.where"),
        (lambda p: min(p[:, 0], p[:, 1]), "np.minimum"),
        (lambda p: math.log(p[:, 0]), "np.log"),
        (lambda p: np.asarray(p).max(axis=-1), "np.stack"),
        (lambda p: p[p > 0].sum(axis=-1), "xlogy"),
        (lambda p: 1 - (p**2).sum(), "axis=-1"),
        (lambda p: p[0] * p[1], r"p\[\.\.\., 0\]"),
        (lambda p: sum(x * x for x in p), "axis=-1"),
        (lambda p: (COST @ p).min(axis=-1), "p @ cost"),
        (lambda p: (p / p.max(axis=-1)).sum(axis=-1), "None"),
        (lambda p: np.sort(p, axis=-1)[:, 0], "calls sort"),
        (lambda p: p.argmax(axis=-1), "argmax"),
        (accumulating, "zeros_like"),
        (lambda p: p[:, 0] ** 2 * np.random.default_rng().random(), "no random"),
        (lambda p: p[:, 0] ** (2 + isinstance(p, np.ndarray)), "where its trace gives"),
        (lambda p: p[:, 0] ** 2 / p.shape[0], "where its trace gives"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_advice(function, advice):
    with pytest.raises(TypeError, match=f"cannot be traced.*{advice}.*callback=True"):
        urwald.DecisionTreeClassifier(criterion=function).fit(X, Y)


def test_cancellation_is_not_taken_for_a_faulty_trace():
    class Deviance(urwald.Criterion):
        def gain(self, left, right, parent):
            terms = [s.y * np.log(s.y / s.weight) for s in (left, right, parent)]
            return terms[0] + terms[1] - terms[2]

    urwald.check_criterion(Deviance(), 1e9 + X[:, 0])


def test_a_formula_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"too many operations.*1048576"):
        urwald.check_criterion(lambda p: (p[:, :, None] * p[:, None]).sum((1, 2)), np.arange(1100))


OP = {name: code for code, name in enumerate(_core.criteria.OPERATIONS)}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ([], "two outputs"),
        ([0, 0], "ends inside"),
        ([len(OP), 0, 0, 0], "unknown kind"),
        ([OP["left"], 4, 0, 0], "not there"),
        ([OP["abs"], 0, 0, 0], "no earlier value"),
        ([0, 0, 0, 0, OP["output"], 0, 0, 0, OP["abs"], 1, 0, 0], "no earlier value"),
        ([OP["left"], 0, 0, 0, *[OP["output"], 0, 0, 0] * 2], "may not depend"),
        (np.zeros(4 * _core.criteria.MAX_PROGRAM_SIZE + 4), "too many operations"),
    ],
)
def test_the_reader_refuses_a_damaged_program(code, message):
    with pytest.raises(ValueError, match=message):
        _core.criteria.traced("own", X[:, :0], [], 2, np.uint32(code).tobytes(), b"", False)
