"""Scores and what goes with them, in the form that the core's calibration reads."""

from __future__ import annotations

from typing import NamedTuple

from infometrics import _native
from infometrics._inputs.entries import Array, Scores


class ScoredRows(NamedTuple):
    """The binding reads these by name, and the core checks them."""

    scores: Scores
    classes: int
    from_logits: bool
    clip: float | None = None
    truth: tuple[Array, _native.Codebook] | None = None
    decisions: tuple[Array, _native.Codebook] | None = None
    weights: Array | None = None
    threads: int | None = None
