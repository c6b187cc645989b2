"""Files as chunks of rows, and back. A file's format is told by its content, not its name."""

import re
import zipfile
from collections.abc import Collection, Sequence

from ..errors import InputError
from ..files import Source, title
from . import npy
from .arrays import Arrays, members
from .delimited import Delimited
from .json_document import open_json
from .log_file import Chunk, LogFile, reading
from .text import first_bytes
from .workbook import Workbook

__all__ = ["Chunk", "LogFile", "open_log_file", "open_log_files"]

_UNSUPPORTED = {
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard: pipe it in with `zstd -dc FILE | infometrics report -`",
    rb"\xfd7zXZ": "compressed with xz: pipe it in with `xz -dc FILE | infometrics report -`",
    rb"BZh9": "compressed with bzip2: pipe it in with `bzip2 -dc FILE | infometrics report -`",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted workbook: save it as .xlsx without a password, or as CSV",
    rb"ARROW1": "an Arrow file: save it as Parquet",
    rb"(?i)(\s|%[^\n]*)*+@relation\s": "ARFF, which is not read. Save it as CSV: the names of its "
    "attributes as the header, and below it the lines after @data, with each ? left empty",
}
_ZIP_END_BYTES = 22
# JSON under a line of something else is still JSON, and is best refused as such.
_JSON = re.compile(rb'\s*(\{|\[\s*[\[{\]])|[^\n]*\n\{"[^"\n]*" *:|(//|```)[^\n]*\n[\[{]\s*[{"]')


def open_log_files(sources: Sequence[Source], encoding: str | None, wanted: Collection[str]) -> list[LogFile]:
    """One for each source, but two `.npy` files make one."""
    if len(sources) < 2 or not all(map(npy.is_npy, sources)):
        return [open_log_file(source, encoding, wanted) for source in sources]
    if len(sources) > 2:
        raise InputError(
            f"{title(sources)}: give just two .npy files, the truth and the scores or decisions. "
            "Save more arrays together with numpy.savez"
        )
    return [npy.open_pair(*npy.truth_first(*sources))]


def open_log_file(source: Source, encoding: str | None, wanted: Collection[str]) -> LogFile:
    """`wanted` are the column names that the user gave, which help to find the header."""
    with source.open() as stream:
        start = stream.read(64 << 10)
    for pattern, advice in _UNSUPPORTED.items():
        if re.match(pattern, start):
            raise InputError(f"{source.name} is {advice}")
    if npy.is_npy(source):
        return npy.open_alone(_whole(source))
    if start.startswith(b"PAR1"):
        from .parquet import Parquet  # Only now: pyarrow takes a twentieth of a long run to load.

        return Parquet(_whole(source).decompressed())
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        source = source.decompressed()
        with reading(source.name, "zip"), zipfile.ZipFile(source.path) as archive:
            _check_one_archive(source, archive)
            unpacked = None if "xl/workbook.xml" in archive.namelist() else members(source, archive)
        return Arrays(_whole(source), unpacked) if unpacked else Workbook(source, wanted)
    if _JSON.match(first_bytes(source, encoding)):
        return open_json(source, encoding, wanted)
    return Delimited(_whole(source), encoding, wanted)


def _check_one_archive(source: Source, archive: zipfile.ZipFile) -> None:
    """zipfile passes over whatever lies before or after the last archive."""
    with source.path.open("rb") as file:
        file.seek(source.size - _ZIP_END_BYTES - len(archive.comment))
        if file.read(4) != b"PK\x05\x06" or min((p.header_offset for p in archive.infolist()), default=0):
            raise zipfile.BadZipFile("there is more than one archive in it")


def _whole(source: Source) -> Source:
    if source.part is not None:
        raise InputError(f"{source.name}: no such file. Only a workbook or a JSON object has parts after a #")
    return source
