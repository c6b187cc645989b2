"""A document as plain text."""

import shutil
import textwrap
from collections.abc import Iterable

from ..._base.text import aligned, width
from .document import Grid, Note, Part, visible


def line_width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def render(parts: Iterable[Part]) -> str:
    blocks = []
    for part in parts:
        if isinstance(part, Note):
            wrap_at = max(40, min(line_width(), 100))
            blocks.append(
                textwrap.fill(visible(part.text), wrap_at, break_on_hyphens=False, break_long_words=False)
            )
        else:
            blocks.append("\n".join([visible(part.title), *(f"  {line}".rstrip() for line in _lines(part))]))
    return "\n\n".join(blocks)


def fits(grid: Grid) -> bool:
    return max(map(width, _lines(grid))) + 2 <= line_width()


def _lines(grid: Grid) -> list[str]:
    rows, apart = filter(None, [grid.header, *grid.rows]), grid.apart
    padded = aligned([list(map(visible, row)) for row in rows], grid.text_columns)
    return [" | ".join(map("  ".join, [row[:apart], row[apart:]] if apart else [row])) for row in padded]
