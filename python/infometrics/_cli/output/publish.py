"""What `report` and `merge` do with their totals: print them, write them and hold them to the gates."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence

from ..files import write_atomically
from . import page, summary, terminal
from .document import figure
from .matrix_tables import matrix_table
from .summary import Totals


def publish(title: str, totals: Totals, options: Namespace, more_plots: Sequence[page.Plot] = ()) -> int:
    """Returns the exit status."""
    matrix = totals.report.confusion
    if options.save:
        write_atomically(options.save, totals.evaluator.to_bytes())
    figures = summary.figures(totals, options.base)
    segments = summary.segment_table(totals, options.base)
    if options.html:
        from . import plots

        columns = [summary.columns_read("Columns", totals.choices)] if totals.choices else []
        tables = [*segments, matrix_table(matrix), *columns]
        write_atomically(
            options.html, page.render(title, figures, [plots.confusion(matrix), *more_plots], tables)
        )
    if options.json:
        print(json.dumps(summary.as_json(totals, options.base), allow_nan=False))
    else:
        columns = [summary.columns_read(title, totals.choices)]
        print(terminal.render([*columns, *figures, matrix_table(matrix, terminal.fits), *segments]))

    failures = _failed_gates(totals, options)
    sys.stdout.flush()
    for failure in failures:
        print(f"infometrics: gate failed: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _failed_gates(totals: Totals, options: Namespace) -> list[str]:
    """An undefined figure passes no gate."""
    ni, loss = totals.report.ni, summary.in_base(totals.report.cross_entropy, options.base)
    failures = []
    if options.min_ni is not None and not ni >= options.min_ni:
        failures.append(f"NI is {figure(ni)}, against --min-ni {options.min_ni}")
    if options.max_cross_entropy is not None and not loss <= options.max_cross_entropy:
        failures.append(
            f"cross-entropy is {figure(loss)}, against --max-cross-entropy {options.max_cross_entropy}"
        )
    return failures
