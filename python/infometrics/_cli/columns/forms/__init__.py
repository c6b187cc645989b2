"""The ways in which a log holds its scores, with one file for each."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from ...cells.classes import Codes, Encoder
from ...cells.faults import Faults
from ...cells.floats import Floats
from ...labels import Label
from ...options import LogOptions


@dataclass
class KnownClasses:
    """What is known of the classes before any row is scored."""

    given: list[Label] | None = None  # By --labels, the file or a rule.
    in_file: list[Label] | None = None  # The file's own list.
    truths: set[Label] = field(default_factory=set)
    decided: set[Label] = field(default_factory=set)  # Without the rejects.
    scored: set[Label] = field(default_factory=set)  # Named in the cells of the scores.


class UnnamedClasses(Exception):
    """Nothing says which score is for which class."""


class Reading(NamedTuple):
    """A form gives scores, or else a decision and its confidence."""

    scores: Floats | None = None
    decisions: Codes | None = None
    confidences: Floats | None = None


class ScoreForm(ABC):
    kind: str  # What the output calls it.
    is_lone = False  # Whether a row has one score, that of the second class.
    shortfall: str | None = None  # Why the scores, unlike most, do not give the true class's probability.
    order: list[int] | None = None  # For each class, which score is its own, where names do not say.

    def __init__(self, name: str, options: LogOptions) -> None:
        self.name, self.options = name, options  # The name as it would be passed to --score.
        self.columns: tuple[str, ...] = (name,)

    def names_a_class(self, labels: Collection[Label]) -> bool:
        """Whether the file itself ties the scores to these classes."""
        return False

    @abstractmethod
    def classes(self, known: KnownClasses) -> list[Label] | None:
        """The classes in order. None leaves them to the rows."""

    @abstractmethod
    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        """Scores are one value a row, or a column for each class in the file's order."""
