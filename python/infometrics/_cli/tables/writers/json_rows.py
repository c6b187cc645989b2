"""JSON Lines, and a JSON array."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from .. import LogFile
from ..json_document import JsonDocument
from ..json_lines import JsonLines, may_have_key
from .job import Job, inner_types, printable


def write_json(job: Job, stream: BinaryIO, *, as_array: bool) -> None:
    batches = (rows for file in job.files for rows in _rows(job, file))
    if not as_array:
        for rows in batches:
            stream.write((rows + "\n").str.join()[0].encode())
        return
    first = job.files[0]
    before, after = first.envelope if isinstance(first, JsonDocument) and len(job.files) == 1 else ("", "")
    stream.write(f"{before}[".encode(errors="backslashreplace"))
    for count, rows in enumerate(batches):
        stream.write((",\n" if count else "\n").encode() + rows.str.join(",\n")[0].encode())
    stream.write(f"\n]{after}\n".encode(errors="backslashreplace"))


def _rows(job: Job, file: LogFile) -> Iterator[pl.Series]:
    """The JSON text of each row."""
    return _copied(job, file) if isinstance(file, JsonLines) else _converted(job, file)


def _copied(job: Job, file: JsonLines) -> Iterator[pl.Series]:
    job.check_new(file.name, file.columns)
    for chunk, lines in file.chunks_with_lines(job.needed(file)):
        for row in may_have_key(lines, job.column):
            job.check_new(chunk.where(row), file.load(lines[row], chunk.positions[row]))
        start = lines.str.strip_suffix("}").str.strip_chars_end()
        comma = pl.select(pl.when(start == "{").then(pl.lit("")).otherwise(pl.lit(", "))).to_series()
        values = job.decide(chunk)
        spelt = {value: json.dumps(value, ensure_ascii=False) for value in values.unique()}
        key = json.dumps(job.column, ensure_ascii=False)
        yield start + comma + f"{key}: " + pl.Series([spelt[value] for value in values.to_list()]) + "}"


def _converted(job: Job, file: LogFile) -> Iterator[pl.Series]:
    """Rows of JSON need not have the same keys, so each file is converted on its own."""
    job = replace(job, files=[file])
    job.check_distinct()
    for _, columns in job.batches():
        frame = {}
        for name, column in zip(job.names, columns, strict=True):
            frame[name] = printable(job, name, column, may_nest=True)
            if not _is_finite(frame[name]):
                raise job.unfit(name, "NaN or infinite numbers")
        yield pl.Series(pl.DataFrame(frame).write_ndjson().split("\n")[:-1])


def _is_finite(column: pl.Series) -> bool:
    """polars would write any other number as null."""
    if column.dtype.is_float():
        return column.is_finite().all()
    if any(dtype.is_float() for dtype in inner_types(column.dtype)):
        try:
            json.dumps(column.to_list(), allow_nan=False, default=str)
        except ValueError:
            return False
    return True
