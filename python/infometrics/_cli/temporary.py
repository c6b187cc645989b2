"""Temporary files that are removed when the process is told to stop, too."""

import gc
import os
import shutil
import signal
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

_STOPS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
_MOST_WINDOWS_FILES = 8192
_in_use: set[Path] = set()


class _Run(ExitStack):
    """Lets go of files before they are removed or replaced, which Windows does not do to an open one."""

    def __exit__(self, *raised: Any) -> bool | None:
        # The variables in an error's traceback hold open files and mapped arrays.
        error, seen = raised[1], set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            traceback.clear_frames(error.__traceback__)
            error = error.__context__
        return super().__exit__(*raised)

    @contextmanager
    def part(self) -> Iterator[None]:
        """What is opened meanwhile is closed at the end of this part, and not of the run."""
        earlier = self.pop_all()
        try:
            with self:
                yield
        finally:
            self.push(earlier)


# Holds what lives as long as the command runs. `main` closes it.
this_run = _Run()


def scratch_folder() -> Path:
    """A new folder for the rest of this run, which nobody else may read."""
    path = this_run.enter_context(temporary_path(Path(tempfile.gettempdir())))
    path.mkdir(0o700)
    return path


def scratch_file() -> Path:
    return scratch_folder() / "file"


def temporary_path(folder: Path) -> AbstractContextManager[Path]:
    """A new name in the folder, whose file is removed afterwards."""
    return removed_afterwards(folder / f".infometrics-{os.urandom(8).hex()}.tmp")


@contextmanager
def removed_afterwards(path: Path) -> Iterator[Path]:
    """Removes the file or folder at the end, or at a signal to stop.

    Signals are handled only meanwhile: a handler waits for a native call to end, and the default does not.
    One that is ignored, as under `nohup`, or that has a handler already, stays so.
    """
    may_handle = threading.current_thread() is threading.main_thread()
    handled = [number for number in _STOPS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    _in_use.add(path)
    for number in handled:
        signal.signal(number, _stop)
    try:
        yield path
    finally:
        _remove(path)
        if os.path.exists(path):
            gc.collect()  # Garbage may hold it open.
            _remove(path)
        _in_use.remove(path)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _remove(path: Path) -> None:
    with suppress(OSError):  # It would hide the error that kept the file from being made.
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _stop(number: int, _frame: object) -> None:
    """Raises nothing, since a library could catch that and go on."""
    if os.name == "nt":
        os.closerange(3, _MOST_WINDOWS_FILES)
    for path in _in_use:
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process does not die of its own signal.
