"""What `compare` does with its findings: print them, write them and hold them to the gates."""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import ComparisonReport, Estimate
from ..._figures.named import Figures, as_json
from ..._totals.comparison.report import estimates_as_json
from ..._totals.report import figures_of
from ..errors import counted
from ..log.pairing import Pairing
from ..log.segments import Segment
from ..outputs import write_atomically
from ..wording import Shown, figure, figures_like, percent, short_percent
from . import cautions, page, terminal
from .document import Grid, Note, Part, facts
from .gates import Gates, as_notes, verdict
from .segment_tables import TITLES, Column, column, if_defined, interval_column, segment_grid, signed
from .summary import columns_read, left_out, span

MODELS = ("baseline", "candidate")
# A change's sign where the candidate is better. Rejecting less need not be.
_BETTER = {"cross_entropy": -1, "ni": 1, "error_rate": -1, "reject_rate": 0}


def publish(
    pairing: Pairing, figures: Figures, report: ComparisonReport, options: Namespace, gates: Gates
) -> int:
    """Returns the exit status."""
    logs, segments = pairing.logs, list(pairing.keys.segments(pairing.tally.figures))
    failures = gates.failures(figures, segments)
    gates_ni = any(gate.is_floor_on_ni for gate in [*gates.overall, *gates.each])
    notes = list(dict.fromkeys(_notes(pairing, report, gates_ni=gates_ni)))
    changes = _changes(figures, report)
    others: list[Part] = [_between(report, options.on), *map(Note, notes)]
    columns = [columns_read(f"{MODELS[at].title()}: {log.title}", log.choices) for at, log in enumerate(logs)]
    if options.html:
        from . import plots

        above = [*map(_by_figure, changes), *others, *as_notes(failures)]
        title, below = f"{logs[1].title} against {logs[0].title}", [*_segments(segments), *columns]
        write_atomically(options.html, page.render(title, above, plots.of_comparison(report), below))
    if options.json:
        listed = {"segments": list(map(_segment_as_json, segments))} if segments else {}
        print(json.dumps(report.to_dict() | listed, allow_nan=False))
        return verdict(notes, failures)
    print(terminal.render([*columns, *changes, *others, *_segments(segments, terminal.fits)]))
    return verdict([], failures)


def _notes(pairing: Pairing, report: ComparisonReport, *, gates_ni: bool) -> Iterator[str]:
    yield from pairing.matching.notes
    yield from cautions.mostly_invalid(report.baseline.n_invalid, report.n)
    models = report.baseline, report.candidate
    for log, model, typicality in zip(pairing.logs, models, pairing.tally.typicalities, strict=True):
        own = [*filter(None, [log.why_no_cross_entropy]), *log.notes]
        own += cautions.worse_than_chance(model.confusion, only_if_clear=not gates_ni)
        if model.n_infinite:
            own.append(
                f"{counted(model.n_infinite, 'row')} gave the true class probability 0, so the change in "
                "cross-entropy has no interval. --clip EPS sets a floor."
            )
        for note in [*own, *cautions.worse_than_base_rate(model), *typicality.warnings()]:
            yield note if log.title in note else f"{note} ({log.title})"
    if not report.baseline.n:
        yield "No row has a true class, so only how far the two models differ is known."


def _changes(figures: Figures, report: ComparisonReport) -> list[Grid]:
    table = []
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


def _between(report: ComparisonReport, on: Sequence[str]) -> Grid:
    agreement, kl = report.agreement, report.kl
    rows = [("agreement", percent(agreement.value), _remark("equal decisions", agreement, percent))]
    if not math.isnan(kl.value):
        rows.append(("KL", figure(kl.value), _remark("nats from baseline to candidate", kl, figure)))
    rows.append(("n", f"{report.n:,}", f"rows, paired by {', '.join(on) or 'their order'}"))
    return facts("Between the two", rows + left_out(report.n - report.baseline.n, report.baseline.n_invalid))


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
