"""Cross-entropy, perplexity, entropy and KL divergence."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from infometrics import _native
from infometrics._arrays import READABLE, as_numbers, optional_numbers, position
from infometrics._label_columns import Coder, LabelColumn, as_label_column
from infometrics._labels import MISSING, Classes, as_classes, describe_classes, plain_marker, plain_value

if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    from numpy.typing import ArrayLike, NDArray

    from infometrics._arrays import Array

    Terms = NDArray[np.float64]
    Reduction = Literal["mean", "sum", "none"]

    # The overloads below only tell a float from an array; these spare them the repetition.
    class _Common(TypedDict, total=False):
        from_logits: bool
        base: float
        threads: int | None

    class _Entropy(_Common, total=False):
        axis: int

    class _Divergence(_Entropy, total=False):
        sample_weight: ArrayLike | None

    class _Binary(_Common, total=False):
        labels: Iterable[Any] | None
        sample_weight: ArrayLike | None
        ignore_index: object
        clip: float | None

    class _CrossEntropy(_Binary, total=False):
        class_weight: ArrayLike | Mapping[Any, float] | None
        label_smoothing: float
        axis: int
        validate: bool


@overload
def cross_entropy(
    y_true: Any, y_score: Any, *, reduction: Literal["mean", "sum"] = ..., **options: Unpack[_CrossEntropy]
) -> float: ...
@overload
def cross_entropy(
    y_true: Any, y_score: Any, *, reduction: Literal["none"], **options: Unpack[_CrossEntropy]
) -> Terms: ...
def cross_entropy(
    y_true: Any,
    y_score: Any,
    *,
    from_logits: bool = False,
    labels: Iterable[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ArrayLike | Mapping[Any, float] | None = None,
    ignore_index: object = None,
    label_smoothing: float = 0.0,
    clip: float | None = None,
    base: float = math.e,
    reduction: Reduction = "mean",
    axis: int = -1,
    validate: bool = True,
    threads: int | None = None,
) -> float | Terms:
    """The cross-entropy -(1/N) Σᵢ Σₖ tᵢₖ log yᵢₖ of a model's scores against the truth.

    Args:
        y_true: A class for each row, or a distribution (one-hot or soft) shaped like `y_score`.
        y_score: Probabilities, or logits with `from_logits=True`, with any number of leading axes.
        from_logits: The scores are logits, in which `-inf` masks a class. This is never guessed.
        labels: The classes in column order. Without it, labels are column indices.
        sample_weight: A weight for each row. A row of weight 0 is not looked at.
        class_weight: A factor for each class's term, in column order or as a mapping from labels.
            The mean then divides by the total weight of the true classes, as PyTorch's does.
        ignore_index: Rows whose `y_true` equals this add nothing.
        label_smoothing: The share of the target that is spread evenly over all classes.
        clip: Raise every probability below this to it. Without it, probability 0 costs `inf`.
        base: The base of the logarithm: e for nats, 2 for bits.
        reduction: "mean" or "sum" for a float, "none" for a float64 array of the weighted terms.
        axis: The axis of `y_score` that holds the classes.
        validate: False skips the check of whole probability rows; the entries used are still checked.
        threads: The most threads to use. The result has the same bits for any number.

    Raises:
        ValueError: A value or shape is bad. The message names the argument and the first bad row.
        TypeError: An argument is of the wrong type.
    """
    scores = as_numbers(y_score, "y_score")
    classes = None if labels is None else as_classes(labels)
    if ignore_index is not None:
        ignore_index = plain_value(ignore_index, "ignore_index")
    if classes is None and type(y_true) is np.ndarray and y_true.dtype.char in READABLE:
        truth, codebook = y_true, None
    else:
        truth, codebook = _targets(y_true, scores, classes, ignore_index, axis)
    if sample_weight is not None:
        sample_weight = as_numbers(sample_weight, "sample_weight")
    if class_weight is not None:
        class_weight = _class_weights(class_weight, classes or _column_indices(scores, axis))
    try:
        return _native.cross_entropy(
            truth, scores, codebook, from_logits, sample_weight, class_weight, ignore_index,
            label_smoothing, clip, base, reduction, axis, validate, threads,
        )  # fmt: skip
    except _native.LabelError as error:
        coder = Coder(classes or _column_indices(scores, axis))
        raise coder.refusal(as_label_column(y_true, "y_true"), error.args[1]) from None


@overload
def binary_cross_entropy(
    y_true: Any, y_score: Any, *, reduction: Literal["mean", "sum"] = ..., **options: Unpack[_Binary]
) -> float: ...
@overload
def binary_cross_entropy(
    y_true: Any, y_score: Any, *, reduction: Literal["none"], **options: Unpack[_Binary]
) -> Terms: ...
def binary_cross_entropy(
    y_true: Any,
    y_score: Any,
    *,
    from_logits: bool = False,
    labels: Iterable[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    clip: float | None = None,
    base: float = math.e,
    reduction: Reduction = "mean",
    threads: int | None = None,
) -> float | Terms:
    """The cross-entropy of one score for each label, elementwise, so it covers multi-label too.

    Args:
        y_true: 0 or 1, a number between them, or one of `labels`.
        y_score: The positive class's probability, or its logit with `from_logits=True`.
        labels: `(negative, positive)`.
        sample_weight: A weight for each element, or for each row of a multi-label array.
        clip: Raise both p and 1 - p to at least this.

    The other arguments are those of `cross_entropy`.
    """
    classes = range(2) if labels is None else as_classes(labels)
    if len(classes) != 2:
        raise ValueError(f"labels lists {len(classes)} classes; it must be (negative, positive)")
    column = as_label_column(y_true, "y_true")
    if labels is None:
        column = _as_shares(column)
    coder = Coder(classes, ignore_index=plain_marker(ignore_index, "ignore_index"))
    try:
        return _native.binary_cross_entropy(
            column.numbers, as_numbers(y_score, "y_score"), coder.codebook(column),
            labels is None and column.values is None, from_logits,
            optional_numbers(sample_weight, "sample_weight"), clip, base, reduction, threads,
        )  # fmt: skip
    except _native.LabelError as error:
        row = error.args[1]
    value, where = column.value_at(row), position(column.numbers.shape, row)
    if labels is None and value is not MISSING:
        raise ValueError(
            f"y_true: {where} is {value!r:.60}; it must be between 0 and 1, or else pass "
            "labels=(negative, positive)"
        )
    raise coder.refusal(column, row, where)


def perplexity(
    y_true: Any,
    y_score: Any,
    *,
    from_logits: bool = False,
    labels: Iterable[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    clip: float | None = None,
    axis: int = -1,
    validate: bool = True,
    threads: int | None = None,
) -> float:
    """The exponential of the mean `cross_entropy`, whose arguments these are. It may be `inf`."""
    loss = cross_entropy(
        y_true,
        y_score,
        from_logits=from_logits,
        labels=labels,
        sample_weight=sample_weight,
        ignore_index=ignore_index,
        clip=clip,
        axis=axis,
        validate=validate,
        threads=threads,
    )
    return perplexity_of(loss)


def perplexity_of(nats: float) -> float:
    try:
        return math.exp(nats)
    except OverflowError:
        return math.inf


@overload
def entropy(p: Any, *, reduction: Literal["mean", "sum"] = ..., **options: Unpack[_Entropy]) -> float: ...
@overload
def entropy(p: Any, *, reduction: Literal["none"], **options: Unpack[_Entropy]) -> Terms: ...
def entropy(
    p: Any,
    *,
    from_logits: bool = False,
    base: float = math.e,
    reduction: Reduction = "mean",
    axis: int = -1,
    threads: int | None = None,
) -> float | Terms:
    """The entropy -Σₖ pₖ log pₖ of each row of `p`. The arguments are those of `cross_entropy`."""
    return _native.entropy(as_numbers(p, "p"), from_logits, base, reduction, axis, threads)


@overload
def kl_divergence(
    p: Any, q: Any, *, reduction: Literal["mean", "sum"] = ..., **options: Unpack[_Divergence]
) -> float: ...
@overload
def kl_divergence(p: Any, q: Any, *, reduction: Literal["none"], **options: Unpack[_Divergence]) -> Terms: ...
def kl_divergence(
    p: Any,
    q: Any,
    *,
    from_logits: bool = False,
    sample_weight: ArrayLike | None = None,
    base: float = math.e,
    reduction: Reduction = "mean",
    axis: int = -1,
    threads: int | None = None,
) -> float | Terms:
    """KL(p ‖ q) = Σₖ pₖ log(pₖ / qₖ) of each pair of rows; never negative.

    With `from_logits=True` both hold logits. The other arguments are those of `cross_entropy`.
    """
    return _native.kl_divergence(
        as_numbers(p, "p"), as_numbers(q, "q"), from_logits, optional_numbers(sample_weight, "sample_weight"),
        base, reduction, axis, threads,
    )  # fmt: skip


def _column_indices(scores: Array, axis: int) -> range:
    try:
        return range(min(scores.shape[axis], 1 << 31))
    except (IndexError, TypeError):
        return range(0)  # The core words the error.


def _targets(
    y_true: object, scores: Array, classes: Classes | None, ignore_index: Any, axis: int
) -> tuple[Array, _native.Codebook | None]:
    column = as_label_column(y_true, "y_true")
    are_distributions = column.numbers.shape == scores.shape and scores.ndim > 1
    if are_distributions and column.values is not None:
        column = LabelColumn("y_true", as_numbers(y_true, "y_true"))
    if classes is None:
        if column.values is None:
            return column.numbers, None
        classes = _column_indices(scores, axis)
    return column.numbers, Coder(classes, ignore_index=ignore_index).codebook(column)


def _as_shares(column: LabelColumn) -> LabelColumn:
    """Numbers that came as Python objects may be shares, which have no code."""
    values = column.values
    if values is None or any(isinstance(value, str) or abs(value) > 2**53 for value in values):
        return column
    return LabelColumn(column.name, np.asarray(np.array(values, np.float64)[column.numbers]))


def _class_weights(class_weight: object, classes: Classes) -> Array:
    if not isinstance(class_weight, Mapping):
        return as_numbers(class_weight, "class_weight")
    by_label = {plain_value(label, "class_weight"): weight for label, weight in class_weight.items()}
    weights = [by_label.pop(label, 1.0) for label in classes]
    if by_label:
        raise ValueError(
            f"class_weight has a weight for {next(iter(by_label))!r:.60}, which is not one of the labels "
            f"{describe_classes(classes)}"
        )
    return as_numbers(weights, "class_weight")
