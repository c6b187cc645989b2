"""The flags that say how to read a log."""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, fields

from .labels import Label


@dataclass(frozen=True)
class LogOptions:
    """Each field is the flag of that name, which `arguments.py` explains."""

    true: str | None
    score: Sequence[str]
    pred: str | None
    confidence: str | None
    weight: str | None
    time: str | None
    by: Sequence[str]
    ignore: Sequence[str]
    labels: list[Label] | None
    reject: Label | None
    reject_missing: bool
    logits: bool
    missing: Sequence[Label]
    decimal: str | None
    encoding: str | None
    skip_invalid: bool
    every: str | None
    time_format: str | None

    @staticmethod
    def of(arguments: Namespace) -> "LogOptions":
        return LogOptions(*(getattr(arguments, flag.name) for flag in fields(LogOptions)))

    @property
    def marker(self) -> Label | float | None:
        """The library's `reject=`, where a flag gives one."""
        return math.nan if self.reject_missing else self.reject
