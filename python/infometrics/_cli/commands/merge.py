"""`infometrics merge`."""

import math
import os
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import Evaluator
from ..._totals.report import figures_of
from ..errors import InputError, as_input_error
from ..files import STATE_MAGIC, Source, find_sources, title
from ..outputs import STATE, check_outputs, named, sole_writer
from ..temporary import this_run
from . import flags

# A state deflates to about an eighth. A gzip file is read up to the larger of these.
_MOST_INFLATION, _MOST_BYTES = 32, 64 << 20


class _KeepsPlace(Action):
    def __call__(self, parser: ArgumentParser, options: Namespace, value: Any, flag: Any = None) -> None:
        setattr(options, self.dest, value)
        options.is_output_first = not options.files


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "No input may name the file of --into, and only one command at a time may add to it. A gzipped "
        "state may inflate to 64 MiB or 32 times its size, whichever is more; unpack a larger one first."
    )
    parser.add_argument(
        "files", metavar="STATE", nargs="+", help="files from --save or Evaluator.to_bytes(), or globs"
    )
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--save", metavar="STATE", action=_KeepsPlace, help="write the merged totals")
    kept.add_argument(
        "--into", metavar="STATE", action=_KeepsPlace, help="add them to this running total, or start it"
    )
    flags.add_force(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    flags.add_gates(parser)
    parser.set_defaults(base=math.e, html=None, is_output_first=False)


def run(options: Namespace) -> int:
    # A glob that matches a running total would match the states that are in it already, too.
    sources = find_sources(options.files, [options.save] if options.save else [])
    options.save = options.save or options.into
    check_outputs(named((options.save, STATE)), sources, force=options.force or bool(options.into))
    if options.is_output_first and not options.force:
        _refuse_first_of_glob(options.save, options.files)
    if options.into:
        this_run.enter_context(sole_writer(options.into))
        if os.path.isfile(options.into) and os.path.getsize(options.into):
            sources.insert(0, Source(options.into, Path(options.into)))
    status = _publish(title(sources), _sum(sources), options)
    if status and options.into:
        print(
            f"infometrics: {options.into!r} has the new rows all the same: do not add them again",
            file=sys.stderr,
        )
    return status


def _refuse_first_of_glob(output: str, inputs: Sequence[str]) -> None:
    """A shell makes `--save day*.state` an output and some inputs, all of one kind and in order."""
    paths = [Path(name) for name in (output, *inputs)]
    are_alike = all(path.is_file() and path.suffix == paths[0].suffix for path in paths)
    if are_alike and output.casefold() < min(name.casefold() for name in inputs):
        raise InputError(
            f"will not replace {output}, which may be the first match of a glob. "
            "Name the states first, and the output after them"
        )


def _sum(sources: Sequence[Source]) -> Evaluator:
    total = _load(sources[0])
    for source in sources[1:]:
        try:
            total.merge(_load(source))
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"{source.name} does not merge with {sources[0].name}: {error}. "
                "Give every report the same --labels, --reject, --logits, --clip and --skip-invalid"
            ) from None
    return total


def _publish(heading: str, total: Evaluator, options: Namespace) -> int:
    from ..log.totals import Findings
    from ..output.gates import Gates
    from ..output.publish import publish

    report = total.report()
    has_scores = not math.isnan(report.cross_entropy)
    why = None if has_scores else "These totals hold no scores, so there is no cross-entropy."
    notes = []
    figures = figures_of(report)
    if has_scores and report.confusion.labels and math.isnan(report.baseline_cross_entropy):
        notes.append(
            "Warning: only some of these rows came with scores, and the cross-entropy is of those alone. "
            "No gate on it passes."
        )
    gates = Gates(options, lambda _: list(figures), report.confusion.labels)
    return publish(heading, Findings(total, report, figures, why, notes), options, gates)


def _load(source: Source) -> Evaluator:
    size = source.path.stat().st_size
    most = max(_MOST_INFLATION * size, _MOST_BYTES) if source.is_gzip else size
    with source.open() as stream, as_input_error(f"{source.name}: "):
        data = stream.read(len(STATE_MAGIC))
        if data == STATE_MAGIC:
            data += stream.read(most)
        if len(data) > most:
            raise InputError(
                f"{source.name} inflates to over {most:,} bytes. If it is a state, unpack it first"
            )
        return Evaluator.from_bytes(data)
