"""Optional dependencies."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or raise an ImportError that says how to install the extra that has it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        requirement = '"dask[complete]"' if extra == "dask" else package
        raise ImportError(
            f"This needs {package}, from the extra urwald[{extra}]. Run `pip install"
            f' {requirement}`, or `pip install ".[{extra}]"` in a clone of urwald.',
            name=package,
        ) from error
