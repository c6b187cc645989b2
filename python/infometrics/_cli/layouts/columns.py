"""Which columns hold what, and finding a column by its name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .. import names
from ..readers import LogFile
from .forms import ScoreForm


@dataclass(frozen=True)
class Layout:
    true: str
    scores: ScoreForm | None
    pred: str | None
    confidence: str | None
    weight: str | None
    time: str | None
    by: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        scores = self.scores.columns if self.scores else ()
        every = [self.true, *scores, self.pred, self.confidence, self.weight, self.time, *self.by]
        return list(dict.fromkeys(name for name in every if name is not None))

    @property
    def number_columns(self) -> set[str]:
        """Those of which nothing but the value matters. A weight's spelling does, and so does a segment's."""
        scores = self.scores.columns if self.scores and self.scores.has_number_cells else ()
        return {*scores, *filter(None, [self.confidence])} - set(self.by)


def find_column(file: LogFile, name: str) -> str | None:
    """The column of that name, or the only one that differs from it by case or word marks alone."""
    if name in file.columns:
        return name
    alike = [column for column in file.columns if names.fold(column) == names.fold(name)]
    return alike[0] if len(alike) == 1 else None


def match_glob(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """The columns that match, each with the part that `*` stands for."""
    before, _, after = pattern.partition("*")
    columns = list(columns)
    exact = f"{re.escape(before)}(.+){re.escape(after)}"
    loose = "(?i)" + re.sub(r"\\[ .-]|_", "[ _.-]", f"{re.escape(before)}\0{re.escape(after)}").replace(
        "\0", "(.+)"
    )
    for expression in (exact, loose):
        matches = (re.fullmatch(expression, column, re.DOTALL) for column in columns)
        if found := {match[0]: match[1] for match in matches if match}:
            return found
    return {}
