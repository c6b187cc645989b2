"""scikit-learn's `log_loss`."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from infometrics import _native
from infometrics._inputs.entries import Array, is_bfloat16, to_float64
from infometrics._inputs.label_columns import LabelColumn
from infometrics._inputs.labels import Value, describe_classes
from infometrics.compat._inputs import (
    ArgumentError,
    check_same_length,
    codebook,
    one_for_each_row,
    read_classes,
    read_numbers,
    read_weights,
    refuse_where,
    sorted_classes,
    values_seen,
)


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> float:
    """Cross-entropy in nats, with probabilities clipped to [eps, 1 - eps] for their dtype's eps.

    The sum over 200,000 float16 probabilities of 0.5 is 138629.4, where scikit-learn 1.9.1 sums in float16
    and gives `inf`. A 2-D `y_true` must hold 0 and 1, where scikit-learn also takes other pairs of integers,
    as factors.

    Args:
        y_true: The true classes, or a matrix of 0 and 1 with a column for each class.
        y_proba: A column of probabilities for each class in sorted order, or the greater class's alone.
        normalize: True for the mean over the rows, False for the sum.
        sample_weight: A weight for each row.
        labels: The classes, for when `y_true` lacks some. They are sorted, with a warning if they were not.
        y_pred: The deprecated name of `y_proba`.

    Examples:
        >>> from infometrics import compat
        >>> round(compat.log_loss(["ham", "spam"], [[0.9, 0.1], [0.2, 0.8]]), 4)
        0.1643

    See Also:
        - [`infometrics.cross_entropy`][]: Takes logits too, and does not clip.
    """
    if not isinstance(normalize, (bool, np.bool_)):
        raise ArgumentError(f"normalize is {normalize!r:.60}; it must be True or False")
    if not (isinstance(y_pred, str) and y_pred == "deprecated"):
        if y_proba is not None:
            raise ValueError("y_pred is the deprecated name of y_proba; pass only y_proba")
        warnings.warn("y_pred is deprecated; pass the probabilities as y_proba", FutureWarning, stacklevel=2)
        y_proba = y_pred
    scores = read_numbers(y_proba, "y_proba")
    if scores.ndim not in (1, 2) or not scores.size:
        raise ArgumentError(
            f"y_proba has shape {scores.shape}; it must have one or two axes, and not be empty"
        )
    scores = scores.reshape(len(scores), -1)
    truth = read_classes(y_true, "y_true", numbers_as_text=False)
    weights, _ = read_weights(sample_weight)
    check_same_length(y_true=truth.numbers, y_proba=scores, sample_weight=weights)

    if truth.numbers.ndim == 2 and truth.numbers.shape[1] > 1:
        costs = _indicator_costs(truth, scores, labels)
    else:
        truth = one_for_each_row(truth)
        costs = _checked_costs(truth.numbers, _sorted_codes(truth, scores, labels), scores)
    if weights is None:
        return float(costs.mean() if normalize else costs.sum())
    costs *= weights
    return float(costs.sum()) / (float(weights.sum(dtype=np.float64)) if normalize else 1.0)


def _distinct(column: LabelColumn) -> dict[Any, Value]:
    return values_seen(
        column, _native.count_pairs(column.numbers, column.numbers, None, None, None).labels()[0]
    )


def _sorted_codes(truth: LabelColumn, scores: Array, labels: object) -> _native.Codebook:
    seen = _distinct(truth)
    classes = sorted_classes("y_true", seen.values()) if labels is None else _sorted_labels(labels)
    place = {label: index for index, label in enumerate(classes)}
    if unknown := [label for label in seen.values() if label not in place]:
        raise ValueError(
            f"y_true holds {unknown[0]!r:.60}, which is not in labels, {describe_classes(classes)}"
        )
    source, fix = ("y_true", "; pass them all as labels=") if labels is None else ("labels", "")
    if len(classes) != max(scores.shape[1], 2):
        raise ValueError(
            f"{source} holds the classes {describe_classes(classes)}, but y_proba has scores for "
            f"{max(scores.shape[1], 2)}{fix}"
        )
    if all(number == place[label] for number, label in seen.items()):
        return _native.Codebook(len(classes), None, None, None)
    return codebook(len(classes), {number: place[label] for number, label in seen.items()})


def _sorted_labels(labels: object) -> list[Value]:
    column = one_for_each_row(read_classes(labels, "labels", numbers_as_text=False))
    classes = sorted_classes("labels", _distinct(column).values())
    if len(classes) < len(column.numbers):
        raise ValueError("labels lists a class more than once")
    if classes != [column.value_at(row) for row in range(len(classes))]:
        warnings.warn(
            f"labels is not sorted; y_proba's columns are read as {describe_classes(classes)}",
            UserWarning,
            stacklevel=4,
        )
    return classes


def _checked_costs(classes: Array, codes: _native.Codebook, scores: Array, stacklevel: int = 3) -> Array:
    eps = _epsilon(scores.dtype)
    costs, out_of_range, sum_error = _native.clipped_costs(classes, codes, scores, eps)
    if out_of_range:
        wide = to_float64(scores)
        refuse_where(~((wide >= 0) & (wide <= 1)), wide, "y_proba", "a probability must be in [0, 1]")
    if sum_error > math.sqrt(eps) + 1e-8:
        warnings.warn(
            f"a row of y_proba has a sum {sum_error:.3g} away from 1; these may not be probabilities",
            UserWarning,
            stacklevel=stacklevel,
        )
    return costs


def _indicator_costs(truth: LabelColumn, scores: Array, labels: object) -> Array:
    """Each row costs the sum over the classes that it marks, which may be none or several."""
    marks, width = truth.numbers, max(scores.shape[1], 2)
    if truth.values is not None or not set(_distinct(truth)) <= {0, 1}:
        raise ValueError(f"y_true has shape {marks.shape}, so it must hold only 0 and 1")
    if labels is not None:
        raise ValueError("labels does not go with a y_true that has a column for each class")
    if marks.shape[1] != width:
        raise ValueError(f"y_true has {marks.shape[1]} columns, but y_proba has scores for {width} classes")
    marks = to_float64(marks) != 0 if is_bfloat16(marks.dtype) else marks.astype(bool, copy=False)
    indices, first = _native.Codebook(width, None, None, None), marks.argmax(axis=1)
    costs = _checked_costs(first, indices, scores, stacklevel=4)
    if np.count_nonzero(marks) == len(marks) and marks[np.arange(len(marks)), first].all():
        return costs
    rows, columns = np.nonzero(marks)
    # A marked class's probability, alone in its row, is read as the second of two classes'.
    is_binary = scores.shape[1] == 1
    picked = scores[rows, np.zeros_like(columns) if is_binary else columns]
    classes = columns if is_binary else np.ones_like(columns)
    terms = _native.clipped_costs(classes, indices, picked[:, None], _epsilon(scores.dtype))[0]
    return np.bincount(rows, terms, len(marks)).astype(np.float64, copy=False)


def _epsilon(dtype: np.dtype[Any]) -> float:
    if is_bfloat16(dtype):
        return 2.0**-7
    return float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)
