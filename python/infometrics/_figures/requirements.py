"""A test of one figure, such as `recall[fraud]>=0.8`, which becomes a gate or an alert."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

_TEST = re.compile(
    r"(?P<name>[A-Za-z_][A-Za-z0-9_.]*)(?:\[(?P<label>.+)\](?P<end>\.[a-z_]+)?)?"
    r" *(?P<sign>[<>]=) *(?P<bound>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)",
    re.DOTALL,
)
_LONGEST = 1000


@dataclass(frozen=True)
class Requirement:
    """`recall[fraud].low>=0.8` has the name `recall.low` and the label `fraud`. It is never evaluated."""

    text: str
    name: str
    label: str | None
    is_floor: bool
    bound: float

    @staticmethod
    def parse(text: str) -> Requirement:
        match = _TEST.fullmatch(text.strip()) if len(text) <= _LONGEST else None
        if match is None or not math.isfinite(bound := float(match["bound"])):
            raise ValueError(
                f"{text!r:.80} is not a test. Write a figure, <= or >=, and a number, such as "
                "'error_rate<=0.05' for 5% or 'recall[fraud]>=0.8'. A shell needs the quotes"
            )
        name = match["name"] + (match["end"] or "")
        return Requirement(match[0], name, match["label"], match["sign"] == ">=", bound)

    @property
    def figure(self) -> str:
        """As a list of figures spells it: `error_rate`, `recall[CLASS]` or `recall[CLASS].low`."""
        if self.label is None:
            return self.name
        name, _, end = self.name.rpartition(".")
        return f"{name}[CLASS].{end}" if end in ("low", "high") else f"{self.name}[CLASS]"

    def check_known(self, figures: Iterable[str]) -> None:
        known = list(figures)
        if self.figure not in known:
            raise ValueError(f"{self.text!r:.80} names no known figure. The figures are {', '.join(known)}")

    def holds(self, value: float) -> bool:
        """An undefined figure meets no test."""
        return value >= self.bound if self.is_floor else value <= self.bound
