"""The segments as a table, and the worst of them."""

import math
from collections.abc import Callable, Sequence

from ..labels import Label
from ..totals.figures import Figures
from ..totals.findings import Findings, Segment, worst_segments
from ..wording import amount, figure, percent
from .document import Facts, Grid, Part
from .summary import span

_MOST_COUNTS = 4
_TITLES = {
    "error_rate": "error rate",
    "ni": "NI",
    "cross_entropy": "cross-entropy",
    "reject_rate": "reject rate",
}

# A heading, how a segment fills the column, and its turn to go where the table is too wide (0 for never).
_Column = tuple[str, Callable[[Figures], str], int]


def segment_parts(found: Findings, fits: Callable[[Grid], bool] = lambda _: True) -> list[Part]:
    if not found.segments:
        return []
    columns = _labelled_columns(found) if found.report.n else _unlabelled_columns(found)
    first = found.segments[0]
    keys = ["period (UTC)"] * (first.period is not None) + list(first.by)
    cells = [(heading, [fill(s.figures) for s in found.segments], turn) for heading, fill, turn in columns]
    for dropped in range(max(turn for _, _, turn in cells) + 1):
        shown = [
            (heading, column) for heading, column, turn in cells if any(column) and not 0 < turn <= dropped
        ]
        rows = [[*s.names, *(column[at] for _, column in shown)] for at, s in enumerate(found.segments)]
        grid = Grid("Segments", [*keys, *(heading for heading, _ in shown)], rows, text_columns=len(keys))
        if fits(grid):
            break
    return [grid, *_worst(found.segments, found.figures)]


def _labelled_columns(found: Findings) -> list[_Column]:
    def with_interval(name: str, turn: int = 0) -> list[_Column]:
        shown, brief = (percent, "{:.1%}".format) if name.endswith("_rate") else (figure, "{:.2f}".format)
        return [
            (_TITLES[name], lambda figures: shown(figures[name]), 0),
            ("95% interval", lambda figures: span(figures[f"{name}_interval"], brief), turn),
        ]

    is_partial = found.figures["n_decisions"] > found.report.n
    return [
        ("n", lambda figures: f"{figures['n']:,}", 0),
        *([] if found.why_no_cross_entropy else with_interval("cross_entropy", 1)),
        *with_interval("ni"),
        ("by chance", lambda f: "" if math.isnan(f["chance_ni"]) else f"{f['chance_ni']:.4f}", 1),
        *with_interval("error_rate", 2),
        ("reject rate", lambda figures: percent(figures["reject_rate"]), 0),
        ("labelled", lambda figures: percent(figures["labelled_share"]) * is_partial, 0),
        _class_counts(found.report.confusion.labels),
    ]


def _unlabelled_columns(found: Findings) -> list[_Column]:
    has_expected = not math.isnan(found.figures["expected_error_rate"])
    return [
        ("decisions", lambda figures: f"{figures['n_decisions']:,}", 0),
        ("reject rate", lambda figures: percent(figures["decided_reject_rate"]), 0),
        ("expected errors", lambda figures: percent(figures["expected_error_rate"]) * has_expected, 0),
        ("mean entropy", lambda figures: figure(figures["mean_entropy"]) * has_expected, 0),
    ]


def _class_counts(labels: Sequence[Label]) -> _Column:
    def each(figures: Figures) -> str:
        return " / ".join(amount(figures["support"].get(label, 0)) for label in labels)

    def in_brief(figures: Figures) -> str:
        counts = list(filter(None, figures["support"].values()))
        return f"{len(counts):,} ({amount(min(counts))} to {amount(max(counts))})"

    heading = " / ".join(map(str, labels[:_MOST_COUNTS]))
    return (heading, each, 0) if len(labels) <= _MOST_COUNTS else ("classes (rows)", in_brief, 0)


def _worst(segments: Sequence[Segment], whole: Figures) -> list[Part]:
    rows: list[tuple[str, str, str]] = []
    for name, segment in worst_segments(segments).items():
        shown = percent if name.endswith("_rate") else "{:.4f}".format
        low, high = segment.figures[f"{name}_interval"]
        if rows and low <= whole[name] <= high:
            continue  # Some segment is always the worst, if only by chance.
        ends = span(segment.figures[f"{name}_interval"], shown)
        value = shown(segment.figures[name]) + f" ({ends})" * bool(ends)
        rows.append((_TITLES[name], segment.title, f"{value}, against {shown(whole[name])} overall"))
    return [Facts("Worst segments", rows)] if rows else []
