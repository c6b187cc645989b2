"""The one error that the command line reports to its user, and helpers for wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_LONGEST_VALUE = 60


class InputError(Exception):
    """Bad input or usage. The message is printed without a traceback, and the exit status is 2."""


@contextmanager
def as_input_error(prefix: str = "") -> Iterator[None]:
    """Around calls to the library, whose ValueError is about the user's data."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{prefix}{error}") from None


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def listed(values: Iterable[object], limit: int = 12) -> str:
    """The first few of a user's values, and how many follow."""
    items = list(values)
    shown = ", ".join(map(quoted, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
