"""The arguments of a call that hold rows, read once into arrays that the core can take."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from infometrics._inputs.arrays import optional_numbers
from infometrics._inputs.entries import Array, Scores
from infometrics._inputs.label_columns import LabelColumn, as_label_column
from infometrics._inputs.labels import Classes
from infometrics._inputs.lookalikes import refuse_one_hot
from infometrics._inputs.named_columns import Names, in_class_order, in_model_order, names_of, read_scores


class Batch(NamedTuple):
    """Truth, scores, decisions and weights. Nothing is checked yet but that each is of a readable type."""

    truth: LabelColumn
    scores: Scores | None = None
    decisions: LabelColumn | None = None
    weights: Array | None = None
    score_names: Names | None = None
    """The names of the scores' columns, until they are put in the classes' order."""

    def for_classes(self, classes: Classes, name: str = "y_score") -> Batch:
        """With the scores' columns in the order of these classes."""
        if self.scores is None or self.score_names is None:
            return self
        return self._replace(
            scores=in_class_order(self.scores, self.score_names, classes, name), score_names=None
        )

    def take(self, rows: Array) -> Batch:
        """These rows, numbered in C order over the leading axes. The shapes must have passed the core."""
        shape = tuple(length for length in self.truth.numbers.shape if length != 1) or (1,)
        places = np.unravel_index(rows, shape)

        def labels(column: LabelColumn) -> LabelColumn:
            return LabelColumn(column.name, column.numbers.reshape(shape)[places], column.values)

        scores, weights = self.scores, self.weights
        if weights is not None and weights.size != self.truth.numbers.size:
            weights = np.broadcast_to(weights, self.truth.numbers.shape)
        return Batch(
            labels(self.truth),
            None if scores is None else np.asarray(scores).reshape(*shape, -1)[places],
            None if self.decisions is None else labels(self.decisions),
            None if weights is None else weights.reshape(shape)[places],
        )


def read_batch(
    y_true: object,
    y_score: object,
    y_pred: object,
    sample_weight: object,
    axis: int = -1,
    classes: int | None = None,
) -> Batch:
    """None stands for an argument that is absent. Frames get their columns in the order of `y_true`'s."""
    return read_beside(
        as_label_column(y_true, "y_true"), y_true, y_score, y_pred, sample_weight, axis, classes
    )


def read_beside(
    truth: LabelColumn,
    y_true: object,
    y_score: object,
    y_pred: object,
    sample_weight: object,
    axis: int,
    classes: int | None,
    score_name: str = "y_score",
    pred_name: str = "y_pred",
) -> Batch:
    """`read_batch`, where `truth` has been read from `y_true` already. The classes' axis becomes the last."""
    decisions = None if y_pred is None else as_label_column(y_pred, pred_name)
    scores, score_names = None, None
    if y_score is not None:
        scores, score_names = read_scores(y_score, not truth.numbers.ndim, axis, score_name)
    weights = optional_numbers(sample_weight, "sample_weight")
    if truth.numbers.ndim == 2 and (names := names_of(y_true, truth.numbers.shape)):
        if decisions is not None:
            decisions.numbers = in_model_order(decisions.numbers, y_pred, pred_name, names)
        if scores is not None and scores.shape == truth.numbers.shape and decisions is not None:
            scores = in_model_order(scores, y_score, score_name, names)
        if weights is not None:
            weights = in_model_order(weights, sample_weight, "sample_weight", names)
    if decisions is not None and truth.numbers.ndim > 1 and truth.values is None is decisions.values:
        refuse_one_hot(truth.numbers, decisions.numbers, classes)
    return Batch(truth, scores, decisions, weights, score_names)
