"""Rows that have been checked and coded already, as those of a log are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from infometrics._inputs.arrays import both_columns
from infometrics._inputs.entries import Array


@dataclass(frozen=True)
class Predictions:
    """Classes are positions, and a reject is the position after the last. An unknown truth is negative."""

    truth: Array
    scores: Array | None = None
    decisions: Array | None = None
    confidences: Array | None = None
    weights: Array | None = None
    # The number of each row's segment, or one for them all.
    segments: Array | int = 0
    from_logits: bool = False

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def evidence(self) -> Array:
        """What a rule decides by."""
        evidence = self.confidences if self.scores is None else self.scores
        assert evidence is not None
        return evidence

    @property
    def known_confidences(self) -> Array:
        """A row that was rejected already may have none, and is the least confident of all."""
        assert self.confidences is not None
        return np.where(np.isnan(self.confidences), -np.inf, self.confidences)

    @cached_property
    def decided(self) -> Array:
        """The decisions, or else the class of the highest score, the first on a tie."""
        if self.decisions is not None:
            return self.decisions
        scores = self.evidence
        best = scores.argmax(axis=1) if scores.ndim == 2 else scores > (0 if self.from_logits else 0.5)
        return np.asarray(best, np.int32)

    @property
    def by_class(self) -> Array:
        """The scores with a column for each class."""
        return both_columns(self.evidence, self.from_logits)

    def with_scores_from_confidences(self) -> Predictions:
        """For two classes, where a confidence is the decided class's probability."""
        if self.scores is not None or self.confidences is None:
            return self
        scores = both_columns(self.confidences, from_logits=False)
        return replace(self, scores=np.where(self.decided[:, None] == 1, scores, scores[:, ::-1]))

    def take(self, indices: Array) -> Predictions:
        return replace(self, **{name: part[indices] for name, part in self._arrays.items()})

    def where(self, kept: Array) -> Predictions:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def by_segment(self) -> Iterator[tuple[int, Predictions]]:
        if isinstance(self.segments, int):
            yield self.segments, self
            return
        order = np.argsort(self.segments, kind="stable")
        numbers, starts = np.unique(self.segments[order], return_index=True)
        yield from zip(numbers.tolist(), map(self.take, np.split(order, starts[1:])), strict=False)

    @staticmethod
    def join(parts: Sequence[Predictions]) -> Predictions:
        first, arrays = parts[0], [part._arrays for part in parts]
        whole: dict[str, Any] = {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
        return replace(first, **whole)

    @property
    def _arrays(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
