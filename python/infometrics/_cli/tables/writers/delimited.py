"""CSV and TSV.

Cells stay text, so that `007` survives, but quoting and line ends are not kept. A class loses the
apostrophe that guards a leading `=`, `+`, `-` or `@` when it is read back.
"""

import codecs
from typing import BinaryIO

import polars as pl

from ..delimited import Delimited
from ..log_file import LogFile
from .job import Job

_PLAIN_NUMBER = r"^[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?$"


def write_delimited(job: Job, stream: BinaryIO, separator: str) -> None:
    def write(file: LogFile, columns: list[pl.Series]) -> None:
        # A cell of a CSV file stays as it was. Text from a typed format must not become a formula.
        first_typed = len(columns) - 1 if isinstance(file, Delimited) else 0
        columns[first_typed:] = map(_as_text, columns[first_typed:])
        frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
        stream.write(frame.write_csv(include_header=False, separator=separator).encode())

    header = [pl.Series([name or None], dtype=pl.String) for name in job.names]
    with job.files[0].source.open() as source:
        # Without the mark, Excel would misread the accents that it read before.
        if source.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            stream.write(codecs.BOM_UTF8)
    write(job.files[0], header)
    for file in job.files:
        for columns in job.batches(file):
            write(file, list(map(job.printable, job.names, columns)))


def _as_text(column: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if column.dtype != pl.String:
        return column
    is_formula = column.str.contains(r"^[=+\-@\t\r]") & ~column.str.contains(_PLAIN_NUMBER)
    return ("'" + column).zip_with(is_formula.fill_null(False), column)
