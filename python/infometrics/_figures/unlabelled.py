"""What decisions and their scores add up to before any truth is known."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from infometrics import _native
from infometrics._figures.matrix import Margins
from infometrics._figures.named import Figures
from infometrics._inputs.arrays import both_columns
from infometrics._inputs.entries import Array
from infometrics._inputs.labels import Label
from infometrics._inputs.scored_rows import ScoredRows
from infometrics._metrics.matrix import ConfusionMatrix, wrap_table

# Single scores get their second column this many at a time, so that a large batch is not copied whole.
_ROWS_PER_STEP = 1 << 16
# The limit on an expected matrix allows this many.
_MOST_EXPECTED_CLASSES = 3000
# With more of the rows unreadable, the others' shares say too little about all decisions.
_MOST_UNREADABLE = 0.01

# The rows or the weight of each decision in use, by its column in the matrix.
Amounts = dict[int, float]


@dataclass(frozen=True)
class Unlabelled:
    n: int = 0
    counts: Amounts = field(default_factory=dict)
    weights: Amounts = field(default_factory=dict)
    """As `counts`, with 1 for a row that has no weight. A weight may come only with the label."""
    lacks_weights: bool = False
    entropy: float = math.nan
    """The weighted sum over the rows."""
    expected: ConfusionMatrix | None = None

    @staticmethod
    def of(
        decisions: Array,
        classes: int,
        scores: Array | None = None,
        from_logits: bool = False,
        weights: Array | None = None,
        threads: int | None = None,
    ) -> Unlabelled:
        """`decisions` are columns of the matrix. A row has a score for each class, or the second one's."""
        lacks_weights = weights is not None and bool(np.isnan(weights).any())
        counts = _amounts(decisions, None if weights is None else weights != 0)
        weights = None if weights is None else np.nan_to_num(weights, nan=1)
        entropy, expected = math.nan, None
        if scores is not None and counts:
            if classes <= _MOST_EXPECTED_CLASSES:
                coded = decisions, _native.Codebook(classes, None, None, classes)
                rows = ScoredRows(scores, classes, from_logits, None, None, coded, weights, threads)
                expected = wrap_table(_native.expected_confusion(rows), range(classes))
            entropy = _entropy(scores, from_logits, weights, threads)
        by_weight = counts if weights is None else _amounts(decisions, weights)
        return Unlabelled(int(sum(counts.values())), counts, by_weight, lacks_weights, entropy, expected)

    def __add__(self, other: Unlabelled) -> Unlabelled:
        if not self.n or not other.n:
            return self if self.n else other
        return Unlabelled(
            self.n + other.n,
            dict(Counter(self.counts) + Counter(other.counts)),
            dict(Counter(self.weights) + Counter(other.weights)),
            self.lacks_weights or other.lacks_weights,
            self.entropy + other.entropy,
            None if self.expected is None or other.expected is None else self.expected + other.expected,
        )

    def expected_figures(self) -> dict[str, float]:
        return {
            "mean_entropy": self.entropy / (sum(self.weights.values()) or 1),
            "expected_error_rate": math.nan if self.expected is None else self.expected.error_rate,
            "expected_ni": math.nan if self.expected is None else self.expected.ni,
        }

    def decision_figures(self, labelled: ConfusionMatrix, n_labelled: int, n_unreadable: int = 0) -> Figures:
        """Of these rows and the labelled ones. If these lack weights, that matrix must count rows too."""
        margins, classes = Margins.of(labelled), labelled._classes
        decided = dict(zip(margins.classes, margins.decided.tolist(), strict=True))
        decided[len(classes)] = margins.rejected
        for column, amount in (self.counts if self.lacks_weights else self.weights).items():
            decided[column] = decided.get(column, 0.0) + amount
        n = n_labelled + self.n + n_unreadable
        total = (sum(decided.values()) if n_unreadable <= _MOST_UNREADABLE * n else 0) or math.nan

        def shares() -> Mapping[Label, float]:
            return {classes[at]: decided[at] / total for at in sorted(decided)[:-1]}

        return Figures(
            n_decisions=lambda: n - n_unreadable,
            labelled_share=lambda: n_labelled / n if n else math.nan,
            decided_reject_rate=lambda: decided[len(classes)] / total,
            decision_share=shares,
        )


def paired_decision_figures(baseline: Figures, candidate: Figures) -> Figures:
    name = "decided_reject_rate"
    change = Figures(**{name: lambda: candidate[name] - baseline[name]})
    return change.beside(baseline, "baseline.").beside(candidate, "candidate.")


def _amounts(decisions: Array, weights: Array | None) -> Amounts:
    sums = np.bincount(decisions, weights)
    return {int(at): float(sums[at]) for at in np.flatnonzero(sums)}


def _entropy(scores: Array, from_logits: bool, weights: Array | None, threads: int | None) -> float:
    def of_step(start: int) -> float:
        step = slice(start, start + _ROWS_PER_STEP)
        rows, counted = both_columns(scores[step], from_logits), None if weights is None else weights[step]
        return float(_native.entropy(rows, from_logits, counted, math.e, "sum", -1, threads))

    return math.fsum(map(of_step, range(0, len(scores), _ROWS_PER_STEP)))
