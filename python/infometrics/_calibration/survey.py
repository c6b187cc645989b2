"""One pass that notes, for each row, the probability that it states and whether that came true."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infometrics import _native
from infometrics._calibration.bins import Judged
from infometrics._inputs.arrays import is_one_score
from infometrics._inputs.entries import Codes, Floats, Mask, is_bfloat16
from infometrics._inputs.labels import describe_classes, plain_value
from infometrics._inputs.scored_rows import ScoredRows


class Survey(NamedTuple):
    """The columns of the core's `Survey`, for the rows that count."""

    classes: Codes
    weights: Floats
    confidences: Floats
    hits: Mask
    logs: Floats
    hashes: Codes

    def judged(self, rows: ScoredRows) -> Judged:
        complements = None
        if is_one_score(rows.scores) and not rows.from_logits:
            # These are the rows in which the first class is the one judged.
            complements = np.equal(np.equal(self.classes, 0), self.hits)
        dtype = np.dtype(np.float64) if rows.from_logits else rows.scores.dtype
        weights = None if rows.weights is None else self.weights
        precision = "bfloat16" if is_bfloat16(dtype) else dtype.name
        return Judged(self.confidences, self.hits, weights, complements, precision)


def surveyed(rows: ScoredRows, column: int | None = None) -> tuple[Survey, Mask]:
    """Of that column's class, or else of each row's highest; and which rows count."""
    survey = Survey(*_native.survey_rows(rows, column))
    counted = np.not_equal(survey.classes, _native.IGNORED)
    return survey if counted.all() else Survey._make(part[counted] for part in survey), counted


def column_of(label: object, classes: Sequence[object]) -> int:
    try:
        return classes.index(plain_value(label, "label"))
    except ValueError:
        raise ValueError(
            f"label is {label!r:.60}, not one of the labels {describe_classes(classes)}"
        ) from None
