"""Writing a log again with one more column."""

import gzip
import re
from contextlib import ExitStack
from typing import BinaryIO, cast

from ...errors import InputError, quoted
from ...files import Source
from ...outputs import Kind, open_atomically
from .. import LogFile, open_log_file
from ..delimited import Delimited
from ..json_document import JsonDocument
from ..json_lines import JsonLines
from ..parquet import Parquet
from ..separators import NO_SEPARATOR
from ..workbook import Workbook
from .delimited import write_delimited
from .job import Job
from .json_rows import write_json
from .parquet import write_parquet
from .workbook import write_workbook

_NAME = re.compile(r"(?:\.(csv|tsv|jsonl|ndjson|json|parquet|xlsx|npz|npy|xls))?(\.gz)?$")
_OWN_FORMATS = {JsonDocument: "json", JsonLines: "jsonl", Parquet: "parquet", Workbook: "xlsx", Delimited: ""}


def write_log(job: Job) -> None:
    """Write every row of the files, atomically, with the new column last."""
    named, is_gzip = _format_of(job.out)
    kind = named or _OWN_FORMATS.get(type(job.files[0]))
    if kind in (None, "npz", "npy", "xls") or (is_gzip and kind in ("parquet", "xlsx")):
        raise InputError(
            f"cannot write {job.out}: end its name in .csv, .tsv, .jsonl or .json, which .gz may follow, "
            "or in .parquet or .xlsx"
        )
    with open_atomically(job.out) as stream, ExitStack() as cleanup:
        if is_gzip:
            stream = cast(BinaryIO, cleanup.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0)))
        if kind == "parquet":
            write_parquet(job, stream)
        elif kind == "xlsx":
            write_workbook(job, stream)
        elif kind in ("json", "jsonl", "ndjson"):
            write_json(job, stream, as_array=kind == "json")
        else:
            write_delimited(job, stream, _separator(job.files[0], named))


def logs_like(first: LogFile, column: str) -> Kind:
    """What `write_log` makes of this file: its columns and the new one, and nothing that it lacks."""

    def is_held_by(source: Source) -> bool:
        names = [*first.stored_names, column]
        held = open_log_file(source, "utf-8", [name for name in names if name])
        return not held.has_more_than_the_table and sorted(held.stored_names) == sorted(names)

    return Kind(f"just a log with the columns of {first.name} and {quoted(column)}", is_held_by)


def _format_of(name: str) -> tuple[str | None, bool]:
    """The format that a file's name tells, and whether it is gzipped."""
    match = _NAME.search(name.lower())
    assert match is not None
    return match[1], bool(match[2])


def _separator(first: LogFile, named: str | None) -> str:
    """The first file's own, unless the output's name asks for another."""
    if isinstance(first, Delimited) and first.separator != NO_SEPARATOR:
        own = first.separator
        if named in (None, _format_of(first.name)[0]) or (named == "csv" and own in ";|"):
            return own
    return "\t" if named == "tsv" else ","
