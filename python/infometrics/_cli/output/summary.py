"""Totals, as the parts of a document and as JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ... import ConfusionMatrix, Evaluator, Report
from ..errors import counted
from ..labels import Label
from .document import Facts, Grid, Note, Part, amount, figure, percent

_UNITS = {math.e: "nats", 2: "bits", 10: "hartleys"}


@dataclass(frozen=True)
class Segment:
    period: str | None
    by: Mapping[str, Label | None]
    report: Report

    @property
    def names(self) -> list[str]:
        period = [self.period.removesuffix("Z").replace("T", " ")] if self.period else []
        return period + ["(missing)" if value is None else str(value) for value in self.by.values()]


@dataclass(frozen=True)
class Totals:
    """What `report` and `merge` found."""

    evaluator: Evaluator
    report: Report
    why_no_cross_entropy: str | None
    n_unlabelled: int = 0
    notes: Sequence[str] = ()
    choices: Mapping[str, str] = field(default_factory=dict)
    segments: Sequence[Segment] = ()


def in_base(nats: float, base: float) -> float:
    return nats / math.log(base)


def columns_read(heading: str, choices: Mapping[str, str]) -> Facts:
    return Facts(heading, [(part, choice, "") for part, choice in choices.items()])


def left_out(n_unlabelled: int, n_invalid: int) -> list[tuple[str, str, str]]:
    counts = [
        ("not known yet", n_unlabelled, "no true class; not scored"),
        ("invalid", n_invalid, "left out"),
    ]
    return [(name, f"{count:,}", remark) for name, count, remark in counts if count]


def figures(totals: Totals, base: float) -> list[Part]:
    report, matrix = totals.report, totals.report.confusion
    unit = _UNITS.get(base, f"in base {base:g}")
    rows = []
    notes = list(totals.notes)
    if totals.why_no_cross_entropy:
        notes.insert(0, totals.why_no_cross_entropy)
    else:
        rows.append(("cross-entropy", figure(in_base(report.cross_entropy, base)), unit))
        rows.append(("perplexity", figure(report.perplexity), ""))
    if report.n_infinite:
        others = figure(in_base(report.finite_cross_entropy, base))
        notes.insert(
            0,
            f"{counted(report.n_infinite, 'row')} gave the true class probability 0: an infinite loss. "
            + (
                f"Over the other rows cross-entropy is {others} {unit}. "
                if report.n_infinite < report.n
                else ""
            )
            + "If the zeros come from rounding, the true loss is unknown. report --clip EPS sets a floor: "
            "half the last decimal, such as 0.005, gives about the least that it can be.",
        )
    is_weighted = matrix.total != report.n
    rows += [
        ("NI", figure(matrix.ni), _about_ni(matrix)),
        ("accuracy", percent(matrix.accuracy), ""),
        ("error rate", percent(matrix.error_rate), ""),
        ("reject rate", percent(matrix.reject_rate), ""),
        ("n", f"{report.n:,}", f"rows, of total weight {amount(matrix.total)}" if is_weighted else ""),
        *left_out(totals.n_unlabelled, report.n_invalid),
    ]
    return [Facts("Figures", rows), *map(Note, notes)]


def _about_ni(matrix: ConfusionMatrix) -> str:
    if math.isnan(matrix.ni):
        return "fewer than two true classes occur"
    low, high = matrix.ni_interval()
    if math.isnan(low):
        return "weighted rows have no interval or chance level"
    return f"95% interval {low:.4f} to {high:.4f}; {matrix.chance_ni:.4f} by chance"


def segment_table(totals: Totals, base: float) -> list[Part]:
    if not totals.segments:
        return []
    first = totals.segments[0]
    keys = ["period (UTC)"] * (first.period is not None) + list(first.by)
    has_loss = not totals.why_no_cross_entropy
    rows = []
    for segment in totals.segments:
        report, matrix = segment.report, segment.report.confusion
        loss = [figure(in_base(report.cross_entropy, base))] * has_loss
        chance = "" if math.isnan(matrix.chance_ni) else f"{matrix.chance_ni:.4f}"
        rates = [percent(matrix.error_rate), percent(matrix.reject_rate)]
        rows.append([*segment.names, f"{report.n:,}", *loss, figure(report.ni), chance, *rates])
    header = [*keys, "n", *["cross-entropy"] * has_loss, "NI", "by chance", "error rate", "reject rate"]
    return [Grid("Segments", header, rows, text_columns=len(keys))]


def as_json(totals: Totals, base: float) -> dict[str, Any]:
    result = totals.report.to_dict() | _figures_as_json(totals.report, base)
    result.update(
        base=base,
        n_unlabelled=totals.n_unlabelled,
        columns=dict(totals.choices),
        notes=list(totals.notes),
    )
    if totals.segments:
        result["segments"] = [
            {"period": segment.period, "by": dict(segment.by), **_figures_as_json(segment.report, base)}
            for segment in totals.segments
        ]
    return result


def _figures_as_json(report: Report, base: float) -> dict[str, Any]:
    return {
        "n": report.n,
        "n_infinite": report.n_infinite,
        "cross_entropy": finite(in_base(report.cross_entropy, base)),
        "finite_cross_entropy": finite(in_base(report.finite_cross_entropy, base)),
        "perplexity": finite(report.perplexity),
        **matrix_as_json(report.confusion),
        "chance_ni": finite(report.confusion.chance_ni),
        "ni_interval": list(map(finite, report.confusion.ni_interval())),
    }


def matrix_as_json(matrix: ConfusionMatrix) -> dict[str, float | None]:
    return {name: finite(getattr(matrix, name)) for name in ("ni", "accuracy", "error_rate", "reject_rate")}


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
