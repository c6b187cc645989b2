"""An `.xlsx` workbook of one sheet. Text is always a string cell, and never a formula."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from ...temporary import removed_afterwards
from ..sheets import MOST_ROWS, Cell
from ..workbook import Workbook
from .job import Job, printable

_MOST_COLUMNS, _LONGEST_TEXT = 1 << 14, 32_767
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_workbook(job: Job, stream: BinaryIO) -> None:
    import openpyxl  # Only now: it takes as long to load as a short run takes.

    if len(job.names) > _MOST_COLUMNS:
        raise job.refusal(f"a sheet holds {_MOST_COLUMNS:,} columns at most", "Write to a .csv file")
    book = openpyxl.Workbook(write_only=True)
    first = job.files[0]
    sheet = book.create_sheet(first.sheet if isinstance(first, Workbook) else "log")
    with ExitStack() as cleanup:
        sheet.append([_cell(job, sheet, name, Cell(name or None)) for name in job.names])
        # openpyxl keeps the rows in a temporary file of its own, and removes that only when it saves.
        cleanup.enter_context(removed_afterwards(Path(sheet._writer.out)))
        cleanup.callback(lambda: sheet.closed or sheet.close())
        for count, row in enumerate(_rows(job), 2):
            if count > MOST_ROWS:
                raise job.refusal(f"a sheet holds {MOST_ROWS:,} rows at most", "Write to a .csv file")
            sheet.append([_cell(job, sheet, name, cell) for name, cell in zip(job.names, row, strict=True)])
        book.save(stream)


def _rows(job: Job) -> Iterator[Iterable[Cell]]:
    for file in job.files:
        if isinstance(file, Workbook):
            order = job.order(file)
            for chunk, rows in file.chunks_with_cells(job.needed(file)):
                for cells, value in zip(rows, job.decide(chunk), strict=True):
                    yield [*(cells[place] for place in order), Cell(value)]
            continue
        for _, columns in job.batches([file]):
            values = [_values(job, name, column) for name, column in zip(job.names, columns, strict=True)]
            yield from (map(Cell, row) for row in zip(*values, strict=True))


def _values(job: Job, name: str, column: pl.Series) -> list[Any]:
    """A spreadsheet's times have no zones and end at milliseconds, so other times are ISO text."""
    column = printable(job, name, column)
    if column.dtype in (pl.Datetime, pl.Date, pl.Time):
        is_finer = column.dtype != pl.Date and (column.dt.nanosecond() % 1_000_000 != 0).any()
        is_early = column.dtype != pl.Time and (column.dt.year() <= 1900).any()
        if is_finer or is_early or getattr(column.dtype, "time_zone", None):
            column = column.dt.to_string()
    return column.to_list()


def _cell(job: Job, sheet: Any, name: str, cell: Cell) -> Any:
    from openpyxl.cell import WriteOnlyCell

    value, kind = cell.value, None
    if value is None:
        return None
    if isinstance(value, str):
        if len(value) > _LONGEST_TEXT or _NOT_IN_XML.search(value):
            raise job.unfit(
                name, f"control characters or over {_LONGEST_TEXT:,} characters in a cell", ".csv"
            )
        kind = "e" if cell.is_error else "s"
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        # openpyxl would round to 16 digits. What no float holds, such as a long id, is kept as text.
        is_exact = math.isfinite(value) and (isinstance(value, float) or Decimal(repr(float(value))) == value)
        value, kind = (
            str(value),
            "n" if is_exact and not (isinstance(value, int) and abs(value) >= 10**15) else "s",
        )
    written = WriteOnlyCell(sheet, value)
    written.data_type = kind or written.data_type
    if cell.number_format:
        written.number_format = cell.number_format
    return written
