"""CSV and TSV."""

import codecs
from typing import BinaryIO

import polars as pl

from ..delimited import Delimited
from .job import Job, printable

_PLAIN_NUMBER = r"^[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?$"


def write_delimited(job: Job, stream: BinaryIO, separator: str) -> None:
    names = job.names
    tables = [file for file in job.files if isinstance(file, Delimited)]
    if job.files[0] in tables:
        with tables[0].source.open() as source:
            # Without the mark, Excel would misread the accents that it read before.
            if source.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                stream.write(codecs.BOM_UTF8)
    if len(tables) == len(job.files) and all(
        (file.header.separator, file.stored_names(), file.header.has_row_names)
        == (separator, names[:-1], tables[0].header.has_row_names)
        for file in tables
    ):
        for file in tables:
            _copy(job, file, stream, with_header=file is tables[0])
        return
    header = pl.Series(names)
    stream.write(f"{separator.join(_fields(header if tables else _as_text(header), separator))}\n".encode())
    for chunk, columns in job.batches():
        columns = [printable(job, name, column) for name, column in zip(names, columns, strict=True)]
        # A cell of a CSV file stays as it was. Text from a typed format must not become a formula.
        first_typed = len(columns) - 1 if isinstance(chunk.file, Delimited) else 0
        columns[first_typed:] = map(_as_text, columns[first_typed:])
        frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
        stream.write(frame.write_csv(include_header=False, separator=separator).encode())


def _copy(job: Job, file: Delimited, stream: BinaryIO, *, with_header: bool) -> None:
    """Each row as it is stored, with one more field before its line end."""
    separator = file.header.separator

    def extended(line: str, field: str) -> str:
        row = line.rstrip("\r\n")
        return row + separator + field + (line[len(row) :] or "\n")

    with file.open(keep_line_ends=True) as text:
        read = file.header.last_line
        lines = [text.line() for _ in range(read)]
        if with_header:
            lines[-1] = extended(lines[-1], _fields(_as_text(pl.Series([job.column])), separator)[0])
            stream.write("".join(lines).encode())
        for chunk, last_lines in file.chunks_with_last_lines(job.needed(file)):
            fields = _fields(_as_text(job.decide(chunk)), separator)
            lines = []
            for first, last, field in zip(chunk.positions.tolist(), last_lines.tolist(), fields, strict=True):
                while (read := read + 1) < last:
                    line = text.line()
                    if read >= first:
                        lines.append(line)
                lines.append(extended(text.line(), field))
            stream.write("".join(lines).encode())


def _as_text(column: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if column.dtype != pl.String:
        return column
    is_formula = column.str.contains(r"^[=+\-@\t\r]") & ~column.str.contains(_PLAIN_NUMBER)
    return ("'" + column).zip_with(is_formula.fill_null(False), column)


def _fields(column: pl.Series, separator: str) -> list[str]:
    text = column.cast(pl.String).fill_null("")
    needs_quotes = text.str.contains_any([separator, '"', "\n", "\r"])
    return ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(needs_quotes, text).to_list()
