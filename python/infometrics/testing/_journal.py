"""A file that holds the call in progress, so that the call outlives a crash of the process."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from ._metrics import Case
from ._source import inputs, legend, with_imports


class Journal:
    def __init__(self, seed: int, file: BinaryIO | None = None) -> None:
        """The file must be unbuffered. Without one, nothing is kept."""
        self._seed, self._file = seed, file
        self._case: Case | None = None
        self._inputs, self._end_of_inputs = "", 0
        # The name of the lines that are run. A fatal error's traceback, which pytest prints, shows it.
        self.label = f"<infometrics: seed={seed}, input in {file.name}>" if file else "<infometrics>"

    def record(self, case: Case, code: str) -> None:
        if self._file is None:
            return
        if self._case is None or case.arrays is not self._case.arrays:
            head = f"# seed={self._seed} repeats this run. The last call, {legend(case)}:"
            self._case, self._inputs = case, inputs(case, tidy=False)
            self._file.seek(0)
            self._end_of_inputs = self._file.write(f"{head}\n{with_imports(self._inputs)}\n".encode())
        self._file.seek(self._end_of_inputs)
        self._file.write(f"{with_imports(code, self._inputs)}\n".encode())
        self._file.truncate()


@contextlib.contextmanager
def temporary_journal(seed: int) -> Iterator[Journal]:
    """Only the death of the process leaves its file behind."""
    try:
        descriptor, path = tempfile.mkstemp(".py", f"infometrics-crash-seed-{seed}-")
    except OSError:  # a check is still worth running where nothing can be written
        descriptor, path = -1, ""
    if not path:
        yield Journal(seed)
        return
    os.close(descriptor)
    try:
        with open(path, "wb", buffering=0) as file:
            yield Journal(seed, file)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)
