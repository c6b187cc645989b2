"""Samples of a log's rows with and without a label, and a warning if the two differ."""

from collections.abc import Sequence

from ..._figures.typicality import Drawn, highest_probabilities, is_less_sure, odd_decision
from ..errors import quoted
from ..labels import Label
from .sampling import Reservoir

# So that a decomposition of the sample takes a twentieth of a second or so.
SAMPLE_SIZE = 25_000, 1 << 19


class Typicality:
    def __init__(self, labels: Sequence[Label], from_logits: bool, labelled: Reservoir | None = None) -> None:
        self._labels, self._from_logits = labels, from_logits
        self.labelled, self.unlabelled = labelled or Reservoir(*SAMPLE_SIZE), Reservoir(*SAMPLE_SIZE)

    def warnings(self) -> list[str]:
        if not self.labelled.rows_seen or not self.unlabelled.rows_seen:
            return []
        samples, classes = (self._drawn(self.labelled), self._drawn(self.unlabelled)), len(self._labels)
        if odd := odd_decision(*samples, classes):
            at, own, whole = odd
            what = "rejected" if at == classes else f"decided {quoted(self._labels[at])}"
            reason = f"about {100 * own:.3g}% of them are {what}, against {100 * whole:.3g}% of all rows"
        elif (is_less := is_less_sure(*samples)) is not None:
            reason = f"the model is {'less' if is_less else 'more'} sure of them"
        else:
            return []
        return [
            f"Warning: the labelled rows are not typical, since {reason}. "
            "Whatever rests on labels holds for those rows, and not for the whole log."
        ]

    def _drawn(self, sample: Reservoir) -> Drawn:
        rows = sample.at_most(*SAMPLE_SIZE)
        assert rows is not None
        sureness = rows.confidences
        if rows.scores is not None:
            sureness = highest_probabilities(rows.scores, self._from_logits)
        return Drawn(sample.rows_seen, rows.decided(self._from_logits), rows.weights, sureness)
