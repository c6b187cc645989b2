"""Warnings that point at the user's own line."""

import inspect
import warnings


def warn(message: str) -> None:
    """Blames the nearest caller outside this package, since Python shows a warning once for each place."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("infometrics."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
