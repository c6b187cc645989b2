"""An `.xlsx` workbook of one sheet. Text is always a string cell, and never a formula."""

import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from decimal import Decimal
from typing import Any, BinaryIO

import polars as pl

from ...errors import listed
from ...temporary import scratch_folder
from ..sheets import MOST_ROWS, CellError
from ..workbook import Workbook
from .job import Job

_MOST_COLUMNS, _LONGEST_TEXT = 1 << 14, 32_767
# What XML does not keep, and the start of any text that would read as an escape.
_ESCAPED = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}[_\0-\x1f\ufffe\uffff])")


def write_workbook(job: Job, stream: BinaryIO) -> None:
    import openpyxl  # Only now: it takes as long to load as a short run takes.

    books = [file for file in job.files if isinstance(file, Workbook)]
    for file in books:
        if file.other_sheets:
            raise job.refusal(f"it would lack the sheets {listed(file.other_sheets)}", "Write to a .csv file")
        if file.has_hidden_columns:
            raise job.refusal(f"it would show the hidden columns of {file.name}", "Unhide or delete them")
    with ExitStack() as cleanup:
        # openpyxl keeps the rows in a temporary file of its own, and removes that only when it saves.
        cleanup.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(scratch_folder())
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(books[0].sheet if books else "log")
        cleanup.callback(lambda: sheet.closed or sheet.close())
        for count, row in enumerate(_rows(job), 1):
            if count > MOST_ROWS or len(row) > _MOST_COLUMNS:
                problem = f"a sheet holds {MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns at most"
                raise job.refusal(problem, "Write to a .csv file")
            sheet.append([_cell(job, sheet, name, value) for name, value in zip(job.names, row, strict=True)])
        book.save(stream)


def _rows(job: Job) -> Iterator[tuple[Any, ...]]:
    yield tuple(name or None for name in job.names)
    for file in job.files:
        for columns in job.batches(file):
            if not isinstance(file, Workbook):
                columns = list(map(_exact_times, map(job.printable, job.names, columns)))
            yield from zip(*columns, strict=True)


def _exact_times(column: pl.Series) -> pl.Series:
    """A spreadsheet's times have no zones and end at milliseconds, so other times are ISO text."""
    if column.dtype.is_temporal():
        is_finer = column.dtype != pl.Date and (column.dt.nanosecond() % 1_000_000 != 0).any()
        is_early = column.dtype != pl.Time and (column.dt.year() <= 1900).any()
        if is_finer or is_early or getattr(column.dtype, "time_zone", None):
            return column.dt.to_string()
    return column


def _cell(job: Job, sheet: Any, name: str, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, str):
        kind = "e" if isinstance(value, CellError) else "s"
        value = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(value) > _LONGEST_TEXT:
            raise job.unfit(name, f"over {_LONGEST_TEXT:,} characters in a cell", ".csv")
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        # openpyxl would round to 16 digits. What no float holds, such as a long id, is kept as text.
        is_exact = math.isfinite(value) and (isinstance(value, float) or Decimal(repr(float(value))) == value)
        is_long = isinstance(value, int) and abs(value) >= 10**15
        value, kind = str(value), "n" if is_exact and not is_long else "s"
    else:
        return value
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = kind
    return cell
