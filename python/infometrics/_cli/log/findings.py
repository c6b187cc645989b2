"""What a command found in its logs or states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ... import Decomposition, Evaluator, Report
from ..._figures.named import Figures
from ..._figures.ranking import worst_of
from ..labels import Label


@dataclass(frozen=True)
class Segment:
    period: str | None
    by: Mapping[str, Label | None]
    figures: Figures
    report: Any

    @property
    def names(self) -> list[str]:
        period = [self.period.removesuffix("Z").replace("T", " ")] if self.period else []
        return period + ["(missing)" if value is None else str(value) for value in self.by.values()]

    @property
    def title(self) -> str:
        return ", ".join(self.names)

    @property
    def keys_as_json(self) -> dict[str, Any]:
        return {"period": self.period, "by": dict(self.by)}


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

    @property
    def worst_segments(self) -> dict[str, Segment]:
        places = worst_of([segment.figures for segment in self.segments])
        return {name: self.segments[place] for name, place in places.items()}
