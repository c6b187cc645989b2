"""Parses the command line, runs one command, and turns its errors into a message and an exit status."""

import argparse
import gc
import importlib
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress

from .. import __version__
from . import streams
from .commands import apply, compare, fuzz, merge, prometheus_rules, report, tune
from .errors import InputError
from .output.document import visible
from .temporary import this_run

# A command's module has `add_flags(parser)` and `run(options) -> int`.
_COMMANDS = {
    "report": (report, "score prediction logs: cross-entropy, NI and the confusion matrix"),
    "tune": (tune, "fit the best decision rule within limits"),
    "apply": (apply, "write a log again, with a rule's decisions in one more column"),
    "compare": (compare, "compare two models' logs of the same rows"),
    "merge": (merge, "add up saved totals and report on them"),
    "prometheus-rules": (prometheus_rules, "print Prometheus recording and alerting rules"),
    "fuzz": (fuzz, "test your own implementation of a metric"),
}

_CLI_PACKAGES = ("polars", "matplotlib", "openpyxl", "pyarrow", "tqdm")
_FAILED, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Only a command that has run to its end gives status 1, which tells a pipeline that a gate failed."""
    options = None
    try:
        streams.set_encodings()
        options = _parser().parse_args(_with_labels_attached(sys.argv[1:] if argv is None else argv))
        if argv is None and hasattr(options, "true"):
            _import_readers()
        with this_run:
            status: int = _COMMANDS[options.command][0].run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BaseException as error:  # A panic of polars is no Exception, and a fuzzed function may exit.
        if isinstance(error, SystemExit) and options is None:
            raise
        if streams.is_broken_pipe(error):
            return _BROKEN_PIPE
        with suppress(Exception):
            _explain(error)
        return _FAILED
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                streams.flush_or_discard(stream)
    return status


def _import_readers() -> None:
    """Imports make no garbage, and searching them for it takes a twentieth of a run on millions of rows."""
    gc.disable()
    try:
        importlib.import_module(".commands.opening", __package__)
    finally:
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
    for name, (command, summary) in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviation that works today would break when a later flag starts alike.
        own = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        command.add_flags(own)
    return parser
