"""The flags that say how to read a log."""

import math
import shlex
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any

from . import names
from .labels import Label

MOST_LABELS_SHOWN = 100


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

    @property
    def names_a_scale(self) -> bool:
        return self.logits or self.probabilities or self.percent

    def settings(self, clip: float | None) -> dict[str, Any]:
        """Those of the library's totals."""
        return {
            "from_logits": self.logits,
            "clip": clip,
            "on_invalid": "count" if self.skip_invalid else "raise",
        }

    def is_reject(self, decision: Label) -> bool:
        """Unless it is a class too."""
        if self.reject is not None:
            return decision == self.reject
        return decision == -1 or (isinstance(decision, str) and decision.lower() in names.REJECT_WORDS)


def flag(name: str, *values: object) -> str:
    """A flag as it can be pasted into a shell. argparse would take a value such as `-x` for a flag."""
    words = [str(value) for value in values]
    return f"--{name}{'=' if words[0].startswith('-') else ' '}{shlex.join(words)}"


def labels_flag(labels: Iterable[Label]) -> str:
    texts = (str(label).replace('"', '""') for label in labels)
    fields = [f'"{text}"' if "," in text or '"' in text else text for text in texts]
    return flag("labels", ",".join(fields)) if len(fields) <= MOST_LABELS_SHOWN else "--labels A,B,..."
