"""A document as plain text."""

import itertools
import shutil
import textwrap
from collections.abc import Iterable, Sequence

from ..._text import width as _width
from .document import Facts, Grid, Note, Part, visible


def line_width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def render(parts: Iterable[Part]) -> str:
    blocks = []
    for part in parts:
        if isinstance(part, Note):
            width = max(40, min(line_width(), 100))
            blocks.append(
                textwrap.fill(visible(part.text), width, break_on_hyphens=False, break_long_words=False)
            )
        else:
            blocks.append("\n".join([visible(part.title), *(f"  {line}".rstrip() for line in _lines(part))]))
    return "\n\n".join(blocks)


def fits(grid: Grid) -> bool:
    return max(map(_width, _lines(grid))) + 2 <= line_width()


def _lines(part: Facts | Grid) -> list[str]:
    if isinstance(part, Facts):
        return ["  ".join(cells) for cells in _aligned(part.rows, text_columns=3)]
    rows = _aligned([part.header, *part.rows], part.text_columns)
    if part.last_is_apart:
        return [f"{'  '.join(cells[:-1])} | {cells[-1]}" for cells in rows]
    return ["  ".join(cells) for cells in rows]


def _aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[list[str]]:
    texts = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    return [
        [_padded(cell, width, i < text_columns) for i, cell, width in zip(itertools.count(), row, widths)]
        for row in texts
    ]


def _padded(text: str, width: int, is_text: bool) -> str:
    padding = " " * (width - _width(text))
    return text + padding if is_text else padding + text
