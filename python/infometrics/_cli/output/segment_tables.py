"""The segments as a table, and the worst of them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._figures.ranking import worst_of
from ..labels import Label
from ..log.segments import Segment
from ..log.totals import Findings
from ..wording import Shown, amounts_like, figures_like, percent, short_percent
from .document import Grid, Part, facts
from .summary import span

_MOST_COUNTS = 4
TITLES = {
    "cross_entropy": "cross-entropy",
    "ni": "NI",
    "error_rate": "error rate",
    "reject_rate": "reject rate",
}


class Column(NamedTuple):
    heading: str
    cells: list[str]
    # Its turn to go where the table is too wide, or 0 for never.
    turn: int = 0


def column(segments: Sequence[Segment], heading: str, name: str, turn: int = 0, sign: str = "") -> Column:
    """In one number format."""
    values = [segment.figures[name] for segment in segments]
    return Column(heading, list(map(_shown(name, values, sign), values)), turn)


def if_defined(column: Column) -> Column:
    """A column without cells is left out."""
    return column._replace(cells=[]) if set(column.cells) == {"undefined"} else column


def interval_column(segments: Sequence[Segment], name: str, turn: int = 0, sign: str = "") -> Column:
    shown = f"{{:{sign}.1%}}" if name.endswith("_rate") else f"{{:{sign}.{3 if sign else 2}f}}"
    return Column("95% interval", [span(s.figures[f"{name}_interval"], shown.format) for s in segments], turn)


def _shown(name: str, values: Sequence[float], sign: str) -> Shown:
    if name in ("n", "n_decisions"):
        return "{:,}".format
    shown = short_percent if name.endswith(("_rate", "_share", "agreement")) else figures_like(values)
    return signed(shown) if sign else shown


def signed(shown: Shown) -> Shown:
    return lambda value: ("+" if value > 0 else "-" if value < 0 else "") + shown(abs(value))


def segment_grid(
    title: str, segments: Sequence[Segment], columns: Sequence[Column], fits: Callable[[Grid], bool]
) -> Grid:
    keys = [*(["period (UTC)"] if segments[0].period else []), *segments[0].by]
    for dropped in range(max(each.turn for each in columns) + 1):
        shown = [each for each in columns if any(each.cells) and not 0 < each.turn <= dropped]
        rows = [[*s.names, *(each.cells[at] for each in shown)] for at, s in enumerate(segments)]
        grid = Grid(title, [*keys, *(each.heading for each in shown)], rows, text_columns=len(keys))
        if fits(grid):
            break
    return grid


def segment_parts(found: Findings, fits: Callable[[Grid], bool] = lambda _: True) -> list[Part]:
    if not found.segments:
        return []
    columns = _labelled_columns(found) if found.report.n else _unlabelled_columns(found.segments)
    return [segment_grid("Segments", found.segments, columns, fits), *_worst(found)]


def _labelled_columns(found: Findings) -> list[Column]:
    segments = found.segments

    def with_interval(name: str, turn: int = 0) -> list[Column]:
        return [column(segments, TITLES[name], name), interval_column(segments, name, turn)]

    chances = [segment.figures["chance_ni"] for segment in segments]
    is_partial = found.figures["n_decisions"] > found.report.n
    return [
        column(segments, "n", "n"),
        *map(if_defined, with_interval("cross_entropy", 1)),
        *with_interval("ni"),
        Column("by chance", ["" if math.isnan(chance) else f"{chance:.4f}" for chance in chances], 1),
        *with_interval("error_rate", 2),
        column(segments, "reject rate", "reject_rate"),
        *([column(segments, "labelled", "labelled_share")] if is_partial else []),
        _class_counts(segments, found.report.confusion.labels),
    ]


def _unlabelled_columns(segments: Sequence[Segment]) -> list[Column]:
    return [
        column(segments, "decisions", "n_decisions"),
        column(segments, "reject rate", "decided_reject_rate"),
        if_defined(column(segments, "expected errors", "expected_error_rate")),
        if_defined(column(segments, "mean entropy", "mean_entropy")),
    ]


def _class_counts(segments: Sequence[Segment], labels: Sequence[Label]) -> Column:
    supports = [segment.figures["support"] for segment in segments]
    shown = amounts_like([count for own in supports for count in own.values()])
    if len(labels) <= _MOST_COUNTS:
        cells = [" / ".join(shown(own.get(label, 0)) for label in labels) for own in supports]
        return Column(" / ".join(map(str, labels)), cells)
    in_use = [list(filter(None, own.values())) for own in supports]
    cells = [f"{len(counts):,} ({shown(min(counts))} to {shown(max(counts))})" for counts in in_use]
    return Column("classes (rows)", cells)


def worst_segments(found: Findings) -> dict[str, Segment]:
    places = worst_of([segment.figures for segment in found.segments])
    return {name: found.segments[place] for name, place in places.items()}


def _worst(found: Findings) -> list[Part]:
    rows: list[tuple[str, str, str]] = []
    for name, segment in worst_segments(found).items():
        shown = percent if name.endswith("_rate") else "{:.4f}".format
        low, high = segment.figures[f"{name}_interval"]
        if rows and low <= found.figures[name] <= high:
            continue  # Some segment is always the worst, if only by chance.
        value = shown(segment.figures[name])
        if ends := span((low, high), shown):
            value += f" ({ends})"
        rows.append((TITLES[name], segment.title, f"{value}, against {shown(found.figures[name])} overall"))
    return [facts("Worst segments", rows)] if rows else []
