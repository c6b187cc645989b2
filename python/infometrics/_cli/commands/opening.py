"""What the commands that read a log do first."""

import importlib
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from ..files import Source, check_outputs, find_sources, is_earlier_output
from ..log.decider import Decider
from ..log.log import Log
from ..options import LogOptions
from ..tables import as_logs


class Files(NamedTuple):
    logs: list[list[Source]]
    joined: list[Source]
    rule: Source | None


def find_files(
    arguments: Namespace, logs: Sequence[Sequence[str]], output: str | None, cleanup: ExitStack
) -> Files:
    """What would keep the page or the other `output` from being written fails now, not after a long run."""
    if arguments.html:
        importlib.import_module("matplotlib")
    outputs = [name for name in (arguments.html, output) if name]
    earlier = list(filter(is_earlier_output, outputs))
    *found, joined, rule = (
        find_sources(names, earlier, cleanup) if names else []
        for names in (*logs, arguments.join, [arguments.rule] * bool(arguments.rule))
    )
    if len(rule) > 1:
        raise InputError(f"{arguments.rule} matches {len(rule)} files, and only one can be the rule")
    check_outputs(outputs, [source for sources in (*found, joined, rule) for source in sources])
    if joined and not arguments.on and all(len(as_logs([*sources, *joined])) == 1 for sources in found):
        found, joined = [[*sources, *joined] for sources in found], []  # Arrays have no ids, and need none.
    return Files(found, joined, rule[0] if rule else None)


@contextmanager
def open_log(arguments: Namespace, output: str | None, *, is_scored: bool = True) -> Iterator[Log]:
    if arguments.on and not arguments.join:
        raise InputError("--on serves --join: name the files that hold the truth too")
    with ExitStack() as cleanup:
        (sources,), joined, rule = find_files(arguments, [arguments.files], output, cleanup)
        yield Log(
            sources,
            joined,
            replace(LogOptions.of(arguments), is_scored=is_scored),
            cleanup,
            Decider(rule) if rule else None,
        )
