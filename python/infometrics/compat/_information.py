"""scikit-learn's `mutual_info_score` and `normalized_mutual_info_score`."""

from __future__ import annotations

import itertools
import math
import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infometrics import _native
from infometrics._inputs.entries import Array, is_bfloat16, to_float64
from infometrics.compat._inputs import (
    check_choice,
    check_same_length,
    codebook,
    is_sparse,
    read_labels,
    read_numbers,
    values_seen,
)

if TYPE_CHECKING:
    # The counted pairs, and the distinct numbers on each side.
    Counted = tuple[_native.Pairs, tuple[list[Any], list[Any]]]


def mutual_info_score(labels_true: Any, labels_pred: Any, *, contingency: Any = None) -> float:
    """The mutual information of two labelings of the same rows, in nats.

    Fractions in `contingency` are kept, so `[[2.4, 0.6], [0.6, 2.4]]` gives 0.193. scikit-learn 1.9.1 cuts
    them off and gives 0.693. A negative count raises `ValueError`, where scikit-learn gives NaN.

    Args:
        labels_true: One labeling. Its labels need have nothing in common with the other's.
        labels_pred: The other.
        contingency: A dense or SciPy sparse table of counts, to use instead of the labelings.

    Examples:
        >>> from infometrics import compat
        >>> round(compat.mutual_info_score([0, 0, 1, 1], ["b", "b", "a", "a"]), 4)
        0.6931
        >>> round(compat.mutual_info_score(None, None, contingency=[[4, 1], [1, 4]]), 4)
        0.1927
    """
    if contingency is None:
        counted = _count_labels(labels_true, labels_pred)
    else:
        table = contingency.tocoo() if is_sparse(contingency) else read_numbers(contingency, "contingency")
        counted = _count_cells(table)
        if 1 in table.shape:
            return 0.0
    if not counted[1][0]:
        raise ValueError("there are no rows, and the mutual information of none is undefined")
    return _information(counted).in_base(math.e).mutual


def normalized_mutual_info_score(
    labels_true: Any,
    labels_pred: Any,
    *,
    average_method: Literal["min", "geometric", "arithmetic", "max"] = "arithmetic",
) -> float:
    """Mutual information over a mean of the two labelings' entropies.

    It is 1 if neither labeling splits the rows, and 0 if only one does.

    Args:
        labels_true: One labeling. Its labels need have nothing in common with the other's.
        labels_pred: The other.
        average_method: Which mean to divide by.

    Examples:
        >>> from infometrics import compat
        >>> compat.normalized_mutual_info_score([0, 0, 1], ["b", "b", "a"])
        1.0

    See Also:
        - [`infometrics.normalized_information`][]: Divides by the entropy of the truth alone.
    """
    check_choice(average_method, "average_method", ("min", "geometric", "arithmetic", "max"))
    counted = _count_labels(labels_true, labels_pred)
    fewer, more = sorted(map(len, counted[1]))
    if fewer <= 1:
        return 1.0 if more <= 1 else 0.0
    return _information(counted).normalized(average_method)


def _count(first: Array, second: Array, weights: Array | None = None) -> Counted:
    pairs = _native.count_pairs(first, second, weights, None, None)
    return pairs, pairs.labels()


def _count_labels(labels_true: object, labels_pred: object) -> Counted:
    columns = read_labels(labels_true, "labels_true"), read_labels(labels_pred, "labels_pred")
    for column in columns:
        if column.numbers.ndim != 1:
            raise ValueError(f"{column.name} has shape {column.numbers.shape}; it must be one-dimensional")
    first, second = (column.numbers for column in columns)
    check_same_length(labels_true=first, labels_pred=second)
    counted = _count(first, second)
    continuous = [
        column.name
        for column, numbers in zip(columns, counted[1], strict=True)
        if (column.values is not None or column.numbers.dtype.kind not in "biu")
        and any(isinstance(value, float) for value in values_seen(column, numbers).values())
    ]
    if not continuous:
        return counted
    warnings.warn(
        f"{continuous[0]} holds continuous values, each of which counts as a cluster",
        UserWarning,
        stacklevel=3,
    )
    return _count(_ranks(first), _ranks(second))


def _ranks(numbers: Array) -> Array:
    return np.unique(to_float64(numbers) if is_bfloat16(numbers.dtype) else numbers, return_inverse=True)[1]


def _count_cells(table: Any) -> Counted:
    if len(table.shape) != 2 or 0 in table.shape:
        raise ValueError(f"contingency has shape {table.shape}; it must be a table of at least one cell")
    if is_sparse(table):
        rows, columns, counts = table.row, table.col, read_numbers(table.data, "contingency")
    else:
        table = to_float64(table) if is_bfloat16(table.dtype) else table
        rows, columns = np.nonzero(table)
        counts = table[rows, columns]
    if (is_bad := ~np.isfinite(counts) | (counts < 0)).any():
        cell = is_bad.argmax()
        raise ValueError(
            f"contingency: row {rows[cell]}, column {columns[cell]} is {counts[cell]}; "
            "a count must be finite and not negative"
        )
    if counts.dtype.kind in "iu" and int(counts.max(initial=0)) > 2**53:
        # Weights are float64, so each count goes in as two that it holds exactly.
        low = counts & counts.dtype.type(2**32 - 1)
        rows, columns, counts = np.tile(rows, 2), np.tile(columns, 2), np.concatenate([counts - low, low])
    return _count(rows, columns, counts)


def _information(counted: Counted) -> _native.Information:
    pairs, sides = counted
    size = max(map(len, sides))
    table = pairs.table(*(codebook(size, dict(zip(numbers, itertools.count()))) for numbers in sides))
    assert table is not None, "every label that was counted has a code"
    return table.information()
