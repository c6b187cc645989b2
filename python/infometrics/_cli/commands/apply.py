"""`infometrics apply`."""

import math
import os
import sys
from argparse import ArgumentParser, Namespace

from ..errors import InputError
from ..output.document import Note, facts
from ..outputs import is_stdout, named
from ..wording import percent
from . import flags


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Without --force, --out replaces only an empty file, or a log with the same columns and no other "
        "sheet or key. Several inputs need the same columns, except for JSON, and for Parquet the same "
        "types. Text is written as UTF-8. JSON to JSON keeps nesting, digits and 'classes', and Parquet to "
        "Parquet keeps its types. Elsewhere, times with a zone become UTC. A sheet's mixed column becomes "
        "text, and so does a value that a workbook would round. A matrix with named classes becomes an "
        "object in each row."
    )
    parser.add_argument("rule", metavar="RULE.json", help="a rule from tune or DecisionRule.to_json()")
    flags.add_files(parser)
    flags.add_input(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "--out", metavar="FILE", required=True, help="the log to write; its name tells the format"
    )
    output.add_argument(
        "--column", metavar="NAME", default="decision", help="the new column (default: decision)"
    )
    flags.add_force(output)


def run(options: Namespace) -> int:
    from ..log.applying import write_decided
    from ..output import summary, terminal
    from ..output.cautions import mostly_invalid
    from .opening import open_log

    if not options.column.strip():
        raise InputError("--column needs a name")
    if options.out == "-":
        advice = "" if os.name == "nt" else ". For standard output, pass /dev/stdout"
        raise InputError(f"--out needs the name of a file{advice}")
    log = open_log(options, named((options.out, None)), is_scored=False)
    counts = write_decided(log, options.out, options.column, force=options.force)
    rows = [("decided", f"{counts.sum():,}", "rows"), *summary.left_out(0, log.counts.invalid)]
    rows.append(("reject rate", percent(counts[-1] / counts.sum() if counts.any() else math.nan), ""))
    notes = [*log.notes, *mostly_invalid(log.counts.invalid, int(counts.sum()))]
    if counts.max() == counts.sum() >= 100:
        notes.append("Warning: every row got the same decision. Are the scores on the rule's scale?")
    parts = [summary.columns_read(log.title, log.choices), facts(f"Written to {options.out}", rows)]
    # The log itself may be going to standard output.
    print(terminal.render([*parts, *map(Note, notes)]), file=sys.stderr if is_stdout(options.out) else None)
    return 0
