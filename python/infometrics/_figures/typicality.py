"""Whether the rows that have labels stand for those that have none, by a sample of each."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infometrics._inputs.arrays import both_columns
from infometrics._inputs.entries import Array

# Standard errors. It is high, as it is tried on every decision.
_CLEAR = 4.0
# Smaller differences do not matter, however sure they are.
_LEAST_RATIO, _LEAST_GAP = 1.2, 0.05


class Drawn(NamedTuple):
    """A sample of the labelled rows or of the others."""

    rows_in_all: int
    decisions: Array
    weights: Array | None
    confidences: Array | None

    @property
    def lacks_weights(self) -> bool:
        return self.weights is not None and bool(np.isnan(self.weights).any())

    def amounts(self, classes: int, *, is_weighted: bool) -> Array:
        """Of each decision, among all the rows that the sample stands for."""
        amounts = np.bincount(self.decisions, self.weights if is_weighted else None, classes + 1)
        return amounts.astype(np.float64) * (self.rows_in_all / len(self.decisions))


def odd_decision(labelled: Drawn, others: Drawn, classes: int) -> tuple[int, float, float] | None:
    """A column of the matrix whose share of the labelled rows is clearly not that of all, and the two."""
    # Where only the labelled rows have weights, those are meant to make them stand for all rows.
    has_weights = others.weights is not None and not others.lacks_weights
    with np.errstate(all="ignore"):
        own = labelled.amounts(classes, is_weighted=True)
        known, rest = (sample.amounts(classes, is_weighted=has_weights) for sample in (labelled, others))
        own, whole = own / own.sum(), (known + rest) / (known + rest).sum()
        sizes = 1 / len(labelled.decisions) + 1 / len(others.decisions)
        error = np.sqrt(whole * (1 - whole) * sizes) * rest.sum() / (known + rest).sum()
        errors, gap, ratio = np.abs(own - whole) / error, np.abs(own - whole), np.abs(np.log(own / whole))
    is_odd = (errors > _CLEAR) & ((gap > _LEAST_GAP) | (ratio > math.log(_LEAST_RATIO)))
    is_odd &= np.maximum(own, whole) * len(labelled.decisions) >= 5  # The test needs a few rows of each kind.
    if not is_odd.any():
        return None
    at = classes if is_odd[-1] else int(np.where(is_odd, errors, 0).argmax())
    return at, float(own[at]), float(whole[at])


def is_less_sure(labelled: Drawn, others: Drawn) -> bool | None:
    """Of the labelled rows, by the Mann-Whitney test. None if the model is about as sure of both."""
    if labelled.confidences is None or others.confidences is None or others.lacks_weights:
        return None
    own, rest = (np.sort(values[~np.isnan(values)]) for values in (labelled.confidences, others.confidences))
    if not len(own) or not len(rest):
        return None
    lead = (own.searchsorted(rest, "left") + own.searchsorted(rest, "right")).mean() / (2 * len(own)) - 0.5
    error = math.sqrt((len(own) + len(rest) + 1) / (12 * len(own) * len(rest)))
    return bool(lead > 0) if abs(lead) > max(_CLEAR * error, _LEAST_GAP) else None


def highest_probabilities(scores: Array, from_logits: bool) -> Array:
    scores = both_columns(scores, from_logits)
    highest: Array = scores.max(axis=1)
    return 1 / np.exp(scores - highest[:, None]).sum(axis=1) if from_logits else highest
