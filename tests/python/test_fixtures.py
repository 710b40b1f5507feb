"""Models that earlier releases saved still load, and give the answers that they gave then."""

import json
import pickle
from pathlib import Path

import pytest
from saved_models import KINDS, PICKLED_ONLY, answers

import urwald

FIXTURES = Path(__file__).parents[1] / "fixtures"
READERS = {".urwald": urwald.load, ".pickle": lambda path: pickle.loads(path.read_bytes())}
CASES = [(k, ".pickle") for k in KINDS] + [(k, ".urwald") for k in KINDS if k not in PICKLED_ONLY]


@pytest.mark.parametrize(("kind", "suffix"), CASES)
def test_a_saved_model_gives_its_answers(kind, suffix):
    paths = sorted(FIXTURES.glob(f"*/{kind}{suffix}"))
    assert paths
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_text())
        assert answers(READERS[suffix](path), KINDS[kind][0][:12]) == expected
