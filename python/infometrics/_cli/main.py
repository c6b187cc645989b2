"""Parses the command line, runs one command, and turns its errors into a message and an exit status."""

import argparse
import gc
import importlib
import io
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType

from .. import __version__
from . import arguments
from .commands import fuzz
from .errors import InputError
from .output.document import visible

# A command's module has `run(options) -> int`, and is imported only to run it.
_COMMANDS: list[tuple[str, str, Callable[[argparse.ArgumentParser], None]]] = [
    ("report", "score prediction logs: cross-entropy, NI and the confusion matrix", arguments.for_report),
    ("tune", "fit the best decision rule within limits", arguments.for_tune),
    ("apply", "write a log again, with a rule's decisions in one more column", arguments.for_apply),
    ("compare", "compare two models' logs of the same rows", arguments.for_compare),
    ("merge", "add up saved totals and report on them", arguments.for_merge),
    ("prometheus-rules", "print Prometheus recording and alerting rules", arguments.for_prometheus_rules),
    ("fuzz", "test your own implementation of a metric", fuzz.add_arguments),
]

_CLI_PACKAGES = ("polars", "matplotlib", "openpyxl", "pyarrow", "tqdm")
_FAILED, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Only a command that has run to its end gives status 1, which tells a pipeline that a gate failed."""
    options = None
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        options = _parser().parse_args(_with_labels_attached(sys.argv[1:] if argv is None else argv))
        status: int = _import_command(options.command, owns_process=argv is None).run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BaseException as error:  # A panic of polars is no Exception, and a fuzzed function may exit.
        if isinstance(error, SystemExit) and options is None:
            raise
        with suppress(Exception):
            _explain(error)
        return _FAILED
    return status


def _import_command(name: str, *, owns_process: bool) -> ModuleType:
    """Imports make no garbage, and searching them for it takes a twentieth of a run on millions of rows."""
    if owns_process:
        gc.disable()
    try:
        return importlib.import_module(f".commands.{name.replace('-', '_')}", __package__)
    finally:
        if owns_process:
            gc.freeze()
            gc.enable()


def _explain(error: BaseException) -> None:
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, InputError | OSError):
        message = str(error)
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif isinstance(error, ModuleNotFoundError) and error.name in _CLI_PACKAGES:
        message = f"this needs {error.name}: install the extra, infometrics[cli]"
    else:
        traceback.print_exception(error)
        message = f"the command crashed with {type(error).__name__}"
    print("infometrics: error:", visible(message), file=sys.stderr)


def _with_labels_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--labels -1,1` for a flag."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--labels"] and word.startswith("-") and "," in word:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="infometrics", description="Score classifiers by information.")
    parser.add_argument("--version", action="version", version=f"infometrics {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, add_arguments in _COMMANDS:
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviation that works today would break when a later flag starts alike.
        add_arguments(commands.add_parser(name, help=summary, description=description, allow_abbrev=False))
    return parser
