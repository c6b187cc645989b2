"""A fitted calibrator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics import _native
from infometrics._calibration import stored
from infometrics._inputs.labels import Label, describe_classes
from infometrics._inputs.named_columns import in_class_order, read_scores
from infometrics._inputs.scored_rows import ScoredRows

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Calibrator:
    """Turns a model's scores into the probabilities softmax(log p / temperature + bias).

    `fit_calibrator` and `from_json` make one. It is immutable, pickles, and compares with `==`. It keeps the
    `from_logits` and `clip` that it was fitted with, and reads new scores in the same way.

    Examples:
        >>> import infometrics as im
        >>> y_true, y_score = ["ok", "ok", "ok", "spam"], [0.5, 0.5, 0.5, 0.5]
        >>> calibrator = im.fit_calibrator(y_true, y_score, labels=["ok", "spam"], method="affine")
        >>> calibrator.predict_proba([[0.5, 0.5]]).round(3).tolist()
        [[0.75, 0.25]]
        >>> im.Calibrator.from_json(calibrator.to_json()) == calibrator
        True

    See Also:
        - [`infometrics.fit_calibrator`][]: Fits one.
    """

    __slots__ = ("_bias", "_parts")

    _bias: NDArray[np.float64]
    _parts: stored.Parts

    def __init__(self) -> None:
        raise TypeError("a Calibrator comes from fit_calibrator or Calibrator.from_json")

    @property
    def temperature(self) -> float:
        """Above 1 it softens the scores, and below 1 it sharpens them."""
        return self._parts.temperature

    @property
    def bias(self) -> NDArray[np.float64]:
        """A read-only entry for each class. A fit gives entries that sum to 0, or zeros."""
        return self._bias

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes, in column order."""
        return tuple(self._parts.labels)

    def predict_proba(self, y_score: Any) -> NDArray[np.float64]:
        """The calibrated probabilities, as a float64 array shaped like `y_score`.

        With two classes a scalar or 1-D score is the second class's, and so is its result. A data frame's
        columns are matched to the labels by name, and come out in the labels' order. A masked class keeps
        probability 0, unless the calibrator has a `clip`.
        """
        classes, from_logits, clip, temperature, _ = self._parts
        scores = in_class_order(*read_scores(y_score, is_one_row=len(classes) > 2), classes)
        rows = ScoredRows(scores, len(classes), from_logits, clip)
        return _native.calibrate(rows, temperature, self._bias).reshape(scores.shape)

    def to_json(self) -> str:
        """The calibrator in a versioned format, which keeps every bit."""
        return stored.dumps(self._parts)

    @classmethod
    def from_json(cls, text: str | bytes) -> Calibrator:
        """The calibrator that `to_json` wrote. Anything else raises `ValueError`."""
        return calibrator_of(stored.loads(text), cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Calibrator):
            return NotImplemented
        return (self.labels, self._parts[1:]) == (other.labels, other._parts[1:])

    def __hash__(self) -> int:
        return hash((self.labels, self._parts[1:]))

    def __repr__(self) -> str:
        bias = (
            f"bias from {self._bias.min():.4g} to {self._bias.max():.4g}" if self._bias.any() else "no bias"
        )
        return (
            f"<Calibrator of {'logits' if self._parts.from_logits else 'probabilities'} for the labels "
            f"{describe_classes(self._parts.labels)}: temperature {self.temperature:.4g}, {bias}>"
        )


def calibrator_of(parts: stored.Parts, cls: type[Calibrator] = Calibrator) -> Calibrator:
    calibrator = object.__new__(cls)
    calibrator._parts, calibrator._bias = parts, np.array(parts.bias, np.float64)
    calibrator._bias.flags.writeable = False
    return calibrator
