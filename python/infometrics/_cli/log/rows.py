"""A log's rows as checked arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..cells.classes import Codes
from ..cells.floats import Floats


@dataclass(frozen=True)
class Predictions:
    """Valid rows. Classes are positions in the log's labels, and a reject is the position after the last."""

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

    def take(self, indices: NDArray[np.intp]) -> "Predictions":
        return Predictions(**{name: part[indices] for name, part in vars(self).items() if part is not None})

    @staticmethod
    def join(parts: "Sequence[Predictions]") -> "Predictions":
        """The rows end to end, without their segments."""
        names = [name for name, part in vars(parts[0]).items() if isinstance(part, np.ndarray)]
        whole: dict[str, Any] = {name: np.concatenate([vars(rows)[name] for rows in parts]) for name in names}
        return Predictions(**whole)
