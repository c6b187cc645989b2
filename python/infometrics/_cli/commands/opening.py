"""What the commands that read a log do first."""

import importlib
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from ..files import find_sources
from ..log.decider import Decider
from ..log.log import Log
from ..options import LogOptions
from ..outputs import PAGE, Output, check_outputs, earlier, named
from ..tables import LogFile, npy, open_log_file, open_log_files


class Files(NamedTuple):
    logs: list[list[LogFile]]
    joined: list[LogFile]
    decider: Decider | None


def open_files(arguments: Namespace, logs: Sequence[Sequence[str]], others: Sequence[Output]) -> Files:
    """What would keep the page or the `others` from being written fails now, not after a long run."""
    if not arguments.every and (arguments.time or arguments.time_format):
        raise InputError("--time and --time-format serve --every: pass a period too, such as --every 1h")
    if arguments.html:
        importlib.import_module("matplotlib")
    outputs = [*named((arguments.html, PAGE)), *others]
    *found, joined, rule = (
        find_sources(names, earlier(outputs)) if names else []
        for names in (*logs, arguments.join, [arguments.rule] if arguments.rule else [])
    )
    if len(rule) > 1:
        raise InputError(f"{arguments.rule} matches {len(rule)} files, and only one can be the rule")
    inputs = [source for sources in (*found, joined, rule) for source in sources]
    check_outputs(outputs, inputs, force=arguments.force)
    decider = Decider(rule[0]) if rule else None
    if not arguments.on and all(len(each) == 1 and npy.is_npy(each[0]) for each in (joined, *found)):
        # Arrays have no ids, and need none.
        return Files([[npy.open_pair(joined[0], answers)] for (answers,) in found], [], decider)
    options = LogOptions.of(arguments)
    truths = [open_log_file(source, options.encoding, options.named_columns) for source in joined]
    wanted = (replace(options, true=None) if joined else options).named_columns
    return Files([open_log_files(sources, options.encoding, wanted) for sources in found], truths, decider)


def open_log(arguments: Namespace, outputs: Sequence[Output], *, is_scored: bool = True) -> Log:
    if arguments.on and not arguments.join:
        raise InputError("--on serves --join: name the files that hold the truth too")
    (files,), joined, decider = open_files(arguments, [arguments.files], outputs)
    return Log(files, joined, replace(LogOptions.of(arguments), is_scored=is_scored), decider)
