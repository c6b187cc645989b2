"""The ways in which a log holds its scores: one file for each, and a place in the finder's order."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from ...cells.classes import Codes, Encoder
from ...cells.faults import Faults
from ...cells.floats import Floats
from ...errors import quoted
from ...labels import Label
from ...options import LogOptions
from ...tables import LogFile
from ..values import Values

_MOST_SHOWN = 12


@dataclass
class Seen:
    """What is known of the classes before any row is scored."""

    file: LogFile  # The first.
    values: Values  # Its first rows.
    pred: str | None  # The column of decisions.
    in_file: list[Label] | None  # The file's own list of classes.
    truths: set[Label] = field(default_factory=set)
    decisions: set[Label] = field(default_factory=set)
    scored: set[Label] = field(default_factory=set)  # Named inside the scores.

    # Whether the first rows' decisions are nearly all missing, so that the column only overrules the scores.
    is_pred_sparse: bool = False

    def decided(self, classes: Collection[Label] = ()) -> set[Label]:
        """The decisions that are no rejects."""
        return {label for label in self.decisions if label in classes or not self.values.is_reject(label)}


class Reading(NamedTuple):
    """A form gives scores, or else a decision and its confidence."""

    scores: Floats | None = None
    decisions: Codes | None = None
    confidences: Floats | None = None


class Glimpse(NamedTuple):
    """The first rows' scores, a column for each class, read without checks. NaN is for what is no number."""

    classes: list[Label]
    scores: Floats


class ScoreForm(ABC):
    """A log calls `survey` if it needs one, `classes` and `settle`, and then `read` on every chunk."""

    # What the output calls the form.
    kind: str
    # Whether each cell is one number, which a reader may then parse.
    has_number_cells = False
    # Whether column names spell the classes. People recase those freely.
    has_class_headers = False
    # Whether the cells name classes, so that a first pass must go over them.
    has_class_cells = False
    # Whether, with two classes, the confidence that it gives is the decided class's probability.
    gives_probability = False
    # Why the scores, unlike most, do not give the true class's probability.
    shortfall: str | None = None
    # For a form whose matrix is far larger than its cells, how many rows to read at a time.
    most_rows: int | None = None
    # For each class, which of the scores is its own, where `--labels` or the file decides that.
    order: list[int] | None = None

    def __init__(self, name: str, options: LogOptions) -> None:
        self.name = name  # As it would be passed to --score.
        self.columns: tuple[str, ...] = (name,)
        self.options = options

    def needs_survey(self, given: list[Label] | None) -> bool:
        """Whether the classes take a first pass over all rows. `given` are from `--labels` or the file."""
        return self.has_class_cells

    def survey(self, frame: pl.DataFrame) -> set[Label]:
        """The classes that the cells of a chunk name."""
        return set()

    def classes(self, seen: Seen, given: list[Label] | None) -> list[Label] | None:
        """The classes in order; None leaves them to `given`, or else to the rows."""
        return None

    def settle(self, seen: Seen, given: list[Label] | None, labels: list[Label]) -> list[Label] | None:
        """The last word on the classes; None where the column proves to be the decision's confidence."""
        return labels

    def check_later_file(self, file: LogFile, first: LogFile) -> None:
        """Refuses a file that holds more of these scores than the first."""
        return

    @abstractmethod
    def glimpse(self, values: Values, classes: set[Label]) -> Glimpse | None:
        """For telling how other columns stand to the scores. `classes` are those known so far."""

    @abstractmethod
    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        """Scores are one value a row, or a column for each class in the file's order."""

    def is_binary(self) -> bool:
        """Whether a row has one score, that of the second class."""
        return False

    def advice(self) -> str:
        """How to say which classes the scores are for."""
        return "pass --labels in the scores' order"

    def describe(self, labels: list[Label]) -> dict[str, str]:
        """The lines that say, in the output, what was read."""
        logits = self.options.logits
        about = self.kind + ", logits" * logits
        if self.is_binary():
            about = f"{'logit' if logits else 'probability'} of {labels[1]}"
        about += ", in percent" * self.options.percent
        shown = [
            f"{quoted(label)} from {self.columns[at] if len(self.columns) > 1 else f'{self.name}[{at}]'}"
            for label, at in zip(labels[:_MOST_SHOWN], self.order or (), strict=False)
        ]
        more = f" and {len(labels) - len(shown):,} more" if 0 < len(shown) < len(labels) else ""
        return {"scores": f"{self.name} ({about})", "classes": ", ".join(shown) + more}
