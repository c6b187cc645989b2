"""The scores that a decomposition keeps, so that it can judge any one class later."""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

import numpy as np

from infometrics._calibration.survey import Survey, surveyed
from infometrics._inputs.entries import (
    BFLOAT16,
    Codes,
    Floats,
    Mask,
    Scores,
    is_bfloat16,
    is_withdrawn,
)
from infometrics._inputs.scored_rows import ScoredRows

# Wider scores can fill most of the memory, so the caller's own array is kept, and checked when it is used.
_MOST_CLASSES_COPIED = 32


class KeptScores(NamedTuple):
    scores: Scores
    classes: int
    from_logits: bool
    counted: Mask
    """In the shape of the rows."""
    truth: Codes
    """The true class of each counted row."""
    checksum: int | None
    """Of the counted rows, if `scores` is the caller's array."""

    @classmethod
    def of(cls, rows: ScoredRows, survey: Survey, counted: Mask) -> KeptScores:
        assert rows.truth is not None
        is_copied = rows.classes <= _MOST_CLASSES_COPIED
        return cls(
            np.array(rows.scores) if is_copied else rows.scores,
            rows.classes,
            bool(rows.from_logits),
            counted.reshape(rows.truth[0].shape),
            survey.classes,
            None if is_copied else zlib.crc32(survey.hashes.data),
        )

    def probabilities(self, column: int) -> Floats | None:
        """That class's, in the counted rows. None if the caller has written over the scores."""
        if is_withdrawn(self.scores):
            return None
        rows = ScoredRows(self.scores, self.classes, self.from_logits, weights=self.counted)
        try:
            survey = surveyed(rows, column)[0]
        except ValueError:
            return None
        return survey.confidences if self.checksum in (None, zlib.crc32(survey.hashes.data)) else None

    def to_state(self) -> dict[str, Any] | None:
        """As bytes, since NumPy 1 cannot load the arrays that NumPy 2 pickles."""
        if self.checksum is not None and self.probabilities(0) is None:
            return None
        return {
            "scores": np.asarray(self.scores).tobytes(),
            "dtype": "bfloat16" if is_bfloat16(self.scores.dtype) else self.scores.dtype.str,
            "shape": self.scores.shape,
            "from_logits": self.from_logits,
            "counted": self.counted.tobytes(),
            "row_shape": self.counted.shape,
            "truth": self.truth.astype("<u4", copy=False).tobytes(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], classes: int) -> KeptScores:
        dtype = BFLOAT16 if state["dtype"] == "bfloat16" else np.dtype(state["dtype"])
        return cls(
            np.frombuffer(state["scores"], dtype).reshape(state["shape"]),
            classes,
            state["from_logits"],
            np.frombuffer(state["counted"], bool).reshape(state["row_shape"]),
            np.frombuffer(state["truth"], "<u4").astype(np.uint32),
            None,
        )
