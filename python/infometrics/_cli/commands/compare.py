"""`infometrics compare`."""

from argparse import ArgumentParser, Namespace

from ..options import LogOptions
from . import flags


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A flag that names a column applies to each log that has it. --logits and --percent apply only to "
        "a log that holds such scores. One log is enough to hold the truth, the weights and the groups; "
        "where both do, they must agree. If only one log has scores, only the decisions are compared. "
        "--skip-invalid leaves out of both logs a row that is bad in either. Periods are the baseline's if "
        "it has times, and a segment that only one log has fails its tests. --json prints "
        "ComparisonReport.to_dict() with any segments, and the notes go to standard error."
    )
    parser.add_argument(
        "baseline", metavar="BASELINE", help="the log of the model to compare with, or a glob"
    )
    parser.add_argument("candidate", metavar="CANDIDATE", help="the other model's log of the same rows")
    flags.add_input(parser)
    flags.add_join(parser, "the ids that pair the rows (default: their order)")
    parser.add_argument("--group", metavar="COL", help="rows with the same value may depend on each other")
    flags.add_segments(parser)
    flags.add_clip(parser)
    flags.add_output(parser)
    example = "a test of a change, such as 'error_rate.high<=0.01', or of 'candidate.ni>=0.5'"
    flags.add_gates(parser, example, has_segments=True)


def run(options: Namespace) -> int:
    from ..log.pairing import Pairing
    from ..log.two_logs import open_both
    from ..output.comparison import publish
    from ..output.gates import Gates
    from .opening import open_files

    files, joined, _ = open_files(options, [[options.baseline], [options.candidate]], [])
    logs = open_both(files, joined, LogOptions.of(options))
    pairing = Pairing(logs, options.by, options.clip)
    gates = Gates(options, pairing.figure_names, pairing.names.labels)
    figures, report = pairing.add_up()
    return publish(pairing, figures, report, options, gates)
