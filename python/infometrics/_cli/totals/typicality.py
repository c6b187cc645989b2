"""Whether the rows that have labels stand for those that have none."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..cells.floats import Floats
from ..columns.values import ranking
from ..errors import quoted
from ..labels import Label
from ..log.rows import Predictions
from ..log.sampling import Reservoir
from .calibration import MOST_CELLS, MOST_ROWS

# Standard errors. It is high, as it is tried on every decision.
_CLEAR = 4.0
# Smaller differences do not matter, however sure they are.
_LEAST_RATIO, _LEAST_GAP = 1.2, 0.05


class Typicality:
    """Compares a sample of each kind, by its decisions and then by its confidence."""

    def __init__(self, labels: Sequence[Label], from_logits: bool, labelled: Reservoir | None = None) -> None:
        self._labels, self._from_logits = labels, from_logits
        self.labelled = labelled or Reservoir(MOST_ROWS, MOST_CELLS)
        self.unlabelled = Reservoir(MOST_ROWS, MOST_CELLS)

    def warnings(self) -> list[str]:
        if not self.labelled.rows_seen or not self.unlabelled.rows_seen:
            return []
        own, rest = (each.at_most(MOST_ROWS, MOST_CELLS) for each in (self.labelled, self.unlabelled))
        assert own is not None
        assert rest is not None
        reason = self._by_decisions(own, rest) or self._by_confidence(own, rest)
        return [
            f"Warning: the labelled rows are not typical, since {reason}. "
            "Whatever rests on labels holds for those rows, and not for the whole log."
        ] * bool(reason)

    def _by_decisions(self, labelled: Predictions, unlabelled: Predictions) -> str | None:
        # Where only the labelled rows have weights, those are meant to make them stand for all rows.
        has_weights = unlabelled.weights is not None and not np.isnan(unlabelled.weights).any()
        own = self._amounts(labelled, self.labelled, is_weighted=True)
        known = self._amounts(labelled, self.labelled, is_weighted=has_weights)
        rest = self._amounts(unlabelled, self.unlabelled, is_weighted=has_weights)
        with np.errstate(all="ignore"):
            own, whole = own / own.sum(), (known + rest) / (known + rest).sum()
            sizes = 1 / len(labelled.truth) + 1 / len(unlabelled.truth)
            error = np.sqrt(whole * (1 - whole) * sizes) * rest.sum() / (known + rest).sum()
            errors, gap, ratio = np.abs(own - whole) / error, np.abs(own - whole), np.abs(np.log(own / whole))
        is_odd = (errors > _CLEAR) & ((gap > _LEAST_GAP) | (ratio > math.log(_LEAST_RATIO)))
        is_odd &= np.maximum(own, whole) * len(labelled.truth) >= 5  # The test needs a few rows of each kind.
        if not is_odd.any():
            return None
        at = len(own) - 1 if is_odd[-1] else int(np.where(is_odd, errors, 0).argmax())
        what = "rejected" if at == len(own) - 1 else f"decided {quoted(self._labels[at])}"
        return f"about {100 * own[at]:.3g}% of them are {what}, against {100 * whole[at]:.3g}% of all rows"

    def _amounts(self, rows: Predictions, source: Reservoir, *, is_weighted: bool) -> NDArray[np.float64]:
        """Of each decision, among all the rows that the sample stands for."""
        weights = rows.weights if is_weighted else None
        amounts = np.bincount(rows.decided(self._from_logits), weights, len(self._labels) + 1)
        with np.errstate(over="ignore"):
            return amounts.astype(np.float64) * (source.rows_seen / len(rows.truth))

    def _by_confidence(self, labelled: Predictions, unlabelled: Predictions) -> str | None:
        """Labels are often sought for the doubtful rows."""
        is_reweighted = unlabelled.weights is not None and np.isnan(unlabelled.weights).any()
        if is_reweighted or (labelled.scores is None and labelled.confidences is None):
            return None
        relation = ranking(self._confidences(labelled), self._confidences(unlabelled))
        if abs(relation.strength) > _CLEAR and abs(relation.share - 0.5) > _LEAST_GAP:
            return f"the model is {'less' if relation.share > 0.5 else 'more'} sure of them"
        return None

    def _confidences(self, rows: Predictions) -> Floats:
        if rows.scores is None:
            return rows.evidence
        scores = rows.by_class(self._from_logits)
        highest: Floats = scores.max(axis=1)
        return 1 / np.exp(scores - highest[:, None]).sum(axis=1) if self._from_logits else highest
