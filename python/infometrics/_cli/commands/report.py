"""`infometrics report`."""

from argparse import Namespace

from ..errors import InputError
from ..log.log import Log
from ..log.sampling import Reservoir
from ..output.page import Plot
from ..output.publish import publish
from ..outputs import STATE, named
from ..totals.adding import LogTotals
from ..totals.findings import Findings
from ..totals.gates import Gate
from .opening import open_log


def run(options: Namespace) -> int:
    if not options.every and (options.time or options.time_format):
        raise InputError("--time and --time-format serve --every: pass a period too, such as --every 1h")
    if options.require_each and not (options.every or options.by):
        raise InputError("--require-each tests segments: pass --by or --every too, or use --require")
    with open_log(options, named((options.save, STATE))) as log:
        if log.why_no_cross_entropy and options.max_cross_entropy is not None:
            raise InputError(f"--max-cross-entropy cannot be checked. {log.why_no_cross_entropy}")
        totals = LogTotals(log, options.clip, options.base, has_plots=bool(options.html))
        gates, segment_gates = (
            [
                Gate(flag, test, totals.blank_figures(of_segment=is_each), totals.names.labels)
                for test in tests
            ]
            for flag, tests, is_each in (
                ("--require", options.require, False),
                ("--require-each", options.require_each, True),
            )
        )
        found = totals.add_up()
    plots = _plots(log, found, totals.sample) if options.html else []
    return publish(log.title, found, options, gates, segment_gates, plots)


def _plots(log: Log, found: Findings, sample: Reservoir) -> list[Plot]:
    from ..output import plots

    drawn = []
    if rows := sample.rows:
        mark = ("the rule" if log.decider else "as logged", found.report.confusion)
        classes, has_own = len(log.classes.labels), rows.decisions is not None
        drawn += plots.reject_curves(
            rows, sample.rows_seen, classes, log.options.logits, mark if has_own else None
        )
    if found.calibration:
        drawn.append(plots.reliability(found.calibration, log.classes.labels))
    if len(found.periods) > 1:
        drawn.append(plots.over_time(found.periods, has_labels=bool(found.report.n)))
    return drawn
