"""A log's rows as checked arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..._inputs.arrays import both_columns
from ..cells.classes import Codes
from ..cells.floats import Floats


@dataclass(frozen=True)
class Predictions:
    """Valid rows. Classes are positions in the log's labels, and a reject is the position after the last.

    A truth that is not known yet is `NO_VALUE`.
    """

    truth: Codes
    scores: Floats | None = None
    decisions: Codes | None = None
    confidences: Floats | None = None
    weights: Floats | None = None
    segments: pl.DataFrame | None = None

    @property
    def evidence(self) -> Floats:
        """What a rule decides by."""
        evidence = self.confidences if self.scores is None else self.scores
        assert evidence is not None
        return evidence

    def decided(self, from_logits: bool) -> Codes:
        """The decisions, or else the class of the highest score, the first on a tie."""
        if self.decisions is not None:
            return self.decisions
        scores = self.evidence
        best = scores.argmax(axis=1) if scores.ndim == 2 else scores > (0 if from_logits else 0.5)
        return best.astype(np.int32)

    def by_class(self, from_logits: bool) -> Floats:
        """The scores with a column for each class."""
        return both_columns(self.evidence, from_logits)

    def take(self, indices: NDArray[np.intp]) -> "Predictions":
        return Predictions(**{name: part[indices] for name, part in vars(self).items() if part is not None})

    @staticmethod
    def join(parts: "Sequence[Predictions]") -> "Predictions":
        """The rows end to end, without their segments."""
        names = [name for name, part in vars(parts[0]).items() if isinstance(part, np.ndarray)]
        whole: dict[str, Any] = {name: np.concatenate([vars(rows)[name] for rows in parts]) for name in names}
        return Predictions(**whole)
