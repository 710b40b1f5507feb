"""The docs' Python runs, and their links lead somewhere. test_cpp.py runs their C++."""

import re
import sys
from types import ModuleType

import pytest
from markdown_blocks import PAGES, blocks


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), vars(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
