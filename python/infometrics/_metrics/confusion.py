"""From true classes and decisions to a confusion matrix and its NI."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from infometrics import _native
from infometrics._inputs.batch import Batch, read_batch
from infometrics._inputs.label_columns import Coder, LabelColumn
from infometrics._inputs.labels import (
    Classes,
    Value,
    as_classes,
    check_class_count,
    check_one_type,
    compact,
    plain_marker,
)
from infometrics._metrics.matrix import ConfusionMatrix, wrap_table

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Any] | None = None,
    reject: object = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    threads: int | None = None,
) -> ConfusionMatrix:
    """Count true classes against decisions, with a last column for the rejects.

    Args:
        y_true: The true classes: integers, bools, strings or categoricals.
        y_pred: The decisions, shaped like `y_true`: a class, or the `reject` marker.
        labels: The classes in order, at most 1,048,576. Without it, the sorted union of those seen.
        reject: The value in `y_pred` that means "abstained". `math.nan` means any missing value.
        sample_weight: A weight for each row. A row of weight 0 adds nothing, not even its class.
        ignore_index: Rows whose `y_true` equals this add nothing.
        threads: The most threads to use. The result has the same bits for any number.

    Raises:
        ValueError: A value or shape is bad. The message names the argument and the first bad row.
        TypeError: An argument is of the wrong type.

    Examples:
        >>> import infometrics as im
        >>> matrix = im.confusion_matrix(["a", "a", "b"], ["a", "unsure", "b"], reject="unsure")
        >>> matrix.labels, matrix.counts.tolist()
        (('a', 'b'), [[1, 0, 1], [0, 1, 0]])

    See Also:
        - [`infometrics.ConfusionMatrix`][]: The result, with NI and the rates.
    """
    marker, ignored = plain_marker(reject, "reject"), plain_marker(ignore_index, "ignore_index")
    classes = None if labels is None else as_classes(labels, marker)
    return count_batch(read_batch(y_true, None, y_pred, sample_weight), classes, marker, ignored, threads)


def normalized_information(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Iterable[Any] | None = None,
    reject: object = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    threads: int | None = None,
) -> float:
    """NI = I(T;Y) / H(T): the share of the truth's information that the decisions carry.

    The arguments are those of `confusion_matrix`. With fewer than two true classes NI is undefined:
    the result is NaN, with a `RuntimeWarning`. NI cannot tell columns apart and runs high on few
    rows, so read it beside the error rate, the reject rate and n, which `confusion_matrix` gives.

    Examples:
        >>> import infometrics as im
        >>> im.normalized_information([0, 0, 1, 1], [0, 0, 1, 1])
        1.0
        >>> round(im.normalized_information([0, 0, 1, 1], [0, -1, -1, 1], reject=-1), 4)
        0.5

    See Also:
        - [`infometrics.confusion_matrix`][]: The matrix behind the figure.
    """
    ni = confusion_matrix(
        y_true,
        y_pred,
        labels=labels,
        reject=reject,
        sample_weight=sample_weight,
        ignore_index=ignore_index,
        threads=threads,
    ).ni
    if math.isnan(ni):
        warnings.warn("NI is undefined: fewer than two true classes occur", RuntimeWarning, stacklevel=2)
    return ni


def count_batch(
    batch: Batch, classes: Classes | None, marker: Value | None, ignored: Value | None, threads: int | None
) -> ConfusionMatrix:
    """`confusion_matrix` of rows that have been read."""
    truth, decisions, weights = batch.truth, batch.decisions, batch.weights
    if decisions is None:
        raise TypeError("y_pred is a NoneType; it must be an array or a list")
    arrays = truth.numbers, decisions.numbers, weights
    pairs = _native.count_pairs(*arrays, truth.number_of(ignored), threads)
    if classes is None:
        classes = classes_seen(pairs, truth, decisions, marker)
    coders = Coder(classes, ignore_index=ignored), Coder(classes, reject=marker)
    codebooks = coders[0].codebook(truth), coders[1].codebook(decisions)
    if (table := pairs.table(*codebooks)) is not None:
        return wrap_table(table, classes)
    try:
        _native.check_pairs(*arrays, *codebooks)
    except _native.LabelError as error:
        name, row = error.args
        if name == "y_pred":
            raise coders[1].refusal(decisions, row) from None
        if marker is not None and truth.value_at(row) == marker:
            raise ValueError(
                f"y_true: row {row} is the reject marker {marker!r:.60}, which may not be a class"
            ) from None
        raise coders[0].refusal(truth, row) from None
    raise ValueError("y_true or y_pred was changed by another thread during the call")


def classes_seen(
    pairs: _native.Pairs, truth: LabelColumn, decisions: LabelColumn, reject: Value | None
) -> Classes:
    """The sorted labels that occur. Whatever cannot be a class is left for its row's error."""
    seen: set[Any] = set()
    for column, numbers in zip((truth, decisions), pairs.labels(), strict=True):
        values = column.values
        seen.update(numbers if values is None else [values[int(number)] for number in numbers])
    seen.discard(reject)
    # In a call on a few rows, a look at each label would take longer than the counting.
    kinds = set(map(type, seen))
    labels = [value for value in seen if not isinstance(value, float)] if float in kinds else list(seen)
    check_class_count(len(labels))
    if len(kinds) > 1:
        check_one_type(labels, "y_true and y_pred")
    labels.sort()
    if truth.holds_bools() and set(labels) <= {0, 1}:
        return compact(tuple(map(bool, labels)))
    if int not in kinds:
        return compact(tuple(labels))
    labels = list(map(int, labels))
    return range(len(labels)) if (labels[0], labels[-1]) == (0, len(labels) - 1) else as_classes(labels)
