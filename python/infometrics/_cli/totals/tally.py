"""The running totals of a log, or of one of its segments."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ... import ConfusionMatrix, Evaluator, entropy, expected_confusion
from ..cells.classes import Codes
from ..cells.floats import Floats
from ..log.rows import Predictions

# The library's limit on an expected matrix allows this many.
_MOST_EXPECTED_CLASSES = 3000

# The rows or the weight of each decision in use, by its column in the matrix.
Amounts = dict[int, float]


@dataclass(frozen=True)
class Unlabelled:
    """What rows tell before their truth has come."""

    n: int = 0
    counts: Amounts = field(default_factory=dict)
    # As `counts`, with 1 for a row that has no weight. A weight may come only with the label.
    weights: Amounts = field(default_factory=dict)
    lacks_weights: bool = False
    total_entropy: float = math.nan
    expected: ConfusionMatrix | None = None

    @staticmethod
    def decided(rows: Predictions, from_logits: bool) -> "Unlabelled":
        """Without what the scores expect."""
        decisions, weights = rows.decided(from_logits), rows.weights
        lacks_weights = weights is not None and bool(np.isnan(weights).any())
        return Unlabelled(
            len(decisions), amounts(decisions), amounts(decisions, _filled(weights)), lacks_weights
        )

    @staticmethod
    def of(rows: Predictions, classes: int, from_logits: bool) -> "Unlabelled":
        found = Unlabelled.decided(rows, from_logits)
        if rows.scores is None:
            return found
        scores, weights, expected = rows.by_class(from_logits), _filled(rows.weights), None
        total = entropy(scores, from_logits=from_logits, sample_weight=weights, reduction="sum")
        if classes <= _MOST_EXPECTED_CLASSES:
            decisions = rows.decided(from_logits)
            expected = expected_confusion(
                scores, y_pred=decisions, reject=classes, from_logits=from_logits, sample_weight=weights
            )
        return replace(found, total_entropy=total, expected=expected)

    def __add__(self, other: "Unlabelled") -> "Unlabelled":
        if not self.n or not other.n:
            return self if self.n else other
        return Unlabelled(
            self.n + other.n,
            added(self.counts, other.counts),
            added(self.weights, other.weights),
            self.lacks_weights or other.lacks_weights,
            self.total_entropy + other.total_entropy,
            None if self.expected is None or other.expected is None else self.expected + other.expected,
        )


@dataclass
class Tally:
    evaluator: Evaluator
    unlabelled: Unlabelled = field(default_factory=Unlabelled)
    # The labelled rows' decisions, where the matrix holds their weights instead.
    counts: Amounts = field(default_factory=dict)
    n_unreadable: int = 0

    def copy(self) -> "Tally":
        return replace(self, evaluator=self.evaluator.copy())

    def merge(self, other: "Tally") -> None:
        self.evaluator.merge(other.evaluator)
        self.unlabelled += other.unlabelled
        self.counts = added(self.counts, other.counts)
        self.n_unreadable += other.n_unreadable


def amounts(decisions: Codes, weights: Floats | None = None) -> Amounts:
    sums = np.bincount(decisions, weights)
    return {int(at): float(sums[at]) for at in np.flatnonzero(sums)}


def added(one: Amounts, other: Amounts) -> Amounts:
    return dict(Counter(one) + Counter(other))


def _filled(weights: Floats | None) -> Floats | None:
    return None if weights is None else np.nan_to_num(weights, nan=1)
