"""Reading prediction logs in chunks. A file's format is told by its content, not its name."""

import re
import zipfile
from collections.abc import Collection
from contextlib import ExitStack

from ..errors import InputError
from ..files import Source
from .delimited import Delimited
from .json_document import open_json
from .log_file import Chunk, LogFile
from .npy import NPY_MAGIC, NpyPair, Pair, alone, as_logs
from .npz import Npz
from .parquet import Parquet
from .text import open_text
from .workbook import Workbook

__all__ = ["Chunk", "LogFile", "as_logs", "open_log_file"]

_UNSUPPORTED = {
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard: pipe it in with `zstd -dc FILE | infometrics report -`",
    b"\xfd7zXZ": "compressed with xz: pipe it in with `xz -dc FILE | infometrics report -`",
    b"BZh9": "compressed with bzip2: pipe it in with `bzip2 -dc FILE | infometrics report -`",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook: save it as .xlsx without a password, or as CSV",
    b"ARROW1": "an Arrow file: save it as Parquet",
}
# JSON under a line of something else is still JSON, and is best refused as such.
_JSON = re.compile(r'\s*(\{|\[\s*[\[{\]])|[^\n]*\n\{"[^"\n]*" *:|(//|```)[^\n]*\n[\[{]\s*[{"]')
_ARFF = re.compile(r"(\s|%[^\n]*)*+@relation\s", re.IGNORECASE)


def open_log_file(
    source: Source, encoding: str | None, wanted: Collection[str], cleanup: ExitStack
) -> LogFile:
    """`wanted` are the column names that the user gave, which help to find the header."""
    if isinstance(source, Pair):
        return NpyPair(source)
    with source.open() as stream:
        magic = stream.read(8)
    for start, advice in _UNSUPPORTED.items():
        if magic.startswith(start):
            raise InputError(f"{source.name} is {advice}")
    if magic.startswith(NPY_MAGIC):
        return NpyPair(alone(_whole(source)))
    if magic.startswith(b"PAR1"):
        return Parquet(_whole(source).decompressed(cleanup), cleanup)
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        source = source.decompressed(cleanup)
        return Workbook(source, wanted) if _is_workbook(source) else Npz(_whole(source))

    with open_text(source, encoding, lambda _: None) as text:
        head = text.piece(64 << 10)
    if not head.strip():
        raise InputError(f"{source.name} is empty")
    if "\0\0" in head[:4096]:
        raise InputError(f"{source.name} is not CSV, TSV, JSON, Parquet, .xlsx, .npy or .npz")
    if _ARFF.match(head):
        raise InputError(
            f"{source.name} is ARFF, which is not read. Save it as CSV: the names of its attributes "
            "as the header, and below it the lines after @data, with each ? left empty"
        )
    if _JSON.match(head):
        return open_json(source, encoding, wanted, cleanup)
    return Delimited(_whole(source), encoding, wanted)


def _whole(source: Source) -> Source:
    if source.part is not None:
        raise InputError(f"{source.name}: no such file. Only a workbook or a JSON object has parts after a #")
    return source


def _is_workbook(source: Source) -> bool:
    try:
        with zipfile.ZipFile(source.path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{source.name}: the zip lacks its index, so it is truncated or damaged") from None
