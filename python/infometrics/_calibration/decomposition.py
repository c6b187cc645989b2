"""The figures of a decomposition, and its printed account."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from infometrics._base.text import aligned
from infometrics._calibration.bins import Binned, Judged, binned, checked_edges
from infometrics._calibration.findings import Findings
from infometrics._calibration.survey import column_of
from infometrics._metrics.matrix import ConfusionMatrix

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_REMARKS = {
    "separable": "A calibrator was fitted to rows with no error among them but ties, so it is rough.",
    "limit": "A calibrator found no use for the scores: check the order of the labels.",
    "unfinished": "A calibrator's fit ran out of steps, so the scores may carry more.",
}
# A calibrator that loses this share of H(T) on held-out rows has more biases than the rows can fit.
_OVERFITTED = 0.002
# From this NI of shuffled decisions up, the account mentions it.
_NOTABLE_CHANCE = 0.02


class Reliability(NamedTuple):
    """An entry for each bin, from the least confident up. An empty bin has NaN for both means."""

    confidence: NDArray[np.float64]
    accuracy: NDArray[np.float64]
    weight: NDArray[np.float64]


# A pickled table is found through the public class, so that it pins no private file.
Reliability.__module__, Reliability.__qualname__ = "infometrics", "Decomposition._Reliability"


class Decomposition:
    """What `decompose` gives, in nats. It prints as a short account, and pickles.

    The figures are separate estimates, and nothing forces them into order. `calibration_loss` and
    `score_information` can be slightly negative, and `decision_information` can exceed `score_information`.
    The decisions' figure runs high on few rows, and that of the scores counts only what this kind of
    calibrator can bring out.

    Examples:
        >>> import infometrics as im
        >>> found = im.decompose([0, 1, 1, 1] * 5, [1.0, 1.0, 0.75, 0.75] * 5, clip=0.01)
        >>> table = found.reliability(bins=4)
        >>> table.accuracy.tolist(), table.weight.tolist()
        ([nan, nan, 1.0, 0.5], [0.0, 0.0, 10.0, 10.0])
        >>> found.ece(bins=4)
        0.375

    See Also:
        - [`infometrics.decompose`][]: Makes one.
        - [`infometrics.plot.decomposition`][]: Draws it.
    """

    __slots__ = ("_found",)
    _Reliability = Reliability

    _found: Findings

    def __init__(self) -> None:
        raise TypeError("a Decomposition comes from decompose")

    @property
    def method(self) -> str:
        """The kind of calibrator behind the figures: "temperature" or "affine", also where "auto" chose."""
        return self._found.method

    @property
    def target_entropy(self) -> float:
        """H(T): what there is to know."""
        return self.confusion.target_entropy()

    @property
    def cross_entropy(self) -> float:
        """The mean loss of the scores as they are."""
        return self._found.cross_entropy

    @property
    def calibrated_cross_entropy(self) -> float:
        """The mean loss with each row calibrated by a fit to the other folds."""
        return self._found.calibrated_cross_entropy

    @property
    def calibration_loss(self) -> float:
        """`cross_entropy` less `calibrated_cross_entropy`: what recalibrating would win."""
        return self.cross_entropy - self.calibrated_cross_entropy

    @property
    def score_information(self) -> float:
        """H(T) less `calibrated_cross_entropy`: what the scores carry."""
        return self.target_entropy - self.calibrated_cross_entropy

    @property
    def decision_information(self) -> float:
        """I(T;Y): what the decisions keep."""
        return self.confusion.mutual_information()

    @property
    def confusion(self) -> ConfusionMatrix:
        """The matrix of the decisions."""
        return self._found.confusion

    def ece(self, bins: int | ArrayLike = 15, *, label: object = None) -> float:
        """The expected calibration error: the mean distance from confidence to accuracy, over the bins.

        The bins are those of `reliability`, and each counts by its weight.
        """
        return self._binned(bins, label).error

    def reliability(self, bins: int | ArrayLike = 15, *, label: object = None) -> Reliability:
        """The highest probability of each row, as scored, against how often its class is the true one.

        `bins` and `label` are those of `calibration_error`. Neither `y_pred` nor `clip` plays a part.

        Args:
            bins: A number of equal bins from 0 to 1, or their edges. A bin includes its upper edge.
            label: Take this class's probability as the confidence, and its share as the accuracy. With over
                32 classes, the array that `decompose` was given must still be unchanged.

        Returns:
            A table with the arrays `confidence`, `accuracy` and `weight`, which have an entry for each bin.
            The weight is a number of rows unless they are weighted. An empty bin has NaN in the other two.
        """
        return Reliability(*self._binned(bins, label)[:3])

    def _binned(self, bins: object, label: object) -> Binned:
        edges = checked_edges(bins)
        return binned(self._found.highest if label is None else self._of_class(label), edges)

    def _of_class(self, label: object) -> Judged:
        column, kept, highest = column_of(label, self.confusion.labels), self._found.kept, self._found.highest
        if kept is None or (probabilities := kept.probabilities(column)) is None:
            cause = "was pickled without them" if kept is None else "has an array that was changed since"
            raise ValueError(
                f"label= needs the scores, and this decomposition {cause}. Call decompose again, or "
                "calibration_error"
            )
        complements = None if highest.complements is None or column else np.ones(self._n, bool)
        return highest._replace(
            confidences=probabilities, hits=np.equal(kept.truth, column), complements=complements
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON values: one that is not finite is None. `ece` is that of 15 bins."""
        figures = {
            "target_entropy": self.target_entropy,
            "cross_entropy": self.cross_entropy,
            "calibrated_cross_entropy": self.calibrated_cross_entropy,
            "calibration_loss": self.calibration_loss,
            "score_information": self.score_information,
            "decision_information": self.decision_information,
            "ece": self.ece(),
            "ni": self.confusion.ni,
            "error_rate": self.confusion.error_rate,
            "reject_rate": self.confusion.reject_rate,
        }
        finite = {name: figure if math.isfinite(figure) else None for name, figure in figures.items()}
        return {"n": self._n, "method": self._found.method, "cv": self._found.cv, **finite}

    @property
    def _n(self) -> int:
        return len(self._found.highest.hits)

    def _account(self) -> list[tuple[str, float]]:
        return [
            ("what there is to know", self.target_entropy),
            ("what the scores carry", self.score_information),
            ("what miscalibration wastes", self.calibration_loss),
            ("what the decisions keep", self.decision_information),
        ]

    def _share(self, nats: float) -> str:
        return f"{nats / self.target_entropy:z.1%}" if self.target_entropy else "-"

    def _basis(self) -> str:
        folds = "fitted to the same rows" if self._found.cv is None else f"over {self._found.cv} folds"
        return f"{self._n:,} rows, {self._found.method} calibration {folds}"

    def _remarks(self) -> Iterator[str]:
        yield "These are separate estimates, so they need not add up or be in order."
        if self.cross_entropy > self.target_entropy:
            yield "As they are, the scores do worse than always answering with the classes' shares."
        if self._found.method == "affine" and self.calibration_loss < -_OVERFITTED * self.target_entropy:
            yield "Calibrating did harm. With few rows for each class, try method='temperature'."
        if (chance := self.confusion.chance_ni) >= _NOTABLE_CHANCE:
            yield f"On so few rows, even decisions shuffled at random would seem to keep {chance:.0%}."
        yield from (_REMARKS[ending] for ending in self._found.endings if ending in _REMARKS)

    def __repr__(self) -> str:
        details = [
            "the entropy of the true class",
            f"calibrated, their cross-entropy is {self.calibrated_cross_entropy:.4f}",
            f"as they are, it is {self.cross_entropy:.4f}",
            f"error rate {self.confusion.error_rate:.4f}, reject rate {self.confusion.reject_rate:.4f}",
        ]
        figures = [[name, f"{nats:z.4f}", self._share(nats)] for name, nats in self._account()]
        table = aligned([["", "nats", "share"], *figures])
        lines = [
            "  ".join([*row, detail]).rstrip() for row, detail in zip(table, ["", *details], strict=True)
        ]
        return "\n".join([f"Where the information goes: {self._basis()}", *lines, *self._remarks()])

    def __getstate__(self) -> dict[str, Any]:
        return self._found.to_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._found = Findings.from_state(state)


def decomposition_of(found: Findings) -> Decomposition:
    decomposition = object.__new__(Decomposition)
    decomposition._found = found
    return decomposition
