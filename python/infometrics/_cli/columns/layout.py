"""Which columns hold what."""

from dataclasses import dataclass

from .forms import ScoreForm
from .forms.columns import ScoreColumns
from .forms.one import OneScore
from .truth import Truth


@dataclass(frozen=True)
class Layout:
    true: Truth | None = None
    scores: ScoreForm | None = None
    pred: str | None = None
    confidence: str | None = None
    weight: str | None = None
    time: str | None = None
    by: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    group: str | None = None

    @property
    def columns(self) -> list[str]:
        several = [part.columns for part in (self.true, self.scores) if part]
        every = [*(name for names in several for name in names), self.pred, self.confidence, self.weight]
        every += [self.time, *self.by, *self.on, self.group]
        return list(dict.fromkeys(name for name in every if name is not None))

    @property
    def scaled(self) -> set[str]:
        """Those that `--percent` is about."""
        return {*(self.scores.columns if self.scores else ()), *filter(None, [self.confidence])}

    @property
    def number_columns(self) -> set[str]:
        """Those of which nothing but the value matters. A weight's spelling does, and so does a segment's."""
        scores = self.scores.columns if isinstance(self.scores, ScoreColumns | OneScore) else ()
        return {*scores, *filter(None, [self.confidence])} - {*self.by, *self.on, self.group}
