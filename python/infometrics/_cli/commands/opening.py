"""What the commands that read a log do first."""

import importlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..files import check_outputs, find_sources
from ..log.log import Log
from ..options import LogOptions


@contextmanager
def open_log(arguments: Namespace, output: str | None) -> Iterator[Log]:
    """What would keep the page or the other `output` from being written fails now, not after a long run."""
    if arguments.html:
        importlib.import_module("matplotlib")
    with ExitStack() as cleanup:
        sources = find_sources(arguments.files, cleanup)
        check_outputs([arguments.html, output], sources)
        yield Log(sources, LogOptions.of(arguments), cleanup)
