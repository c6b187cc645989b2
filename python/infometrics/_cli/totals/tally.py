"""The running totals of a log, or of one of its segments."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ... import ConfusionMatrix, Evaluator, entropy, expected_confusion
from ..log.rows import Predictions

# The library's limit on an expected matrix allows this many.
_MOST_EXPECTED_CLASSES = 3000


@dataclass(frozen=True)
class Unlabelled:
    """What rows tell before their truth has come."""

    n: int = 0
    # The weight of each decision in use, by its column in the matrix.
    decisions: dict[int, float] = field(default_factory=dict)
    total_entropy: float = math.nan
    expected: ConfusionMatrix | None = None

    @staticmethod
    def of(rows: Predictions, classes: int, from_logits: bool) -> "Unlabelled":
        decisions = rows.decided(from_logits)
        weights = np.bincount(decisions, rows.weights)
        found = Unlabelled(len(decisions), {int(at): float(weights[at]) for at in np.flatnonzero(weights)})
        if rows.scores is None:
            return found
        scores = rows.by_class(from_logits)
        total = entropy(scores, from_logits=from_logits, sample_weight=rows.weights, reduction="sum")
        expected = None
        if classes <= _MOST_EXPECTED_CLASSES:
            expected = expected_confusion(
                scores, y_pred=decisions, reject=classes, from_logits=from_logits, sample_weight=rows.weights
            )
        return replace(found, total_entropy=total, expected=expected)

    def __add__(self, other: "Unlabelled") -> "Unlabelled":
        if not self.n or not other.n:
            return self if self.n else other
        columns = sorted({*self.decisions, *other.decisions})
        decisions = {at: self.decisions.get(at, 0.0) + other.decisions.get(at, 0.0) for at in columns}
        expected = None if self.expected is None or other.expected is None else self.expected + other.expected
        return Unlabelled(self.n + other.n, decisions, self.total_entropy + other.total_entropy, expected)


@dataclass
class Tally:
    evaluator: Evaluator
    unlabelled: Unlabelled = field(default_factory=Unlabelled)

    def copy(self) -> "Tally":
        return Tally(self.evaluator.copy(), self.unlabelled)

    def merge(self, other: "Tally") -> None:
        self.evaluator.merge(other.evaluator)
        self.unlabelled += other.unlabelled
