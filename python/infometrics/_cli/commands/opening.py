"""What the commands that read a log do first."""

import importlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..files import check_outputs, find_sources, is_earlier_output
from ..log.log import Log
from ..options import LogOptions


@contextmanager
def open_log(arguments: Namespace, output: str | None) -> Iterator[Log]:
    """What would keep the page or the other `output` from being written fails now, not after a long run."""
    if arguments.html:
        importlib.import_module("matplotlib")
    with ExitStack() as cleanup:
        outputs = [name for name in (arguments.html, output) if name]
        sources = find_sources(arguments.files, filter(is_earlier_output, outputs), cleanup)
        check_outputs(outputs, sources)
        yield Log(sources, LogOptions.of(arguments), cleanup)
