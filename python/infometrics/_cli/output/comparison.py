"""What `compare` does with its findings: print them, write them and hold them to the gates."""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import ComparisonReport, Estimate
from ..._figures.named import as_json
from ..._totals.comparison.report import estimates_as_json
from ..._totals.report import figures_of
from ..errors import counted
from ..log.findings import Segment
from ..log.log import Log
from ..log.paired_totals import MODELS, PairedFindings
from ..outputs import write_atomically
from ..wording import Shown, figure, figures_like, percent, short_percent
from . import cautions, page, terminal
from .document import Facts, Grid, Note, Part
from .gates import Gates, as_notes, verdict
from .page import Plot
from .segment_tables import TITLES, Column, column, if_defined, interval_column, segment_grid, signed
from .summary import columns_read, left_out, span

# A change's sign where the candidate is better. Rejecting less need not be.
_BETTER = {"cross_entropy": -1, "ni": 1, "error_rate": -1, "reject_rate": 0}


def publish(logs: Sequence[Log], found: PairedFindings, options: Namespace, gates: Gates) -> int:
    """Returns the exit status."""
    failures = gates.failures(found.figures, found.segments)
    gates_ni = any(gate.is_floor_on_ni for gate in [*gates.overall, *gates.each])
    notes = list(dict.fromkeys(_notes(logs, found, gates_ni=gates_ni)))
    changes = _changes(found)
    others: list[Part] = [_between(found, options.on), *map(Note, notes)]
    columns = [
        columns_read(f"{model.title()}: {log.title}", log.choices)
        for model, log in zip(MODELS, logs, strict=True)
    ]
    if options.html:
        above = [*map(_by_figure, changes), *others, *as_notes(failures)]
        title, below = f"{logs[1].title} against {logs[0].title}", [*_segments(found.segments), *columns]
        write_atomically(options.html, page.render(title, above, _drawn(found.report), below))
    if options.json:
        segments = {"segments": list(map(_segment_as_json, found.segments))} if found.segments else {}
        print(json.dumps(found.report.to_dict() | segments, allow_nan=False))
        return verdict(notes, failures)
    print(terminal.render([*columns, *changes, *others, *_segments(found.segments, terminal.fits)]))
    return verdict([], failures)


def _notes(logs: Sequence[Log], found: PairedFindings, *, gates_ni: bool) -> Iterator[str]:
    report = found.report
    yield from found.notes
    yield from cautions.mostly_invalid(report.baseline.n_invalid, report.n)
    for log, model, atypical in zip(logs, (report.baseline, report.candidate), found.atypical, strict=True):
        own = [*filter(None, [log.why_no_cross_entropy]), *log.notes]
        own += cautions.worse_than_chance(model.confusion, only_if_clear=not gates_ni)
        if model.n_infinite:
            own.append(
                f"{counted(model.n_infinite, 'row')} gave the true class probability 0, so the change in "
                "cross-entropy has no interval. --clip EPS sets a floor."
            )
        for note in [*own, *cautions.worse_than_base_rate(model), *atypical]:
            yield note if log.title in note else f"{note} ({log.title})"
    if not report.baseline.n:
        yield "No row has a true class, so only how far the two models differ is known."


def _changes(found: PairedFindings) -> list[Grid]:
    report, figures, table = found.report, found.figures, []
    for name, title in TITLES.items():
        own, change = [figures[f"{model}.{name}"] for model in MODELS], getattr(report, name)
        if not all(map(math.isnan, own)):
            shown = short_percent if name.endswith("_rate") else figures_like([*own, *change.interval()])
            ends, word = span(change.interval(), signed(shown)) or "none", _verdict(change, name)
            table.append([title, *map(shown, own), signed(shown)(change.value), ends, word])
    if report.n > report.baseline.n:
        shares = [short_percent(figures[f"{model}.decided_reject_rate"]) for model in MODELS]
        change = signed(short_percent)(figures["decided_reject_rate"])
        table.append(["rejected, of all rows", *shares, change, "", ""])
    return [Grid("Figures", ["", *MODELS, "change", "95% interval", "verdict"], table)] if table else []


def _by_figure(changes: Grid) -> Grid:
    """A page has room for a column of each figure, in which all the numbers have one unit."""
    header, *rows = zip(changes.header, *changes.rows, strict=True)
    return Grid(changes.title, header, rows)


def _between(found: PairedFindings, on: Sequence[str]) -> Facts:
    report = found.report
    agreement, kl = report.agreement, report.kl
    rows = [("agreement", percent(agreement.value), _remark("equal decisions", agreement, percent))]
    if not math.isnan(kl.value):
        rows.append(("KL", figure(kl.value), _remark("nats from baseline to candidate", kl, figure)))
    rows.append(("n", f"{report.n:,}", f"rows, paired by {', '.join(on) or 'their order'}"))
    return Facts("Between the two", rows + left_out(report.n - report.baseline.n, report.baseline.n_invalid))


def _segments(segments: Sequence[Segment], fits: Callable[[Grid], bool] = lambda _: True) -> list[Part]:
    if not segments:
        return []
    columns = [column(segments, "n", "n")]
    for name, turns in {"cross_entropy": (0, 3, 0), "error_rate": (0, 3, 4), "ni": (2, 1, 2)}.items():
        verdicts = [_verdict(getattr(segment.report, name), name) for segment in segments]
        columns.append(column(segments, TITLES[name], name, turns[0], "+"))
        columns += [interval_column(segments, name, turns[1], "+"), Column("verdict", verdicts, turns[2])]
    columns.append(column(segments, "reject rate", "reject_rate", 2, "+"))
    columns.append(column(segments, "agreement", "agreement"))
    columns = list(map(if_defined, columns))
    return [segment_grid("The candidate less the baseline, by segment", segments, columns, fits)]


def _segment_as_json(segment: Segment) -> dict[str, Any]:
    models = {model: as_json(figures_of(getattr(segment.report, model))) for model in MODELS}
    return segment.keys_as_json | estimates_as_json(segment.report) | models


def _drawn(report: ComparisonReport) -> list[Plot]:
    from . import plots

    changes = {title: getattr(report, name) for name, title in TITLES.items()}
    changes = {title: change for title, change in changes.items() if math.isfinite(change.value)}
    if not changes:
        return []
    models = {"baseline": report.baseline, "candidate": report.candidate}
    return [
        plots.changes(changes),
        *(plots.confusion(model.confusion, name) for name, model in models.items()),
    ]


def _verdict(change: Estimate, name: str) -> str:
    (low, high), better = change.interval(), _BETTER[name]
    if math.isnan(low):
        return ""
    if low <= 0 <= high:
        return "no clear difference"
    if not better:
        return "higher" if low > 0 else "lower"
    return "better" if low * better > 0 else "worse"


def _remark(what: str, estimate: Estimate, shown: Shown) -> str:
    ends = span(estimate.interval(), shown)
    return f"{what}; 95% interval {ends}" if ends else what
