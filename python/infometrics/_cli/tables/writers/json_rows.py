"""JSON Lines, and a JSON array."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from .. import LogFile
from ..json_lines import JsonLines
from .job import Job, leaves


def write_json(job: Job, stream: BinaryIO, *, as_array: bool) -> None:
    start, between, end = ("[\n", ",\n", "\n]\n") if as_array else ("", "\n", "\n")
    if isinstance(first := job.files[0], JsonLines) and first.class_names:
        if not as_array:
            raise job.refusal(f"the classes that {first.name} lists would be lost", "Write to a .json file")
        start, end = f'{{"classes": {json.dumps(first.class_names)}, "rows": [\n', "\n]}\n"
    stream.write(start.encode())
    batches = (rows for file in job.files for rows in _rows(job, file))
    for count, rows in enumerate(batches):
        stream.write(((between if count else "") + rows.str.join(between)[0]).encode())
    stream.write(end.encode())


def _rows(job: Job, file: LogFile) -> Iterator[pl.Series]:
    """The JSON text of each row. Rows need not have the same keys, so each file is taken on its own."""
    return _copied(job, file) if isinstance(file, JsonLines) else _converted(replace(job, files=[file]), file)


def _copied(job: Job, file: JsonLines) -> Iterator[pl.Series]:
    job.check_new(file.name, file.columns)
    for chunk, lines in file.chunks_with_lines(file.own_names(job.needed)):
        start = lines.frame.to_series().str.strip_suffix("}").str.strip_chars_end()
        added = pl.DataFrame({job.column: job.decide(chunk)}).write_ndjson().split("\n")[:-1]
        yield (start + ",").replace("{,", "{") + pl.Series(added).str.slice(1)


def _converted(job: Job, file: LogFile) -> Iterator[pl.Series]:
    job.check_distinct()
    for columns in job.batches(file):
        frame = {}
        for name, column in zip(job.names, columns, strict=True):
            frame[name] = job.printable(name, column, may_nest=True)
            # polars would write those as null.
            if not all(leaf.is_finite().all() for leaf in leaves(frame[name]) if leaf.dtype.is_float()):
                raise job.unfit(name, "NaN or infinite numbers")
        yield pl.Series(pl.DataFrame(frame).write_ndjson().split("\n")[:-1])
