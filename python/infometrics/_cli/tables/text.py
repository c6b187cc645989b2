"""Text files as blocks of whole lines in UTF-8."""

import codecs
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from ..errors import InputError
from ..files import Source

BLOCK_CHARACTERS = 4 << 20
SAMPLE_CHARACTERS = 256 << 10
LONGEST_RECORD = 64 << 20
# Text is decoded and encoded in pieces that stay in the cache.
_PIECE = 64 << 10
_IF_WRONG = "If that is wrong, pass its --encoding."
# A byte that is not UTF-8 is decoded to a surrogate. Windows reads the five that it lacks as Latin-1.
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)
}


def block_characters(columns: int) -> int:
    """A block costs time for each column, however few rows it has."""
    return BLOCK_CHARACTERS * min(8, 1 + columns // 4096)


class Text:
    """An open text file, read as UTF-8."""

    def __init__(
        self, name: str, stream: io.TextIOWrapper, note: Callable[[str], None], *, may_be_plain: bool
    ) -> None:
        """`may_be_plain` needs UTF-8, and a file in which seeking is cheap."""
        self._name = name
        self._stream = stream
        self._note = note
        self._is_plain = may_be_plain

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            self._note(f"{self._name} is not UTF-8, and was read as Windows-1252. {_IF_WRONG}")
            return text.translate(_WINDOWS_1252).encode()

    def line(self) -> str:
        if (plain := self._plain(0)) is not None:
            return plain.decode()
        line = self._stream.readline(LONGEST_RECORD)
        if len(line) == LONGEST_RECORD:
            raise InputError(f"{self._name}: a line is longer than {LONGEST_RECORD:,} characters")
        return line if line.isascii() else self._encoded(line).decode()

    def piece(self, characters: int) -> str:
        """The next characters, wherever lines end."""
        self._is_plain = False
        return self._encoded(self._stream.read(characters)).decode()

    def first_lines(self, count: int) -> list[str]:
        """Fewer if they are huge: a small gzip file can hold gigabytes of them."""
        lines: list[str] = []
        while len(lines) < count and sum(map(len, lines)) < LONGEST_RECORD:
            lines.append(self.line())
        return lines

    def block(self, characters: int) -> bytes:
        if (plain := self._plain(characters)) is not None:
            return plain
        sizes = [min(_PIECE, characters - start) for start in range(0, characters, _PIECE)]
        return b"".join([*(self._encoded(self._stream.read(size)) for size in sizes), self.line().encode()])

    def _plain(self, characters: int) -> bytes | None:
        """The next block as it is stored, for as long as decoding and encoding would change nothing."""
        if not self._is_plain:
            return None
        file = cast(BinaryIO, self._stream.buffer)
        start = file.tell()
        file.seek(start + characters)
        rest = len(file.readline(LONGEST_RECORD))
        file.seek(start)
        block = file.read(characters + rest)
        if rest < LONGEST_RECORD and block.isascii() and b"\r" not in block:
            return block
        self._is_plain = False
        file.seek(start)
        return None

    @property
    def share_read(self) -> float:
        """Counted before decompression."""
        descriptor = self._stream.fileno()
        return os.lseek(descriptor, 0, os.SEEK_CUR) / max(os.fstat(descriptor).st_size, 1)


@contextmanager
def open_text(
    source: Source, encoding: str | None, note: Callable[[str], None], *, keep_line_ends: bool = False
) -> Iterator[Text]:
    """Without an `encoding`: UTF-8, -16 or -32, where bytes that are not UTF-8 read as Windows-1252.

    `note` is told of any but UTF-8 that was assumed. Line ends become line feeds unless they are kept.
    """
    with source.open() as stream:
        found = json.detect_encoding(stream.read(4))
        stream.seek(0)
        chosen = codecs.lookup(encoding or found).name
        if encoding is None and not chosen.startswith("utf-8"):
            note(f"{source.name} is not UTF-8, and was read as {chosen.upper()}. {_IF_WRONG}")
        errors = "surrogateescape" if encoding is None and chosen.startswith("utf-8") else "strict"
        may_be_plain = chosen == "utf-8" and not source.is_gzip and not keep_line_ends
        codec = "utf-8-sig" if chosen == "utf-8" else chosen
        try:
            with io.TextIOWrapper(stream, codec, errors, "" if keep_line_ends else None) as text:
                yield Text(source.name, text, note, may_be_plain=may_be_plain)
        except UnicodeError as error:
            reason = getattr(error, "reason", error)
            raise InputError(
                f"{source.name}: not readable as {chosen} text ({reason}). "
                "If the file is complete, pass its --encoding"
            ) from None
