"""A confusion matrix as text or HTML, always with the rates that NI must be read beside."""

from __future__ import annotations

import html
import unicodedata
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from infometrics._confusion_matrix import ConfusionMatrix

_MOST_CLASSES_SHOWN = 20
_WORST_CELLS_SHOWN = 10
_LONGEST_LABEL = 24


def as_text(matrix: ConfusionMatrix) -> str:
    caption, rows = _table(matrix)
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for first, *rest in rows:
        cells = (" " * (width - _width(cell)) + cell for cell, width in zip(rest, widths[1:], strict=True))
        lines.append("  ".join([first + " " * (widths[0] - _width(first)), *cells]))
    return "\n".join([*filter(None, [caption]), *lines, _summary(matrix)])


def as_html(matrix: ConfusionMatrix) -> str:
    caption, (header, *rows) = _table(matrix)

    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    # The classes keep a notebook from typesetting a label's dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{cells("caption", [caption] if caption else [])}'
        f"<thead><tr>{cells('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        f"<p>{_summary(matrix)}</p>"
    )


def _table(matrix: ConfusionMatrix) -> tuple[str, list[list[str]]]:
    labels = matrix.labels

    def name(index: int) -> str:
        return _printable(labels[index]) if index < len(labels) else "reject"

    if len(labels) <= _MOST_CLASSES_SHOWN:
        header = ["true \\ decided", *map(name, range(len(labels) + 1))]
        counts = matrix.counts.tolist()
        return "", [header, *([name(row), *map(_amount, cells)] for row, cells in enumerate(counts))]
    rows, columns, values = matrix._table.cells()
    off_diagonal = np.flatnonzero(rows != columns)
    worst = off_diagonal[np.argsort(-values[off_diagonal].astype(float), kind="stable")][:_WORST_CELLS_SHOWN]
    listed = [[name(rows[cell]), name(columns[cell]), _amount(values[cell].item())] for cell in worst]
    caption = f"{len(labels):,} classes; the largest cells off the diagonal:"
    return caption, [["true", "decided", "n"], *listed]


def _summary(matrix: ConfusionMatrix) -> str:
    return (
        f"NI {matrix.ni:.4f}, error rate {matrix.error_rate:.4f}, "
        f"reject rate {matrix.reject_rate:.4f}, {'total weight' if matrix._table.weighted else 'n'} "
        f"{_amount(matrix.total)}"
    )


def _amount(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def _printable(label: object) -> str:
    """A label with its control characters spelt out, so that a terminal shows rather than obeys them."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(label))
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 9]}...{text[-6:]}"


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )
