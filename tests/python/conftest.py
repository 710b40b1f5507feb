from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from urwald._core import model

TABLES = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Make `random_state=None` repeatable, in fixtures of any scope and in the docs' samples."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(params=model.available_isas())
def isa(request):
    """Run the test once on each instruction set that this processor has."""
    before = model.active_isa()
    model.set_active_isa(request.param)
    yield request.param
    model.set_active_isa(before)


@pytest.fixture(scope="session")
def shared_table():
    """Read a real table by name as (X, y). The test is skipped where the tables are absent."""

    def read(name):
        path = TABLES / f"{name}.parquet"
        if not path.exists():
            pytest.skip(f"{path} is absent")
        X = pd.read_parquet(path)
        return X, X.pop("target")

    return read
