"""A progress line on standard error, for long runs on a terminal."""

import sys
import time
from types import TracebackType

_QUIET_SECONDS = 0.5
_BAR = 20


class Progress:
    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._on_terminal = sys.stderr.isatty()
        self._next_time = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def show(self, share: float, rows: int) -> None:
        if not self._on_terminal or time.monotonic() < self._next_time:
            return
        self._next_time = time.monotonic() + 0.1
        bar = ("#" * round(share * _BAR)).ljust(_BAR, ".")
        line = f"{self._activity} [{bar}] {share:4.0%}  {rows:,} rows"
        self._width = len(line)
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
