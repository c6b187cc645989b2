"""Finding input files, and opening them as bytes."""

import glob
import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Protocol, cast

from .errors import InputError, counted
from .temporary import scratch_file

STATE_MAGIC = b"IMEV"
_GZIP_MAGIC = b"\x1f\x8b"
# What any file may inflate to on disk. One-hot arrays compress a thousandfold.
MOST_UNPACKED = 1 << 30


@dataclass(frozen=True)
class Source:
    """An input that can be read more than once. `name` is what the user calls it."""

    name: str
    path: Path
    # The sheet of a workbook or the key of a JSON document, given as FILE#PART.
    part: str | None = None

    @property
    def is_gzip(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(2) == _GZIP_MAGIC

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def check_inflation(self, size: int, most_times: int = 100, always_allowed: int = 8 << 20) -> None:
        """A few compressed bytes can stand for gigabytes. Real data inflates about tenfold."""
        if size > max(always_allowed, most_times * self.size):
            raise InputError(
                f"{self.name} inflates to over {most_times} times its size, which is too much to read. "
                "If you trust it, unpack it or save it without compression"
            )

    def read(self, most_bytes: int) -> bytes:
        """The whole content, decompressed."""
        content = bytearray()
        with self.open() as stream:
            while piece := stream.read(1 << 20):
                content += piece
                self.check_inflation(len(content))
                if len(content) > most_bytes:
                    raise InputError(f"{self.name} is longer than {most_bytes:,} bytes")
        return bytes(content)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The content, decompressed."""
        try:
            with gzip.open(self.path) if self.is_gzip else self.path.open("rb") as stream:
                yield cast(BinaryIO, stream)
        except EOFError as error:
            raise InputError(f"{self.name}: the file is truncated ({error})") from None
        except (zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: the gzip file is damaged ({error})") from None

    def decompressed(self) -> "Source":
        """The same content in a file that allows seeking."""
        if not self.is_gzip:
            return self
        path = scratch_file()
        with self.open() as stream, path.open("wb") as copy:
            while copy.write(stream.read(1 << 20)):
                self.check_inflation(copy.tell(), always_allowed=MOST_UNPACKED)
        return replace(self, path=path)


class Named(Protocol):
    @property
    def name(self) -> str: ...


def title(files: Sequence[Named]) -> str:
    others = f" and {counted(len(files) - 1, 'more file')}" if len(files) > 1 else ""
    return files[0].name + others


def find_sources(arguments: Iterable[str], outputs: Iterable[str]) -> list[Source]:
    """The inputs that file names, globs and `-` stand for. A glob passes over the `outputs`."""
    sources: dict[tuple[Path, str | None], Source] = {}
    for name in _names(arguments, {Path(output).resolve() for output in outputs}):
        path = Path(name)
        if name == "-":
            source = _spooled("standard input", sys.stdin.buffer)
        elif path.is_dir():
            raise InputError(
                f"{name} is a folder: name its files with a glob, such as '{path / '*.parquet'}'"
            )
        elif path.is_file():
            source = Source(name, path.resolve())
        elif source_of_part := _part_of_file(name):
            source = source_of_part
        else:
            with path.open("rb") as pipe:
                source = _spooled(name, pipe)
        if (source.path, source.part) in sources:
            raise InputError(f"{name} is named twice, so its rows would count twice")
        sources[source.path, source.part] = source
    return list(sources.values())


def _part_of_file(name: str) -> Source | None:
    for at in (at for at, character in enumerate(name) if character == "#"):
        if os.path.isfile(name[:at]):
            return Source(name, Path(name[:at]).resolve(), name[at + 1 :])
    return None


def _names(arguments: Iterable[str], outputs: Collection[Path]) -> list[str]:
    names, passed_over = [], {}
    for argument in arguments:
        if argument == "-" or os.path.exists(argument) or _part_of_file(argument):
            names.append(argument)
            continue
        for match in _matches(argument):
            if (path := Path(match).resolve()) in outputs:
                passed_over[path] = match
            else:
                names.append(match)
    if not names:
        raise InputError("only this command's own output matches, and a glob never takes that as input")
    for path in passed_over.keys() - {Path(name).resolve() for name in names}:
        print(f"infometrics: the glob leaves out {passed_over[path]!r}, the output", file=sys.stderr)
    return names


def _matches(pattern: str) -> list[str]:
    matches = sorted(glob.glob(os.path.expanduser(pattern), recursive=True))
    files = [match for match in matches if not os.path.isdir(match)]
    if not files:
        raise InputError(f"{pattern}: no such file")
    return files


def _spooled(name: str, stream: BinaryIO) -> Source:
    path = scratch_file()
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return Source(name, path)
