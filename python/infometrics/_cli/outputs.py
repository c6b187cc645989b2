"""Which files a command may write, and writing them so that nothing else is lost."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .errors import InputError
from .files import STATE_MAGIC, Source
from .temporary import removed_afterwards, temporary_path, this_run

_HEAD_BYTES = 4096
_MOST_LINKS = 40
_ABOUT_STATES = (
    ". To add to its totals, pass it as --into and name only the new states. To make it anew from all "
    "the others, pass it as --save and put the glob in quotes"
)


class Kind(NamedTuple):
    """What an output holds, and the test of whether a file holds such a thing already."""

    noun: str
    is_held_by: Callable[[Source], bool]


def _starting(noun: str, pattern: bytes) -> Kind:
    def is_held_by(source: Source) -> bool:
        with source.open() as stream:
            return re.match(pattern, stream.read(_HEAD_BYTES), re.DOTALL) is not None

    return Kind(noun, is_held_by)


PAGE_START = (
    '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
)
PAGE = _starting("a page of infometrics", re.escape(PAGE_START.encode()))
STATE = _starting("a saved state", STATE_MAGIC)
RULE = _starting("a rule", rb'.*"format":\s*"infometrics\.rule"')
VECTORS = _starting("a file of test vectors", rb'.*"format":\s*"infometrics-vectors"')


class Output(NamedTuple):
    name: str
    # None where the command has to read its inputs to know, and then calls `check_replaces` itself.
    kind: Kind | None

    @property
    def is_from_earlier_run(self) -> bool:
        if self.kind is None or not os.path.isfile(self.name):
            return False
        with suppress(InputError, OSError), this_run.part():
            return self.kind.is_held_by(Source(self.name, Path(self.name)))
        return False

    def check_replaces(self) -> None:
        """A shell turns `--html day*.csv` into an output and some inputs, and nobody meant that."""
        is_replaced = os.path.isfile(self.name) and _descriptor(self.name) is None
        if self.kind and is_replaced and os.path.getsize(self.name) and not self.is_from_earlier_run:
            raise InputError(
                f"will not replace {self.name}, since it is not {self.kind.noun}. "
                "Give the output another name, or pass --force to replace that file"
            )


def named(*outputs: tuple[str | None, Kind | None]) -> list[Output]:
    return [Output(name, kind) for name, kind in outputs if name]


def earlier(outputs: Iterable[Output]) -> list[str]:
    """The files that a glob passes over. Any other under an output's name may be a log that was meant."""
    return [output.name for output in outputs if output.is_from_earlier_run]


def check_outputs(outputs: Iterable[Output], inputs: Sequence[Source], *, force: bool) -> None:
    """Refuse, before a long run, outputs that cannot be written or would destroy a file."""
    read, written = {_identity(source.path) for source in inputs}, set()
    for output in outputs:
        name, path = output.name, Path(os.path.realpath(output.name))
        if (identity := _identity(Path(name))) in read:
            advice = _ABOUT_STATES if output.kind is STATE and output.is_from_earlier_run else ""
            raise InputError(f"cannot write {name}: it is one of this command's inputs{advice}")
        if identity in written:
            raise InputError(f"cannot write {name}: it is named for two outputs")
        if path.is_dir():
            raise InputError(f"cannot write {name}: it is a folder")
        if not (os.path.exists(name) or path.parent.is_dir()):  # Windows has NUL in no folder.
            raise InputError(f"cannot write {name}: its folder does not exist")
        if not force:
            output.check_replaces()
        written.add(identity)


def _identity(path: Path) -> object:
    """Equal for all the names of one file, also where the file system ignores case."""
    if not os.path.exists(path):
        return os.path.realpath(path)
    found = path.stat()
    return (found.st_dev, found.st_ino) if found.st_ino else path.resolve()


def _descriptor(name: str) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Opening it anew would empty it."""
    path, folder = Path(name), os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        if os.path.realpath(path.parent) == folder and path.name.isdecimal():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stdout(name: str) -> bool:
    with suppress(OSError, ValueError):
        return os.path.samestat(os.stat(name), os.fstat(sys.stdout.fileno()))
    return False


def write_atomically(name: str, content: bytes) -> None:
    with open_atomically(name) as file:
        file.write(content)


@contextmanager
def open_atomically(name: str) -> Iterator[BinaryIO]:
    """Leave the file either as it was or complete. A pipe, a device or an open file is written to instead."""
    path, descriptor = Path(name), _descriptor(name)
    if descriptor is not None or (path.exists() and not path.is_file()):
        with open(name if descriptor is None else os.dup(descriptor), "wb") as file:
            yield file
        return
    path = path.resolve()
    try:
        with temporary_path(path.parent) as draft:
            with draft.open("xb") as file:
                # All that Windows has of a mode is read-only, and such a draft could not be removed.
                if path.exists() and os.name != "nt":
                    draft.chmod(stat.S_IMODE(path.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


@contextmanager
def sole_writer(name: str) -> Iterator[None]:
    """Of two commands that read a file and then replace it, the later would undo the other's work."""
    path = Path(name).resolve()
    lock = path.with_name(f".{path.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise InputError(
            f"another command is adding to {name}. Try again when it is done, or delete {lock} if none runs"
        ) from None
    with removed_afterwards(lock):
        yield
