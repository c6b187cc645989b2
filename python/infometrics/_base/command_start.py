"""Keeps the command from ending with status 1, that of a failed gate, when the package fails to import.

Python imports the package before the command's `main`, which handles all later errors. In any other
program this module does nothing.
"""

import os
import sys
from types import TracebackType


def _is_the_command() -> bool:
    program, *arguments = getattr(sys, "argv", None) or [""]
    if program == "-m":  # So it is while Python looks for the module, whose name stands before its arguments.
        program = sys.orig_argv[-len(arguments) - 1].removeprefix("-m")
    return os.path.basename(program) in ("infometrics", "infometrics.exe")


def _exit_with_2(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    sys.__excepthook__(kind, error, trace)
    if kind is not KeyboardInterrupt:
        sys.exit(2)


if _is_the_command():
    sys.excepthook = _exit_with_2
    # NumPy's OpenBLAS exits with 1 if it cannot have a buffer for each core, and no command needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # `python -m` would turn the error of a later `from infometrics import _native` into a status of its own.
    __import__("infometrics._native")
