"""Signs that a quote in CSV is a stray one. Every parser swallows the rows between two of those."""

import re
from functools import cache

import polars as pl

from ..errors import InputError
from .log_file import Chunk

ADVICE = (
    'A value that holds a separator or a quote needs double quotes right around it, and "" for each quote'
)


def check(chunk: Chunk, data: bytes, line: int, separator: str) -> None:
    """`chunk` holds every column of `data`, which starts on `line`."""
    if (row := _first_swallowing(chunk.frame, separator)) is not None:
        raise InputError(
            f"{chunk.where(row)}: a quote makes one field of several lines that look like rows. {ADVICE}. "
            "If those lines are one text, save the log as Parquet or JSON Lines"
        )
    if (end := _proper_end(data, separator)) < len(data):
        line += data.count(b"\n", 0, end)
        raise InputError(f"{chunk.file.name}, line {line}: a field goes on after its closing quote. {ADVICE}")


def _proper_end(data: bytes, separator: str) -> int:
    """Where the first field starts that opens with a quote and does not end with its closing quote."""
    edge = rf"\x{ord(separator):02x}\r\n"
    fields = rf'^(?:(?:"(?:[^"]|"")*" *|[^"{edge}][^{edge}]*)?[{edge}])*'
    text = pl.Series([data]).cast(pl.String)
    rest = "" if text.str.contains(f"{fields}$")[0] else text.str.replace(fields, "")[0]
    return len(data) - len(rest.encode())


def _first_swallowing(texts: pl.DataFrame, separator: str) -> int | None:
    """The first row with a field whose lines are rows: as wide as the header, and with values like theirs."""

    @cache
    def values(place: int) -> set[str]:
        return set(map(_shape, texts.to_series(place).drop_nulls().unique()))

    # Only to choose the fields to look at, and bounded because a pattern's size is.
    mark = rf"\x{ord(separator):02x}"
    cell, count = rf"[^{mark}\r\n]*", texts.width - 1 if texts.width < 100 else "99,"
    wide_line = rf"(?mR)^{cell}(?:{mark}{cell}){{{count}}}$"
    for place, column in enumerate(texts):
        rows = column.str.contains("[\r\n]").arg_true()
        if rows.is_empty():
            continue
        # The field's first and last lines lack the cells that lie outside it.
        padded = separator * place + column.gather(rows) + separator * (texts.width - place - 1)
        suspects = padded.str.contains(wide_line)
        for row, field in zip(rows.filter(suspects), padded.filter(suspects), strict=True):
            lines = [line.split(separator) for line in re.split("[\r\n]+", field)]
            fitting = [cells for cells in lines if len(cells) == texts.width]
            is_table = len(fitting) == len(lines) > 2 and f"{separator} " not in field
            swallowed = (
                (at, cell) for cells in fitting for at, cell in enumerate(cells) if cell and at != place
            )
            if is_table or any(_shape(cell) in values(at) for at, cell in swallowed):
                return int(row)
    return None


def _shape(cell: str) -> str:
    """Scores differ from row to row, and classes do not."""
    return re.sub(r"(?<=\d[.,])\d+$", "", cell)
