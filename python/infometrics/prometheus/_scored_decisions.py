"""What decisions and their scores add up to before any truth is known."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infometrics import _native
from infometrics._calibration.rows import ScoredRows
from infometrics._inputs.entries import Array, is_bfloat16, to_float64
from infometrics._inputs.label_columns import Coder, LabelColumn, as_label_column
from infometrics._inputs.labels import MISSING, Classes
from infometrics._inputs.lookalikes import refuse_one_hot
from infometrics._inputs.named_columns import (
    ColumnWatch,
    in_class_order,
    in_model_order,
    names_of,
    read_scores,
)
from infometrics._totals.evaluator import Evaluator

# Single scores get their second column this many at a time, so that a large batch is not copied whole.
_ROWS_PER_STEP = 1 << 16


class DecisionSums(NamedTuple):
    counts: list[int]
    """The decisions in each column of the matrix."""
    invalid: int
    entropy: float
    expected_errors: float
    expected_weight: float
    """The total of the expected matrix. Rounded probabilities make it differ from the number of rows."""


def sum_decisions(model: Evaluator, from_logits: bool, y_pred: object, y_score: object) -> DecisionSums:
    """Reads the rows under the settings of `model`, and adds nothing to it."""
    coder, threads, classes = model._decisions, model._threads, len(model._classes)
    decisions, scores = _read(y_pred, y_score, coder.classes, model._columns)
    weights = None
    if model._settings().count_invalid:
        is_good = ~_native.check_scores(scores, from_logits, None)[0] & _is_known(decisions, coder)
        weights = None if is_good.all() else is_good
    codes = coder.encode(decisions, weights)
    counts = np.bincount(codes if weights is None else codes[weights], minlength=classes + 1).tolist()
    if not any(counts):
        return DecisionSums(counts, len(codes), 0.0, 0.0, 0.0)
    coded = decisions.numbers, coder.codebook(decisions)
    expected = _native.expected_confusion(
        ScoredRows(scores, classes, from_logits, decisions=coded, weights=weights, threads=threads)
    )
    entropy, total = _entropy(scores, from_logits, weights, threads), expected.total()
    return DecisionSums(counts, len(codes) - sum(counts), entropy, expected.rates().error_rate * total, total)


def _read(y_pred: object, y_score: object, classes: Classes, watch: ColumnWatch) -> tuple[LabelColumn, Array]:
    """Flat decisions, and for each a row of scores, or the one score of the second of two classes."""
    decisions = as_label_column(MISSING if y_pred is None else y_pred, "y_pred")
    shape, rows = decisions.numbers.shape, decisions.numbers.size
    scores, names = read_scores(y_score, not shape)
    watch.check(names, classes)
    scores = in_class_order(scores, names, classes)
    if decisions.values is None:
        refuse_one_hot(None, decisions.numbers)
    if scores.shape[-1:] == (len(classes),) and _squeezed(scores.shape[:-1]) == _squeezed(shape):
        scores = scores.reshape(rows, len(classes))
    elif (len(classes) == 2 or not rows) and _squeezed(scores.shape) == _squeezed(shape):
        if len(shape) == 2 and scores.shape == shape:
            scores = in_model_order(scores, y_score, "y_score", names_of(y_pred, shape), "y_pred")
        scores = scores.reshape(rows)
    else:
        single = f", or {shape} for the scores of the second class" if len(classes) == 2 else ""
        raise ValueError(
            f"y_score has shape {scores.shape}, but y_pred has shape {shape} and there are {len(classes)} "
            f"classes; it must have shape {(*shape, len(classes))}{single}"
        )
    return LabelColumn("y_pred", decisions.numbers.reshape(rows), decisions.values), scores


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _is_known(decisions: LabelColumn, coder: Coder) -> Array:
    """Whether each decision is a class or the reject marker."""
    numbers = to_float64(decisions.numbers) if is_bfloat16(decisions.numbers.dtype) else decisions.numbers
    distinct, places = np.unique(numbers, return_inverse=True)
    return np.array([decisions.value_of(number) in coder.codes for number in distinct.tolist()], bool)[places]


def _entropy(scores: Array, from_logits: bool, weights: Array | None, threads: int | None) -> float:
    def of_step(start: int) -> float:
        step = slice(start, start + _ROWS_PER_STEP)
        rows = scores[step] if scores.ndim == 2 else _both_columns(to_float64(scores[step]), from_logits)
        counted = None if weights is None else weights[step]
        return float(_native.entropy(rows, from_logits, counted, math.e, "sum", -1, threads))

    return math.fsum(map(of_step, range(0, len(scores), _ROWS_PER_STEP)))


def _both_columns(second: Array, from_logits: bool) -> Array:
    """The higher logit becomes 0, since a single one may be +inf and one in a row may not."""
    if from_logits:
        return np.stack([-second, second], axis=1).clip(None, 0.0)
    return np.stack([1 - second, second], axis=1).clip(0.0, 1.0)
