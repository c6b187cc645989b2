"""Rows whose true class is known, checked and ready for a search."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infometrics import _native
from infometrics._inputs.batch import Batch, read_batch
from infometrics._inputs.entries import Codes, Floats, Mask, to_float64
from infometrics._inputs.label_columns import LabelColumn
from infometrics._inputs.labels import Classes, Value, default_marker, plain_marker, plain_value
from infometrics._inputs.named_columns import implied_classes
from infometrics._metrics.confusion import count_batch
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules.inputs import Columns, TruthCoder, checked_classes, count, native_floats
from infometrics._rules.scores import Form, Reader, ReducedScores, label_rows

# The searches index rows with 32 bits.
_MOST_ROWS = 2**32 - 1


@dataclass(frozen=True)
class FittingRows:
    """The rows that are not ignored."""

    truth: Codes
    evidence: ReducedScores
    weights: Floats | None

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, kept: Mask) -> FittingRows:
        return FittingRows(
            self.truth[kept], self.evidence.take(kept), None if self.weights is None else self.weights[kept]
        )

    def has_one_class(self) -> bool:
        return bool(self.truth.min() == self.truth.max())

    def decided(self) -> tuple[Codes, Codes, Floats, Floats | None]:
        """The rows as the searches over a confidence take them."""
        assert self.evidence.decisions is not None
        return self.truth, self.evidence.decisions, self.evidence.score, self.weights

    def confusion(self, columns: Columns, labels: Classes) -> ConfusionMatrix:
        return count(self.truth, columns, self.weights, labels)


class Sample:
    """A batch whose classes may not be known yet, on its way to being `FittingRows`."""

    def __init__(
        self,
        y_true: object,
        y_score: object,
        y_pred: object,
        sample_weight: object,
        ignore_index: object = None,
    ) -> None:
        self._ignored = plain_marker(ignore_index, "ignore_index")
        self._batch = read_batch(y_true, y_score, y_pred, sample_weight)
        if self._batch.scores is None:
            raise TypeError("y_score is a NoneType; it must be an array or a list")
        self._scores = self._batch.scores

    @property
    def is_weighted(self) -> bool:
        return self._batch.weights is not None

    def form(self) -> Form:
        shape, decisions = self._scores.shape, self._batch.decisions
        has_columns = len(shape) > 1 and shape[-1] != 1
        if decisions is None:
            return "columns" if has_columns else "score"
        if has_columns and decisions.numbers.shape != shape:
            raise ValueError(f"y_score has shape {shape}; with y_pred it must be one confidence for each row")
        return "confidence"

    def classes(self, labels: object, reject: object) -> Classes:
        """`labels` if given, and otherwise what the arguments imply."""
        if labels is not None:
            return checked_classes(labels)
        truth, size = self._batch.truth, 2
        if self._batch.decisions is not None:
            if not (seen := self._classes_seen(reject)):
                raise ValueError("there are no rows")
            return seen
        if self.form() == "columns":
            if (named := implied_classes(self._batch.score_names, truth)) is not None:
                # Numbers keep their own order, which says which of two classes is the second.
                return checked_classes(named if _holds_strings(truth) else sorted(named))
            size = self._scores.shape[-1]
        if size == 2 and truth.holds_bools():
            return (False, True)
        return checked_classes(range(size))

    def _classes_seen(self, reject: object) -> Classes:
        def seen(batch: Batch, marker: Value | None) -> Classes:
            return count_batch(batch, None, marker, self._ignored, None)._classes

        batch = self._batch
        if reject is not None:
            return seen(batch, plain_value(reject, "reject"))
        marker = default_marker("" if _holds_strings(batch.truth) else 0)
        return seen(batch, None if marker in seen(batch._replace(decisions=batch.truth), None) else marker)

    def read(
        self, reader: Reader, *, with_probabilities: bool = False, with_ranks: bool = False
    ) -> FittingRows:
        labels, _, decided, weights, names = self._batch
        scores, shape = reader.arrange(self._scores, names, decided is not None)
        if len(scores) > _MOST_ROWS:
            raise ValueError(f"y_score has {len(scores)} rows; the limit for a rule is {_MOST_ROWS}")
        if weights is not None:
            if weights.shape not in (shape, (*shape, 1)):
                raise ValueError(f"sample_weight has shape {weights.shape}, but y_score calls for {shape}")
            weights = native_floats(to_float64(weights))
        truth = TruthCoder(reader.labels, ignore_index=self._ignored).encode(
            label_rows(labels, shape), weights
        )
        counted = None
        if weights is not None or self._ignored is not None:
            # In NumPy 1.24 the operators == and != swallow a MemoryError, where the functions raise it.
            counted = None if (is_counted := np.not_equal(truth, _native.IGNORED)).all() else is_counted
        decisions = None if decided is None else reader.encode(decided, shape, counted)
        if counted is not None:
            truth, weights = truth[counted], None if weights is None else weights[counted]
        if not len(truth):
            left = " of weight above 0" if self._ignored is None else " that are not ignored"
            raise ValueError("there are no rows" + ("" if counted is None else left))
        evidence = reader.read(
            np.asarray(scores),
            decisions,
            counted,
            with_probabilities=with_probabilities,
            with_ranks=with_ranks,
        )
        return FittingRows(truth, evidence, weights)


def _holds_strings(column: LabelColumn) -> bool:
    return any(isinstance(value, str) for value in column.values or ())
