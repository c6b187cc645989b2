"""Standard output and standard error, made to behave alike on every system."""

import errno
import io
import os
import stat
import sys
from contextlib import suppress
from typing import TextIO


def set_encodings() -> None:
    # Windows writes to a file or a pipe in a code page, which lacks the letters of many class names.
    if os.name == "nt" and not os.environ.get("PYTHONIOENCODING"):
        for stream in (sys.__stdout__, sys.__stderr__):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def is_broken_pipe(error: BaseException) -> bool:
    """Windows calls a write to a pipe that nobody reads an invalid argument."""
    if os.name == "nt" and isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename:
        with suppress(OSError, ValueError):
            return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def flush_or_discard(stream: TextIO) -> None:
    """Python flushes again at exit, and a failure there would change the status to 120."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
