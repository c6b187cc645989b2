"""Users' labels as text that stays text, and tables of them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    # The row, the column and the amount of each cell in use, in row-major order.
    Cells = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]

_MOST_CLASSES_SHOWN = 20
_WORST_CELLS_SHOWN = 10
_LONGEST_LABEL = 24


def printable(label: object) -> str:
    """A label with its control characters spelt out, so that a terminal shows rather than obeys them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(label))


def fold(name: str) -> str:
    """A name without what people vary: case, and the marks between words."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFC", name)).casefold()


def width(text: str) -> int:
    """The columns that a terminal gives this text."""
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[list[str]]:
    """The cells padded to their column's width: the first `text_columns` flush left, the others right."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - width(cell))
        return cell + padding if column < text_columns else padding + cell

    return [[padded(*cell) for cell in enumerate(row)] for row in rows]


def worst_cells(cells: Cells) -> list[tuple[int, int, Any]]:
    """The ten largest cells off the diagonal, as (row, column, amount)."""
    rows, columns, amounts = cells
    wrong = np.flatnonzero(rows != columns)
    worst = wrong[np.argsort(-amounts[wrong].astype(float), kind="stable")[:_WORST_CELLS_SHOWN]]
    return list(zip(*(part[worst].tolist() for part in cells), strict=True))


def matrix_rows(labels: Sequence[object], cells: Cells) -> tuple[str, list[list[str]]]:
    """A caption, and a confusion matrix under its header: whole if it is small, or else its worst cells."""

    def name(index: int) -> str:
        text = printable(labels[index]) if index < len(labels) else "reject"
        return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 9]}...{text[-6:]}"

    if len(labels) > _MOST_CLASSES_SHOWN:
        listed = [[name(row), name(column), amount(value)] for row, column, value in worst_cells(cells)]
        caption = f"{len(labels):,} classes; the largest cells off the diagonal:"
        return caption, [["true", "decided", "n"], *listed]
    counts = np.zeros((len(labels), len(labels) + 1), cells[2].dtype)
    counts[cells[:2]] = cells[2]
    header = ["true \\ decided", *map(name, range(len(labels) + 1))]
    return "", [header, *([name(row), *map(amount, values)] for row, values in enumerate(counts.tolist()))]


def text_table(caption: str, rows: list[list[str]]) -> str:
    return "\n".join([*filter(None, [caption]), *map("  ".join, aligned(rows))])


def html_table(caption: str, rows: list[list[str]]) -> str:
    import html  # only now, to keep `import infometrics` cheap

    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows[1:])
    # The classes keep a notebook from typesetting a label's dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{cells("caption", [caption] if caption else [])}'
        f"<thead><tr>{cells('th', rows[0])}</tr></thead><tbody>{body}</tbody></table>"
    )


def amount(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6g}"
