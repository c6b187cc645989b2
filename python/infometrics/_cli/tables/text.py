"""Text files: UTF-8, or what `--encoding` names.

Bytes that do not decode are an error, except in an unused column of a UTF-8 CSV file.
"""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import polars as pl

from ..errors import InputError, quoted
from ..files import Source
from .log_file import Chunk

BLOCK_CHARACTERS = 3 << 20
SAMPLE_CHARACTERS = 256 << 10
LONGEST_RECORD = 64 << 20
# Stands for bytes that are not UTF-8, since they do no harm in a column that is not used.
UNDECODED = "\uffff\ufffe"


def block_characters(columns: int) -> int:
    """A block costs time for each column, however few rows it has."""
    return BLOCK_CHARACTERS * min(8, 1 + columns // 512)


def undecodable(where: str, encoding: str | None = None) -> InputError:
    return InputError(
        f"{where} is not {encoding or 'UTF-8'} text. If it is text at all, pass its encoding: --encoding "
        "cp1252 for a CSV file from Western Windows, or --encoding utf-16 for what Windows calls Unicode"
    )


def decoded(chunk: Chunk, data: bytes) -> Chunk:
    """The chunk that was read from `data`, unless it holds bytes that are not UTF-8."""
    for column in chunk.frame.select(pl.col(pl.String)) if UNDECODED.encode()[0] in data else ():
        for row in column.str.contains(UNDECODED, literal=True).arg_true().head(1):
            raise undecodable(f"{chunk.where(row)}, column {quoted(column.name)},")
    return chunk


@contextmanager
def open_text(source: Source, encoding: str | None, *, as_bytes: bool = False) -> Iterator[IO[Any]]:
    """With `as_bytes`, UTF-8 is left as it is."""
    name = codecs.lookup(encoding or "utf-8").name
    is_utf8 = name in ("utf-8", "utf-8-sig")
    with source.open() as stream:
        if is_utf8 and stream.read(3) != codecs.BOM_UTF8:
            stream.seek(0)
        try:
            with stream if is_utf8 and as_bytes else io.TextIOWrapper(stream, name, newline="") as text:
                yield text
        except UnicodeError:
            raise undecodable(source.name, encoding) from None


def first_bytes(source: Source, encoding: str | None) -> bytes:
    with open_text(source, encoding, as_bytes=True) as stream:
        head = _in_utf8(stream.read(64 << 10))
    if not head.strip():
        raise InputError(f"{source.name} is empty")
    if head.count(b"\0", 0, 1024) > 1:
        raise undecodable(source.name, encoding)
    return head


def blocks(source: Source, encoding: str | None, size: int) -> Iterator[tuple[bytes, float]]:
    """Whole lines in UTF-8, and the share of the stored file that has been read."""
    with open_text(source, encoding, as_bytes=True) as stream:
        while start := stream.read(_to_line_end(stream, size)):
            rest = start[:0] if start[-1:] == b"\n" else stream.readline(LONGEST_RECORD)
            if len(rest) == LONGEST_RECORD:
                raise InputError(f"{source.name}: over {LONGEST_RECORD:,} characters lack a line feed")
            yield _in_utf8(start + rest), os.lseek(stream.fileno(), 0, os.SEEK_CUR) / source.size


def _to_line_end(stream: IO[Any], size: int) -> int:
    """Where seeking is cheap, looking ahead saves copying each block to add the rest of its last line."""
    if not isinstance(stream, io.BufferedReader):
        return size
    start = stream.seek(size, os.SEEK_CUR) - size
    size += len(stream.readline(64 << 10))
    stream.seek(start)
    return size


def _in_utf8(text: str | bytes) -> bytes:
    if isinstance(text, str):
        return text.encode()
    try:
        if not text.isascii():
            text.decode()
        return text
    except UnicodeDecodeError:
        return re.sub("[\udc80-\udcff]+", UNDECODED, text.decode(errors="surrogateescape")).encode()
