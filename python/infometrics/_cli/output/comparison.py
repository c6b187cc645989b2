"""A comparison of two models, as the parts of a document and as plots."""

import math
from collections.abc import Callable, Sequence

from ... import ComparisonReport, Estimate, Report
from ..totals.figures import Figures
from ..wording import figure, percent
from .document import Facts, Grid, Part
from .page import Plot
from .summary import left_out, span

# Each change's title, and its sign where the candidate is better. Rejecting less need not be.
_CHANGES = {
    "cross_entropy": ("cross-entropy", -1),
    "ni": ("NI", 1),
    "error_rate": ("error rate", -1),
    "reject_rate": ("reject rate", 0),
}


def parts(report: ComparisonReport, figures: Figures, on: Sequence[str]) -> list[Part]:
    table = []
    for name, (title, better) in _CHANGES.items():
        own, change = (
            [_own(model, name) for model in (report.baseline, report.candidate)],
            getattr(report, name),
        )
        if not all(map(math.isnan, own)):
            shown = percent if name.endswith("_rate") else _fixed
            signed = _signed(shown)
            ends = span(change.interval(), signed) or "none"
            table.append([title, *map(shown, own), signed(change.value), ends, _verdict(change, better)])
    if report.n > report.baseline.n:
        shares = [figures[f"{model}.decided_reject_rate"] for model in ("baseline", "candidate")]
        change = _signed(percent)(figures["decided_reject_rate"])
        table.append(["rejected, of all rows", *map(percent, shares), change, "", ""])
    rows = [
        ("agreement", percent(report.agreement.value), _remark("equal decisions", report.agreement, percent))
    ]
    if not math.isnan(report.kl.value):
        rows.append(
            ("KL", figure(report.kl.value), _remark("nats from baseline to candidate", report.kl, figure))
        )
    rows += [
        ("n", f"{report.n:,}", f"rows, paired by {', '.join(on) or 'their order'}"),
        *left_out(report.n - report.baseline.n, figures["n_invalid"]),
    ]
    header = ["", "baseline", "candidate", "change", "95% interval", "verdict"]
    return [*[Grid("Figures", header, table)] * bool(table), Facts("Between the two", rows)]


def drawn(report: ComparisonReport) -> list[Plot]:
    from . import plots

    changes = {title: getattr(report, name) for name, (title, _) in _CHANGES.items()}
    changes = {title: change for title, change in changes.items() if math.isfinite(change.value)}
    if not changes:
        return []
    models = {"baseline": report.baseline, "candidate": report.candidate}
    return [
        plots.changes(changes),
        *(plots.confusion(model.confusion, name) for name, model in models.items()),
    ]


def _own(model: Report, name: str) -> float:
    value: float = getattr(model if name == "cross_entropy" else model.confusion, name)
    return value


def _fixed(value: float) -> str:
    """One notation for both ends of an interval, as far as six decimals show them."""
    return f"{value:.6f}" if 1e-5 <= abs(value) < 1e-3 else figure(value)


def _signed(shown: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: ("+" if value > 0 else "-" if value < 0 else "") + shown(abs(value))


def _verdict(change: Estimate, better: int) -> str:
    low, high = change.interval()
    if math.isnan(low):
        return ""
    if low <= 0 <= high:
        return "no clear difference"
    if not better:
        return "higher" if low > 0 else "lower"
    return "better" if low * better > 0 else "worse"


def _remark(what: str, estimate: Estimate, shown: Callable[[float], str]) -> str:
    ends = span(estimate.interval(), shown)
    return what + f"; 95% interval {ends}" * bool(ends)
