"""`infometrics report`."""

import math
from argparse import ArgumentParser, Namespace

from ..errors import InputError
from ..outputs import STATE, named
from . import flags


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Past 20 classes, or in a narrow terminal, the text shows the ten worst confusions in place of the "
        "matrix; --json has every class. The page of --html runs no script, and draws its reject curve from "
        "a random sample of at most 100,000 rows. --base applies to the text, the JSON and the gates. The "
        "shares of all decisions ignore weights if only the labelled rows have them."
    )
    flags.add_files(parser)
    flags.add_input(parser)
    flags.add_join(parser)
    parser.add_argument(
        "--rule", metavar="RULE.json", help="score this rule's decisions, not the logged ones"
    )
    flags.add_segments(parser)
    flags.add_clip(parser)
    output = flags.add_output(parser)
    output.add_argument(
        "--base", metavar="B", type=_base, default=math.e, help="of the logarithm: 2 for bits (default: e)"
    )
    output.add_argument("--save", metavar="STATE", help="write the totals, for merge or Evaluator.from_bytes")
    gates = flags.add_gates(parser, has_segments=True)
    gates.add_argument("--min-ni", **flags.as_test("ni>="), help="the lowest NI that passes")
    gates.add_argument(
        "--max-cross-entropy", **flags.as_test("cross_entropy<="), help="the highest that passes, in --base"
    )


def _base(text: str) -> float:
    return math.e if text == "e" else flags.number("above 1, or e", lambda x: x > 1)(text)


def run(options: Namespace) -> int:
    from ..log.totals import LogTotals
    from ..output.gates import Gates
    from ..output.publish import publish
    from .opening import open_log

    log = open_log(options, named((options.save, STATE)))
    if log.why_no_cross_entropy and options.max_cross_entropy:
        raise InputError(f"--max-cross-entropy cannot be checked. {log.why_no_cross_entropy}")
    totals = LogTotals(log, options.clip, options.base, has_plots=bool(options.html))
    gates = Gates(options, totals.figure_names, totals.names.labels)
    found = totals.add_up()
    if not options.html:
        return publish(log.title, found, options, gates)
    from ..output import plots

    return publish(log.title, found, options, gates, plots.of_log(log, found, totals.sample))
