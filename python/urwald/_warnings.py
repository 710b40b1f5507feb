"""Warnings that point at the user's line, however deep in the package they arise."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller outside urwald."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "urwald":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
