"""Parses the command line, runs one command, and turns its errors into a message and an exit status."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence

from .. import __version__
from . import arguments
from .commands import fuzz
from .errors import InputError
from .output.document import visible

# A command's module has `run(options) -> int`, and is imported only to run it.
_COMMANDS: list[tuple[str, str, Callable[[argparse.ArgumentParser], None]]] = [
    ("report", "score prediction logs: cross-entropy, NI and the confusion matrix", arguments.for_report),
    ("tune", "fit the decision rule that maximises NI", arguments.for_tune),
    ("merge", "add up saved totals and report on them", arguments.for_merge),
    ("prometheus-rules", "print Prometheus recording rules", arguments.for_prometheus_rules),
    ("fuzz", "test your own implementation of a metric", fuzz.add_arguments),
]

_BAD_INPUT, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(_with_labels_attached(sys.argv[1:] if argv is None else argv))
    try:
        command = importlib.import_module(f".commands.{options.command.replace('-', '_')}", __package__)
        status: int = command.run(options)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        return _BROKEN_PIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        if error.name not in ("polars", "matplotlib", "tqdm"):
            raise
        return _fail(f"this needs {error.name}: install the extra, infometrics[cli]")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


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


def _fail(message: str) -> int:
    print("infometrics: error:", visible(message), file=sys.stderr)
    return _BAD_INPUT
