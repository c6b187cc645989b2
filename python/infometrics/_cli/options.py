"""The flags that say how to read a log."""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields

from .labels import Label


@dataclass(frozen=True)
class LogOptions:
    """Each field is the flag of that name, which `commands/flags.py` explains."""

    true: str | None
    score: Sequence[str]
    pred: str | None
    confidence: str | None
    weight: str | None
    time: str | None
    group: str | None
    on: Sequence[str]
    by: Sequence[str]
    ignore: Sequence[str]
    labels: list[Label] | None
    reject: Label | None
    reject_missing: bool
    logits: bool
    probabilities: bool
    percent: bool
    missing: Sequence[Label]
    decimal: str | None
    encoding: str | None
    skip_invalid: bool
    every: str | None
    time_format: str | None
    # No flag gives these: classes that a rule or another log has, and whether they are a rule's.
    known: Sequence[Label] = ()
    is_for_rule: bool = False
    # False where only a rule's decisions are wanted.
    is_scored: bool = True

    @staticmethod
    def of(arguments: Namespace) -> "LogOptions":
        return LogOptions(*(getattr(arguments, f.name) for f in fields(LogOptions) if f.default is MISSING))

    @property
    def named_columns(self) -> list[str]:
        """The names that the flags give, which help a reader to find the header."""
        flags = [self.true, self.pred, self.confidence, self.weight, self.time, self.group]
        return [name for name in (*flags, *self.score, *self.by, *self.on) if name and "*" not in name]

    @property
    def marker(self) -> Label | float | None:
        """The library's `reject=`, where a flag gives one."""
        return math.nan if self.reject_missing else self.reject
