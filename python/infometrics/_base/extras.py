"""Says which extra to install when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of the packages that `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this part of infometrics needs {error.name}: install the extra, infometrics[{extra}]",
            name=error.name,
        ) from error
