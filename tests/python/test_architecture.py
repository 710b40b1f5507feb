import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADERS = ROOT / "cpp/include/urwald"
PAGE = (ROOT / "docs/architecture.md").read_text()


def test_the_headers_include_what_the_page_says():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", PAGE, re.MULTILINE)
    stated = {folder: set(re.findall(r"`(\w+)`", cell)) for folder, cell in rows}
    found = {}
    for folder in (path for path in HEADERS.iterdir() if path.is_dir()):
        text = "".join(header.read_text() for header in folder.iterdir())
        included = set(re.findall(r'^#include "urwald/(\w+)/', text, re.MULTILINE))
        found[folder.name] = included - {folder.name, "detail"}
    assert found == stated


def test_the_headers_that_the_page_names_exist():
    named = re.findall(r"`(\w+/[\w.]+\.hpp)`", PAGE)
    assert named
    assert [name for name in named if not (HEADERS / name).exists()] == []
