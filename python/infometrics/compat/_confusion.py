"""scikit-learn's `confusion_matrix`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infometrics import _native
from infometrics._inputs.entries import Array
from infometrics._inputs.label_columns import as_label_column
from infometrics._inputs.labels import Value, check_class_count
from infometrics.compat._inputs import (
    check_array_like,
    check_choice,
    check_same_length,
    codebook,
    one_for_each_row,
    read_classes,
    read_weights,
    sorted_classes,
    values_seen,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

# 2**32 whole weights of this many bits have a sum that float64 holds exactly.
_DIGIT_BITS = 21


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> NDArray[Any]:
    """The square matrix whose cell (i, j) counts the rows of true class i that were decided as j.

    If a sum of integer weights does not fit int64, the array has dtype object. So two weights of 2⁶³ - 1 in
    one cell give 2⁶⁴ - 2, where scikit-learn 1.9.1 gives -2.

    Args:
        y_true: The true classes.
        y_pred: The decisions.
        labels: The classes to show, in order; rows with any other are left out. By default, all, sorted.
        sample_weight: A weight for each row. Integer weights give int64, and others float64.
        normalize: Divide by the totals of the rows ("true"), the columns ("pred") or the matrix ("all").

    Examples:
        >>> from infometrics import compat
        >>> compat.confusion_matrix([0, 1, 1], [0, 0, 1]).tolist()
        [[1, 0], [1, 1]]

    See Also:
        - [`infometrics.confusion_matrix`][]: Adds a reject column and NI.
    """
    check_choice(normalize, "normalize", ("true", "pred", "all", None))
    truth = one_for_each_row(read_classes(y_true, "y_true"))
    decisions = one_for_each_row(read_classes(y_pred, "y_pred"))
    weights, lowest = read_weights(sample_weight)
    check_same_length(y_true=truth.numbers, y_pred=decisions.numbers, sample_weight=weights)
    if not len(truth.numbers):
        raise ValueError("y_true and y_pred are empty; there must be at least one row")

    # A row of weight 0 still names a class, so only positive weights can ride in this pass.
    in_one_pass = weights is not None and weights.dtype.kind == "f" and lowest > 0
    pairs = _native.count_pairs(
        truth.numbers, decisions.numbers, weights if in_one_pass else None, None, None
    )
    true_values, decided_values = map(values_seen, (truth, decisions), pairs.labels())
    classes = sorted_classes("y_true and y_pred", [*true_values.values(), *decided_values.values()])
    if labels is not None:
        classes = _chosen_classes(labels, set(true_values.values()))
    check_class_count(size := len(classes))
    place = {label: index for index, label in enumerate(classes)}
    rows = codebook(
        size, {number: place.get(label, _native.IGNORED) for number, label in true_values.items()}
    )
    columns = codebook(size, {number: place.get(label, size) for number, label in decided_values.items()})

    def weigh(part: Array) -> Array:
        weighed = _native.count_pairs(truth.numbers, decisions.numbers, part, None, None)
        return _square(weighed.table(rows, columns), np.float64)

    if weights is None or in_one_pass:
        matrix = _square(pairs.table(rows, columns), np.float64 if in_one_pass else np.int64)
    else:
        matrix = _weighted(weigh, weights, lowest)
    if normalize is not None:
        matrix = matrix.astype(np.float64)
        with np.errstate(all="ignore"):
            totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
            matrix = np.nan_to_num(matrix / totals)
    if size == 1:
        warnings.warn(
            "there is only one class, so the matrix is 1 × 1; pass labels= to get a row for every class",
            UserWarning,
            stacklevel=2,
        )
    return matrix


def _chosen_classes(labels: object, true_classes: set[Value]) -> list[Value]:
    check_array_like(labels, "labels")
    column = as_label_column(labels, "labels")
    classes = [column.value_of(number) for number in column.numbers.ravel().tolist()]
    if not classes:
        raise ValueError("labels is empty; it must list at least one class")
    if true_classes.isdisjoint(classes):
        raise ValueError("none of labels occurs in y_true")
    return classes


def _square(table: _native.Table | None, dtype: type) -> Array:
    """The table without its last column, which took the decisions outside `labels`."""
    if table is None:
        raise ValueError("y_true or y_pred was changed by another thread during the call")
    rows, columns, amounts = table.cells()
    matrix: Array = np.zeros((table.classes, table.classes), dtype)
    shown = columns < table.classes
    matrix[rows[shown], columns[shown]] = amounts[shown]
    return matrix


def _weighted(weigh: Callable[[Array], Array], weights: Array, lowest: float) -> Array:
    """`weigh` takes no negative weight and rounds to float64, so it is given the weights in parts."""
    is_whole = weights.dtype.kind != "f"
    if is_whole and max(-int(lowest), int(weights.max())) * len(weights) > 2**53:
        return _weighted_by_digits(weigh, weights)
    if lowest < 0:
        wide = weights.astype(np.float64)
        matrix = weigh(np.maximum(wide, 0)) - weigh(np.maximum(-wide, 0))
    else:
        matrix = weigh(weights)
    return matrix.astype(np.int64) if is_whole else matrix


def _weighted_by_digits(weigh: Callable[[Array], Array], weights: Array) -> Array:
    """Exact totals: int64, or Python integers if one does not fit."""
    bits = weights.astype(np.uint64)
    total: Array = -(weigh(weights < 0).astype(np.int64).astype(object) << 64)
    for shift in range(0, 64, _DIGIT_BITS):
        digits = (bits >> np.uint64(shift)) & np.uint64(2**_DIGIT_BITS - 1)
        total += weigh(digits).astype(np.int64).astype(object) << shift
    return total.astype(np.int64) if total.min() >= -(2**63) and total.max() < 2**63 else total
