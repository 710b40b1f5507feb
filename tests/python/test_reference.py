"""The API reference, the docstrings' examples and the quick start stay true."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import pytest

import urwald

ROOT = Path(__file__).resolve().parents[2]


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["reference"](), "run python scripts/api_reference.py"


@pytest.mark.parametrize("name", urwald.__all__)
def test_a_public_name_has_a_docstring_whose_examples_run(name):
    thing = getattr(urwald, name)
    assert inspect.getdoc(thing)
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(thing, name, extraglobs={"urwald": urwald}):
        assert runner.run(example).failed == 0


def test_the_quick_start_prints_a_small_out_of_bag_error(capsys):
    runpy.run_path(str(ROOT / "examples" / "quickstart.py"))
    error = re.search(r"Out-of-bag error: ([\d.]+)%", capsys.readouterr().out)
    assert 2 < float(error[1]) < 6
