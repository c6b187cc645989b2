"""The four ways to turn scores into a column of the confusion matrix. With K classes, column K rejects.

These formulas define a rule, and a fit counts its matrix by them. The core applies a rule, and answers only
where it is sure to agree with them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infometrics._inputs.entries import Codes, Floats
from infometrics._rules.inputs import Columns
from infometrics._rules.scores import ReducedScores


@dataclass(frozen=True)
class Bands:
    """Two classes: the first below `low`, the second from `high` up, reject between."""

    low: float
    high: float

    @property
    def thresholds(self) -> tuple[float, ...]:
        return (self.low, self.high)

    def decide(self, evidence: ReducedScores) -> Columns:
        # 0 below both thresholds, 2 between them and 2 - 1 above both.
        columns = (evidence.score >= self.low).astype(np.uint8) * np.uint8(2)
        columns -= (evidence.score >= self.high).astype(np.uint8)
        return columns


@dataclass(frozen=True)
class Confidence:
    """The decision that came with the scores, rejected below one confidence."""

    threshold: float

    @property
    def thresholds(self) -> tuple[float, ...]:
        return (self.threshold,)

    def decide(self, evidence: ReducedScores) -> Columns:
        assert evidence.decisions is not None
        return np.where(evidence.score < self.threshold, np.uint32(evidence.classes), evidence.decisions)


@dataclass(frozen=True)
class PerClass:
    """The largest weight × probability, rejected if that probability is below its threshold."""

    weights: tuple[float, ...]
    thresholds: tuple[float, ...]

    def choose(self, probabilities: Floats) -> tuple[Codes, Floats]:
        """Each row's class before any rejecting, and its probability."""
        chosen = (probabilities * self.weights).argmax(axis=1)
        return chosen.astype(np.uint32), probabilities[np.arange(len(chosen)), chosen]

    def decide(self, evidence: ReducedScores) -> Columns:
        assert evidence.probabilities is not None
        chosen, probability = self.choose(evidence.probabilities)
        return np.where(probability < np.array(self.thresholds)[chosen], np.uint32(evidence.classes), chosen)


@dataclass(frozen=True)
class LeastCost:
    """The decision of least expected cost, the first on a tie."""

    costs: tuple[tuple[float, ...], ...]

    @property
    def thresholds(self) -> tuple[float, ...]:
        return ()

    @cached_property
    def table(self) -> Floats:
        return np.array(self.costs)

    def decide(self, evidence: ReducedScores) -> Columns:
        assert evidence.probabilities is not None
        return cheapest(evidence.probabilities, self.table)


Policy = Bands | Confidence | PerClass | LeastCost

# Expected costs this close, beside the size of their terms, are equal. Otherwise rounding, which in a
# matrix product varies with the size of the batch, would settle ties.
_SAME_COST = 1e-12


def cheapest(probabilities: Floats, costs: Floats) -> Codes:
    """For each row of probabilities the first column of `costs` with the least expected cost."""
    ruled_out = np.isinf(costs)
    finite = np.where(ruled_out, 0, costs)
    risks, rounding = probabilities @ finite, _SAME_COST * (probabilities @ abs(finite))
    if ruled_out.any():
        risks[probabilities @ ruled_out > 0] = np.inf
    least = (risks + rounding).min(axis=1, keepdims=True)
    columns: Codes = (risks - rounding <= least).argmax(axis=1).astype(np.uint32)
    return columns
