"""What `report` and `merge` found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ... import Decomposition, Evaluator, Report
from ..labels import Label
from .figures import Figures

# For each figure that is pointed out, whether a high value is bad.
_JUDGED = {"error_rate": True, "ni": False, "cross_entropy": True, "reject_rate": True}


@dataclass(frozen=True)
class Segment:
    period: str | None
    by: Mapping[str, Label | None]
    figures: Figures
    evaluator: Evaluator

    @property
    def names(self) -> list[str]:
        period = [self.period.removesuffix("Z").replace("T", " ")] if self.period else []
        return period + ["(missing)" if value is None else str(value) for value in self.by.values()]

    @property
    def title(self) -> str:
        return ", ".join(self.names)


@dataclass(frozen=True)
class Findings:
    evaluator: Evaluator  # As it is saved.
    report: Report
    figures: Figures
    why_no_cross_entropy: str | None
    notes: Sequence[str] = ()
    choices: Mapping[str, str] = field(default_factory=dict)
    segments: Sequence[Segment] = ()
    # Segments in which no row was scored, in a log that has labels elsewhere.
    unscored: Sequence[Segment] = ()
    # The periods, each over all the `--by` values.
    periods: Sequence[Segment] = ()
    calibration: Decomposition | None = None


def worst_segments(segments: Sequence[Segment]) -> dict[str, Segment]:
    """By the kinder end of the interval, so that a few unlucky rows do not outrank a large bad segment."""
    worst = {}
    for name, is_high_bad in _JUDGED.items():
        defined = [segment for segment in segments if not math.isnan(segment.figures[name])]
        if len({segment.figures[name] for segment in defined}) > 1:
            worst[name] = max(defined, key=lambda segment: _badness(segment.figures, name, is_high_bad))
    return worst


def _badness(figures: Figures, name: str, is_high_bad: bool) -> tuple[float, float]:
    value, end = figures[name], figures[f"{name}_interval"][not is_high_bad]
    end = value if math.isnan(end) else end
    return (end, value) if is_high_bad else (-end, -value)
