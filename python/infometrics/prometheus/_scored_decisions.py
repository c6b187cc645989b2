"""Reads decisions that come with their scores."""

from __future__ import annotations

import numpy as np

from infometrics import _native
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


def sum_decisions(
    model: Evaluator, from_logits: bool, y_pred: object, y_score: object
) -> tuple[list[int], int, dict[str, float]]:
    """The decisions in each column, the bad rows, and the scores' sums by the name of their counter.

    They are read under the settings of `model`, and nothing is added to that.
    """
    coder = model._decisions
    decisions, scores = _read(y_pred, y_score, coder.classes, model._columns)
    rows = len(scores)
    if model._settings().count_invalid:
        is_good = ~_native.check_scores(scores, from_logits, None)[0] & _is_known(decisions, coder)
        if not is_good.all():
            decisions.numbers, scores = decisions.numbers[is_good], scores[is_good]
    if not len(codes := coder.encode(decisions)):
        return [], rows, {}
    entropy, errors, weight = model._sum_doubts(scores, codes)
    totals = {"entropy_nats": entropy, "expected_errors": errors, "expected_weight": weight}
    return np.bincount(codes).tolist(), rows - len(codes), {"scored_decisions": len(codes), **totals}


def _read(y_pred: object, y_score: object, classes: Classes, watch: ColumnWatch) -> tuple[LabelColumn, Array]:
    """Flat decisions, and for each a row of scores, or the one score of the second of two classes."""
    decisions = as_label_column(MISSING if y_pred is None else y_pred, "y_pred")
    shape, rows = decisions.numbers.shape, decisions.numbers.size
    given, names = read_scores(y_score, not shape)
    watch.check(names, classes)
    scores = np.asarray(in_class_order(given, names, classes))
    if decisions.values is None:
        refuse_one_hot(None, decisions.numbers, len(classes))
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
