"""Reading prediction logs in chunks. A file's format is told by its content, not its name."""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack

from ..errors import InputError
from ..files import Source
from .delimited import Delimited
from .json_lines import JsonLines
from .log_file import Chunk, LogFile
from .npz import Npz
from .parquet import Parquet
from .text import open_text

__all__ = ["Chunk", "LogFile", "as_logs", "open_log_file"]

_UNSUPPORTED = {
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard: pipe it in with `zstd -dc FILE | infometrics report -`",
    b"\xfd7zXZ": "compressed with xz: pipe it in with `xz -dc FILE | infometrics report -`",
    b"BZh9": "compressed with bzip2: pipe it in with `bzip2 -dc FILE | infometrics report -`",
    b"\x93NUMPY": "a single NumPy array: save truth and scores together with numpy.savez",
    b"\xd0\xcf\x11\xe0": "an Excel workbook: save it as CSV",
    b"ARROW1": "an Arrow file: save it as Parquet",
}


def as_logs(sources: Sequence[Source]) -> list[Source]:
    """One source for each log."""
    return list(sources)


def open_log_file(
    source: Source, encoding: str | None, wanted: Collection[str], cleanup: ExitStack
) -> LogFile:
    """`wanted` are the column names that the user gave, which help to find the header."""
    with source.open() as stream:
        magic = stream.read(8)
    if magic.startswith(b"PAR1"):
        return Parquet(source.decompressed(cleanup))
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Npz(source.decompressed(cleanup))
    for start, advice in _UNSUPPORTED.items():
        if magic.startswith(start):
            raise InputError(f"{source.name} is {advice}")

    with open_text(source, encoding) as text:
        head = text.block(4096)
    if not head.strip():
        raise InputError(f"{source.name} is empty")
    if b"\0\0" in head:
        raise InputError(f"{source.name} is not CSV, TSV, JSON Lines, Parquet or .npz")
    # JSON under a line of something else is still JSON, and is best refused as such.
    if re.match(rb'\s*(\{|\[\s*[\[{])|[^\n]*\n\{"[^"\n]*" *:', head):
        return JsonLines(source, encoding, wanted)
    return Delimited(source, encoding, wanted)
