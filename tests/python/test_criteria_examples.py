"""The examples of criteria, the C interface, and what a compiler says of a broken struct."""

import functools
import pickle
import runpy
import subprocess

import numpy as np
import pytest
from markdown_blocks import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import urwald

INCLUDE = f"-I{ROOT / 'cpp/include'}"


@functools.cache
def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


@pytest.mark.parametrize("name", ["cost_sensitive", "uplift", "poisson_rates"])
def test_each_example_beats_the_default(name):
    errors = example(name)["errors"]
    assert errors["own"] < 0.8 * errors["default"]


MORE_C = """
#include <urwald/criteria/c_interface.h>
static int gain(const void* context, size_t count, size_t channels, const double* left,
                const double* right, const double* parent, double* out) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = 0;
    for (size_t c = URWALD_FIRST_STATISTIC; c < channels; ++c) {
      const double gap = left[c * count + i] / left[i] - right[c * count + i] / right[i];
      out[i] += gap * gap * left[i] * right[i] / parent[URWALD_WEIGHT];
    }
  }
  return context != 0 && parent[URWALD_COUNT] < 50 ? *(const int*)context : 0;
}
static const int code = 7;
const urwald_criterion gini = {.version = 1, .gain = gain};
const urwald_criterion failing = {.version = 1, .gain = gain, .context = &code};
const urwald_criterion future = {.version = 2, .gain = gain};
const urwald_criterion empty = {.version = 1};
const urwald_criterion leafless = {.version = 1, .gain = gain, .leaf_width = 1};
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    (folder / "more.c").write_text(MORE_C)
    sources = ROOT / "examples/poisson_rates.c", "more.c"
    command = ["cc", "-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", INCLUDE, *sources, "-lm"]
    subprocess.run([*command, "-o", "rates.so"], cwd=folder, check=True)
    return folder / "rates.so"


def test_the_compiled_example_is_the_python_one(library):
    rates = example("poisson_rates")
    X, y, exposure = rates["X"], rates["events"], rates["exposure"]
    traced = clone(rates["own"]).set_params(n_estimators=4).fit(X, y, criterion_data=exposure)
    urwald.register_criterion("compiled_rate", urwald.CompiledCriterion(library, "poisson_rate"))
    compiled = pickle.loads(pickle.dumps(clone(traced).set_params(criterion="compiled_rate")))
    assert_allclose(compiled.fit(X, y, criterion_data=exposure).predict(X), traced.predict(X))
    with pytest.raises(ValueError, match="takes 1 column"):
        compiled.fit(X, y)
    with pytest.raises(ValueError, match="statistics of criterion 'compiled_rate' returned"):
        compiled.fit(X, y, criterion_data=0 * exposure)


def test_a_compiled_gain_sees_every_class(library):
    X = np.random.default_rng(0).random((300, 3))
    y = (X.sum(axis=1) * 3).astype(int)
    usual = urwald.RandomForestClassifier(3, random_state=0).fit(X, y)
    own = clone(usual).set_params(criterion=urwald.CompiledCriterion(library, "gini")).fit(X, y)
    assert_array_equal(own.apply(X), usual.apply(X))


@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("failing", "gain of criterion 'failing' returned the code 7"),
        ("future", "for version 2 of the C interface"),
        ("empty", "either impurity or gain"),
        ("leafless", "both leaf_value and a leaf_width"),
        ("absent", "undefined symbol: absent"),
    ],
)
def test_a_faulty_extension_is_refused(library, symbol, message):
    with pytest.raises(ValueError, match=message):
        urwald.check_criterion(urwald.CompiledCriterion(library, symbol), np.arange(200) % 3)


BROKEN = """
#include <urwald/criteria/struct_criterion.hpp>
using urwald::Sums;
struct Sound { double impurity(const Sums<double>& s) const { return s[0]; } };
struct NotConst { double impurity(const Sums<double>& s) { return s[0]; } };
struct Both : Sound { double gain(Sums<double>, Sums<double>, Sums<double>) const { return 0; } };
struct OfTarget : Sound { std::array<double, 1> statistics(double y) const { return {y}; } };
struct IntLeaf : Sound { int leaf_value(const Sums<double>&) const { return 0; } };
auto a = urwald::make_criterion("a", NotConst{});
auto b = urwald::make_criterion("b", Both{});
auto c = urwald::make_criterion("c", OfTarget{});
auto d = urwald::make_criterion("d", IntLeaf{});
"""


def test_each_broken_struct_gets_one_error_that_states_the_contract():
    command = ["c++", "-std=c++17", "-fsyntax-only", INCLUDE, "-xc++", "-"]
    output = subprocess.run(command, input=BROKEN, capture_output=True, text=True).stderr
    errors = [line for line in output.splitlines() if "error:" in line]
    wanted = ["a criterion needs", "not both", "statistics must be", "leaf_value must be const"]
    assert len(errors) == len(wanted), output
    assert all(words in error for words, error in zip(wanted, errors, strict=True)), output
