"""What the values of the unused columns say that each could be.

A name is only a hint here. The finder uses a candidate that is plain, and names every other in a note.
"""

import shlex
from dataclasses import dataclass, replace
from typing import Any

from ...errors import listed, quoted
from ..layout import Layout

# For each field of a layout, its flag and what a note calls it.
_PARTS = {
    "true": ("--true", "true class"),
    "pred": ("--pred", "decision"),
    "scores": ("--score", "score"),
    "confidence": ("--confidence", "confidence"),
}
_MOST_WORDS = 6


@dataclass(frozen=True)
class Candidate:
    part: str  # The field of the layout that it could fill.
    choice: Any  # What that field would hold.
    words: tuple[str, ...]  # What its flag would be given.
    is_plain: bool = False
    remark: str = ""
    # The column in use for the same part, where this one fits the other parts clearly better.
    beats: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.choice,) if isinstance(self.choice, str) else self.choice.columns

    @property
    def role(self) -> str:
        return _PARTS[self.part][1]

    @property
    def flag(self) -> str:
        words = shlex.join(self.words[:_MOST_WORDS]) + " ..." * (len(self.words) > _MOST_WORDS)
        return _PARTS[self.part][0] + ("=" if words.startswith("-") else " ") + words

    @property
    def title(self) -> str:
        is_one = len(self.columns) == 1
        return f"column {quoted(self.words[0])}" if is_one else f"columns {listed(self.columns, 3)}"

    def fill(self, layout: Layout) -> Layout:
        return replace(layout, **{self.part: self.choice})
