"""What a command has to say, before it is laid out for a terminal or as a page."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

_INVISIBLE = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


@dataclass(frozen=True)
class Facts:
    """Rows of a name, its value and perhaps a remark."""

    title: str
    rows: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Grid:
    """A table whose first `text_columns` hold names, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    last_is_apart: bool = False


@dataclass(frozen=True)
class Note:
    text: str


Part = Facts | Grid | Note


def visible(text: str) -> str:
    """The text with whatever could move a cursor or reorder a line spelt as an escape."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _INVISIBLE or char in _DIRECTION_MARKS else char
        for char in text
    )


def figure(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite"
    return f"{value:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.5e}"


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if math.isnan(share):
        return "undefined"
    if 0 < share < 5e-5:
        return f"{share * 100:.2g}%"
    return ">99.99%" if 0.99995 <= share < 1 else f"{share:.2%}"


def amount(count: float) -> str:
    """A count, or a sum of weights."""
    is_plain = isinstance(count, int) or (count < 1e15 and (count >= 1000 or count % 1 == 0))
    return f"{count:,.0f}" if is_plain else f"{count:.4g}"
