"""Whether the rows that have labels stand for those that have none, by a sample of each."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from infometrics._figures.fit import share_above
from infometrics._figures.predictions import Predictions
from infometrics._figures.sampling import Reservoir
from infometrics._inputs.entries import Array

# Standard errors. It is high, as it is tried on every decision.
_CLEAR = 4.0
# Smaller differences do not matter, however sure they are.
_LEAST_RATIO, _LEAST_GAP = 1.2, 0.05


class Typicality:
    def __init__(self, labels: Sequence[object], labelled: Reservoir | None = None) -> None:
        self._labels, self.labelled, self.unlabelled = labels, labelled or Reservoir(), Reservoir()

    def warnings(self) -> list[str]:
        if not self.unlabelled.rows_seen:
            return []
        own, others = self.labelled.small, self.unlabelled.small
        if own is None or others is None:
            return []
        if reason := self._odd_decision(own, others) or _odd_confidence(own, others):
            return [
                f"Warning: the labelled rows are not typical, since {reason}. "
                "Whatever rests on labels holds for those rows, and not for the whole log."
            ]
        return []

    def _odd_decision(self, labelled: Predictions, others: Predictions) -> str | None:
        """A decision whose share of the labelled rows is clearly not its share of all."""
        classes = len(self._labels)

        def amounts(rows: Predictions, sample: Reservoir, is_weighted: bool) -> Array:
            counts = np.bincount(rows.decided, rows.weights if is_weighted else None, classes + 1)
            return counts.astype(np.float64) * (sample.rows_seen / len(rows))

        # Where only the labelled rows have weights, those are meant to make them stand for all rows.
        has_weights = others.weights is not None and not _lacks_weights(others)
        with np.errstate(all="ignore"):
            own, known = (amounts(labelled, self.labelled, each) for each in (True, has_weights))
            rest = amounts(others, self.unlabelled, has_weights)
            own, whole = own / own.sum(), (known + rest) / (known + rest).sum()
            sizes = 1 / len(labelled) + 1 / len(others)
            error = np.sqrt(whole * (1 - whole) * sizes) * rest.sum() / (known + rest).sum()
            errors, gap, ratio = np.abs(own - whole) / error, np.abs(own - whole), np.abs(np.log(own / whole))
        is_odd = (errors > _CLEAR) & ((gap > _LEAST_GAP) | (ratio > math.log(_LEAST_RATIO)))
        is_odd &= np.maximum(own, whole) * len(labelled) >= 5  # The test needs a few rows of each kind.
        if not is_odd.any():
            return None
        at = classes if is_odd[-1] else int(np.where(is_odd, errors, 0).argmax())
        what = "rejected" if at == classes else f"decided {self._labels[at]!r:.60}"
        return f"about {100 * own[at]:.3g}% of them are {what}, against {100 * whole[at]:.3g}% of all rows"


def _odd_confidence(labelled: Predictions, others: Predictions) -> str | None:
    """By the Mann-Whitney test."""
    own, rest = _confidences(labelled), _confidences(others)
    if not len(own) or not len(rest) or _lacks_weights(others):
        return None
    lead = share_above(rest, own) - 0.5
    error = math.sqrt((len(own) + len(rest) + 1) / (12 * len(own) * len(rest)))
    if abs(lead) > max(_CLEAR * error, _LEAST_GAP):
        return f"the model is {'less' if lead > 0 else 'more'} sure of them"
    return None


def _lacks_weights(rows: Predictions) -> bool:
    return rows.weights is not None and bool(np.isnan(rows.weights).any())


def _confidences(rows: Predictions) -> Array:
    if rows.scores is None:
        return np.zeros(0) if rows.confidences is None else rows.confidences[~np.isnan(rows.confidences)]
    scores = rows.by_class
    highest: Array = scores.max(axis=1)
    return 1 / np.exp(scores - highest[:, None]).sum(axis=1) if rows.from_logits else highest
