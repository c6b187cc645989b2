"""Rows whose true class is known, checked and ready for a search."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from infometrics._confusion import confusion_matrix
from infometrics._confusion_matrix import ConfusionMatrix
from infometrics._inputs.arrays import as_numbers, optional_numbers
from infometrics._inputs.entries import Codes, Floats, Mask, to_float64
from infometrics._inputs.label_columns import LabelColumn, as_label_column
from infometrics._inputs.labels import Classes, default_marker, plain_value
from infometrics._inputs.named_columns import implied_classes, names_of
from infometrics._rules.inputs import Columns, TruthCoder, checked_classes, count, native_floats
from infometrics._rules.scores import Evidence, Form, Reader, label_rows

# The searches index rows with 32 bits.
_MOST_ROWS = 2**32 - 1


@dataclass(frozen=True)
class Rows:
    """The rows of weight above 0."""

    truth: Codes
    evidence: Evidence
    weights: Floats | None

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, kept: Mask) -> Rows:
        return Rows(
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


@dataclass(frozen=True)
class Sample:
    """The arguments that hold rows, as users pass them."""

    y_true: Any
    y_score: Any
    y_pred: Any
    sample_weight: Any

    def form(self) -> Form:
        scores = as_numbers(self.y_score, "y_score")
        has_columns = scores.ndim > 1 and scores.shape[-1] != 1
        if self.y_pred is None:
            return "columns" if has_columns else "score"
        if has_columns and as_label_column(self.y_pred, "y_pred").numbers.shape != scores.shape:
            raise ValueError(
                f"y_score has shape {scores.shape}; with y_pred it must be one confidence for each row"
            )
        return "confidence"

    def classes(self, labels: object, reject: object) -> Classes:
        """`labels` if given, and otherwise what the arguments imply."""
        if labels is not None:
            return checked_classes(labels)
        truth = as_label_column(self.y_true, "y_true")
        if self.y_pred is not None:
            if not (seen := self._classes_seen(truth, reject)):
                raise ValueError("there are no rows")
            return seen
        size = 2
        if self.form() == "columns":
            shape = as_numbers(self.y_score, "y_score").shape
            if (named := implied_classes(names_of(self.y_score, shape), truth)) is not None:
                # Numbers keep their own order, which says which of two classes is the second.
                return checked_classes(named if _holds_strings(truth) else sorted(named))
            size = shape[-1]
        if size == 2 and truth.holds_bools():
            return (False, True)
        return checked_classes(range(size))

    def _classes_seen(self, truth: LabelColumn, reject: object) -> Classes:
        def seen(y_pred: object, marker: object) -> Classes:
            weights = self.sample_weight
            return confusion_matrix(self.y_true, y_pred, reject=marker, sample_weight=weights)._classes

        if reject is not None:
            return seen(self.y_pred, plain_value(reject, "reject"))
        marker = default_marker("" if _holds_strings(truth) else 0)
        return seen(self.y_pred, None if marker in seen(self.y_true, None) else marker)

    def read(self, reader: Reader, *, with_probabilities: bool = False) -> Rows:
        scores, shape = reader.arrange(self.y_score, self.y_pred)
        if len(scores) > _MOST_ROWS:
            raise ValueError(f"y_score has {len(scores)} rows; the limit for a rule is {_MOST_ROWS}")
        weights = optional_numbers(self.sample_weight, "sample_weight")
        if weights is not None:
            if weights.shape not in (shape, (*shape, 1)):
                raise ValueError(f"sample_weight has shape {weights.shape}, but y_score calls for {shape}")
            weights = native_floats(to_float64(weights))
        truth = TruthCoder(reader.labels).encode(
            label_rows(as_label_column(self.y_true, "y_true"), shape), weights
        )
        decisions = None if self.y_pred is None else reader.encode(self.y_pred, shape, weights)
        counted = None if weights is None or weights.all() else weights > 0
        if weights is not None and counted is not None:
            truth, weights = truth[counted], weights[counted]
        if not len(truth):
            raise ValueError("there are no rows" + ("" if weights is None else " of weight above 0"))
        return Rows(
            truth, reader.read(scores, decisions, counted, with_probabilities=with_probabilities), weights
        )


def _holds_strings(column: LabelColumn) -> bool:
    return any(isinstance(value, str) for value in column.values or ())
