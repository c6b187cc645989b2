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


def never_closed(name: str, data: bytes, line: int, separator: str) -> InputError:
    line += data.count(b"\n", 0, _proper_end(data, separator))
    return InputError(f"{name}, line {line}: a quote is never closed. Is the file truncated? {ADVICE}")


def _proper_end(data: bytes, separator: str) -> int:
    """Where the first field starts that opens with a quote and does not end with its closing quote."""
    edge = re.escape(separator).encode() + rb"\r\n"
    match = re.match(rb'(?:[^"]++|(?<=[^%b])"|"(?:[^"]++|"")*+" *+(?![^%b]))*+' % (edge, edge), data)
    return match.end() if match else 0


def _first_swallowing(texts: pl.DataFrame, separator: str) -> int | None:
    """The first row with a field whose lines are rows: as wide as the header, and with values like theirs."""

    @cache
    def values(place: int) -> set[str]:
        return set(map(_shape, texts.to_series(place).drop_nulls().unique()))

    for place, column in enumerate(texts):
        rows = (column.str.contains("[\r\n]") & column.str.contains(separator, literal=True)).arg_true()
        for row, text in zip(rows, column.gather(rows), strict=True):
            # The field's first and last lines lack the cells that lie outside it.
            padded = separator * place + text + separator * (texts.width - place - 1)
            lines = [line.split(separator) for line in re.split("[\r\n]+", padded)]
            fitting = [cells for cells in lines if len(cells) == texts.width]
            is_table = len(fitting) == len(lines) > 2 and f"{separator} " not in text
            swallowed = (
                (at, cell) for cells in fitting for at, cell in enumerate(cells) if cell and at != place
            )
            if is_table or any(_shape(cell) in values(at) for at, cell in swallowed):
                return int(row)
    return None


def _shape(cell: str) -> str:
    """Scores differ from row to row, and classes do not."""
    return re.sub(r"(?<=\d[.,])\d+$", "", cell)
