"""What a command has to say, before it is laid out for a terminal or as a page."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

_INVISIBLE = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


@dataclass(frozen=True)
class Grid:
    """A table whose first `text_columns` hold names, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    apart: int | None = None  # The column before which a line is drawn.


@dataclass(frozen=True)
class Note:
    text: str


Part = Grid | Note


def facts(title: str, rows: Sequence[tuple[str, str, str]]) -> Grid:
    """Rows of a name, its value and perhaps a remark, under no header."""
    return Grid(title, (), rows, text_columns=3)


def visible(text: str) -> str:
    """The text with whatever could move a cursor or reorder a line spelt as an escape."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _INVISIBLE or char in _DIRECTION_MARKS else char
        for char in text
    )
