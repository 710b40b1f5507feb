"""The script behind docs/method.md runs, and its decomposition of the error is right."""

import importlib
import sys
from pathlib import Path

import matplotlib as mpl
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def method(monkeypatch):
    mpl.use("agg")
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module("method")


def test_it_makes_the_tables_and_pictures_of_the_page(method, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(sys, "argv", ["method.py", "--quick", "--pictures", str(tmp_path)])
    method.main()
    method.plt.close("all")
    printed = capsys.readouterr().out
    assert printed.count("\n| --- |") == 4
    assert "nan" not in printed
    shown = (ROOT / "docs" / "images").glob("method-*.png")
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in shown}


def test_identical_trees_have_a_correlation_of_one(method):
    stumps = {"bootstrap": False, "max_features": None, "max_depth": 1, "n_estimators": 3}
    _, variance, single, correlation = method.decompose(stumps, samples=4, rows=100)
    assert variance > 0
    assert (single, correlation) == pytest.approx((variance, 1))
