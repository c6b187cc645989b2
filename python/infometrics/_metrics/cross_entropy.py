"""Cross-entropy, perplexity, entropy and KL divergence."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy import ndarray

from infometrics import _native
from infometrics._inputs.adapters import lent
from infometrics._inputs.arrays import as_numbers, optional_numbers
from infometrics._inputs.entries import Array, Scores, position
from infometrics._inputs.frames import as_scores, scores_in_order
from infometrics._inputs.label_columns import Coder, LabelColumn, as_label_column
from infometrics._inputs.labels import MISSING, Classes, as_classes, plain_marker, plain_value
from infometrics._inputs.lookalikes import refuse_one_logit
from infometrics._inputs.named_columns import (
    Names,
    check_own_name,
    check_positive_column,
    class_weights,
    column_order,
    implied_classes,
    in_model_order,
    matched_targets,
    named_classes,
    names_of,
    order_like,
    own_name,
)
from infometrics._native import cross_entropy as native_cross_entropy

if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    from numpy.typing import ArrayLike, NDArray

    Terms = NDArray[np.float64]
    Reduction = Literal["mean", "sum", "none"]

    # The overloads below only tell a float from an array; these spare them the repetition.
    class _Common(TypedDict, total=False):
        from_logits: bool
        base: float
        threads: int | None

    class _Entropy(_Common, total=False):
        axis: int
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
        labels: The classes in column order. Without it, labels are column indices. A data frame's columns
            that are named after the labels are matched by name, with or without it.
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

    Returns:
        A float, or with `reduction="none"` a float64 array shaped like the rows.

    Raises:
        ValueError: A value or shape is bad. The message names the argument and the first bad row.
        TypeError: An argument is of the wrong type.

    Examples:
        >>> import infometrics as im
        >>> round(im.cross_entropy([0, 1], [[0.5, 0.5], [0.75, 0.25]], base=2), 4)
        1.5
        >>> round(im.cross_entropy(["dog"], [[0.0, 2.0]], labels=["cat", "dog"], from_logits=True), 4)
        0.1269

    See Also:
        - [`infometrics.binary_cross_entropy`][]: For one score in each row.
        - [`infometrics.Evaluator`][]: For rows that arrive in batches.
    """
    if ignore_index is not None:
        ignore_index = plain_value(ignore_index, "ignore_index")
    if (
        labels is None
        and sample_weight is None
        and class_weight is None
        and (truth := y_true if type(y_true) is ndarray else lent(y_true)) is not None
        and (scores := y_score if type(y_score) is ndarray else lent(y_score)) is not None
    ):
        # Checking the dtypes here would slow a small call, so what the core refuses goes the long way.
        try:
            loss = native_cross_entropy(
                truth, scores, None, from_logits, None, None, ignore_index,
                label_smoothing, clip, base, reduction, axis, validate, threads,
            )  # fmt: skip
        except (TypeError, _native.LabelError):
            pass
        else:
            # One column of logits costs 0, so any other loss needs no look at the shape.
            if type(loss) is float and loss:
                return loss
            if from_logits:
                _check_logit_columns(y_score, "y_score", axis)
            return loss
    truth, scores, codebook, classes, names = _read(y_true, y_score, labels, ignore_index, axis)
    sample_weight = optional_numbers(sample_weight, "sample_weight")
    if class_weight is not None:
        class_weight = class_weights(class_weight, classes or _column_indices(scores, axis), names)
    try:
        loss = native_cross_entropy(
            truth, scores, codebook, from_logits, sample_weight, class_weight, ignore_index,
            label_smoothing, clip, base, reduction, axis, validate, threads,
        )  # fmt: skip
    except _native.LabelError as error:
        coder = Coder(classes or _column_indices(scores, axis))
        raise coder.refusal(as_label_column(y_true, "y_true"), error.args[1]) from None
    if from_logits:
        _check_logit_columns(scores, "y_score", axis)
    return loss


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

    Each element costs -t log y - (1 - t) log(1 - y), for its target t and probability y. The arguments that
    are not listed here are those of `cross_entropy`.

    Args:
        y_true: 0 or 1, a number between them, or one of `labels`.
        y_score: The positive class's probability, or its logit with `from_logits=True`.
        labels: `(negative, positive)`.
        sample_weight: A weight for each element, or for each row of a multi-label array.
        clip: Raise both p and 1 - p to at least this.

    Examples:
        >>> import infometrics as im
        >>> im.binary_cross_entropy([1, 0], [0.5, 0.75], base=2, reduction="none").round(4).tolist()
        [1.0, 2.0]

    See Also:
        - [`infometrics.cross_entropy`][]: For a score for each class.
    """
    classes = range(2) if labels is None else as_classes(labels)
    if len(classes) != 2:
        raise ValueError(f"labels lists {len(classes)} classes; it must be (negative, positive)")
    column = as_label_column(y_true, "y_true")
    if labels is None:
        column = _as_shares(column)
    coder = Coder(classes, ignore_index=plain_marker(ignore_index, "ignore_index"))
    scores = as_numbers(y_score, "y_score")
    weights = optional_numbers(sample_weight, "sample_weight")
    if scores is not y_score or weights is not sample_weight:
        scores, weights = _match_elementwise(
            column, y_true, (scores, y_score), (weights, sample_weight), classes
        )
    try:
        return _native.binary_cross_entropy(
            column.numbers, scores, coder.codebook(column), labels is None and column.values is None,
            from_logits, weights, clip, base, reduction, threads,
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
    """The exponential of the mean cross-entropy in nats. It may be `inf`.

    A model of perplexity K is as unsure as an even choice among K classes. The arguments are those of
    `cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> round(im.perplexity([2, -100], [[0.0] * 4] * 2, from_logits=True, ignore_index=-100), 4)
        4.0

    See Also:
        - [`infometrics.cross_entropy`][]: The loss itself.
    """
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
    sample_weight: ArrayLike | None = None,
    base: float = math.e,
    reduction: Reduction = "mean",
    axis: int = -1,
    threads: int | None = None,
) -> float | Terms:
    """The entropy -Σₖ pₖ log pₖ of each row of `p`, by default as a mean over the rows.

    `p` holds probabilities, or logits with `from_logits=True`. The other arguments are those of
    `cross_entropy`.

    Examples:
        >>> import infometrics as im
        >>> im.entropy([[0.5, 0.5], [1.0, 0.0]], base=2, reduction="none").round(4).tolist()
        [1.0, 0.0]

    See Also:
        - [`infometrics.cross_entropy`][]: The loss of scores against the truth.
    """
    scores = as_scores(p, "p")
    sample_weight = optional_numbers(sample_weight, "sample_weight")
    found = _native.entropy(scores, from_logits, sample_weight, base, reduction, axis, threads)
    if from_logits:
        _check_logit_columns(scores, "p", axis)
    return found


@overload
def kl_divergence(
    p: Any, q: Any, *, reduction: Literal["mean", "sum"] = ..., **options: Unpack[_Entropy]
) -> float: ...
@overload
def kl_divergence(p: Any, q: Any, *, reduction: Literal["none"], **options: Unpack[_Entropy]) -> Terms: ...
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
    """The divergence KL(p ‖ q) = Σₖ pₖ log(pₖ / qₖ) of each pair of rows, by default as a mean.

    `p` is the reference and `q` is the distribution that is compared with it. Where rounded rows would make
    the divergence negative, it is 0. Where float32 rounding alone parts the two rows' sums, that difference
    is taken off, so that a divergence of 1e-10 keeps three digits. With `from_logits=True` both hold logits.
    The other arguments are those of `cross_entropy`.

    That correction applies where one array of probabilities is float32 and the other float32 or float64. The
    result is then Σ (p log(p / q) - p + q), plus the part of Σ p - Σ q that is more than rounding. None of
    that difference counts up to a size r, all of it counts from 2r, and twice its excess over r counts in
    between. So a row that lacks some mass is not renormalised. For K classes, r is 1.5e-7 × √K, but at least
    1.5e-6 and at most 3e-5. The error bounds are measured against this value.

    Examples:
        >>> import infometrics as im
        >>> round(im.kl_divergence([[1.0, 0.0]], [[0.25, 0.75]], base=2), 4)
        2.0

    See Also:
        - [`infometrics.cross_entropy`][]: The divergence plus the entropy of `p`.
    """
    first, second = as_scores(p, "p"), as_scores(q, "q")
    if second is not q:
        order = order_like(names_of(q, second.shape, axis), names_of(p, first.shape, axis), "q", "p")
        second = scores_in_order(second, order, axis)
    sample_weight = optional_numbers(sample_weight, "sample_weight")
    found = _native.kl_divergence(first, second, from_logits, sample_weight, base, reduction, axis, threads)
    if from_logits:
        _check_logit_columns(first, "p", axis)
    return found


def _check_logit_columns(logits: Scores, name: str, axis: int) -> None:
    if logits.shape[axis] == 1:
        refuse_one_logit(name)


def _column_indices(scores: Scores, axis: int) -> range:
    try:
        return range(min(scores.shape[axis], 1 << 31))
    except (IndexError, TypeError):
        return range(0)  # The core words the error.


def _read(
    y_true: object, y_score: object, labels: object, ignore_index: Any, axis: int
) -> tuple[Scores, Scores, _native.Codebook | None, Classes | None, Names | None]:
    """The targets and scores with their columns matched; the codebook, the classes and the columns' names."""
    scores = as_scores(y_score, "y_score")
    classes = None if labels is None else as_classes(labels)
    column = as_label_column(y_true, "y_true")
    names = None if scores is y_score or scores.ndim < 2 else names_of(y_score, scores.shape, axis)
    if names and classes is not None and (order := column_order(names, classes, "y_score")) is not None:
        scores, names = scores_in_order(scores, order, axis), classes
    if column.numbers.shape == scores.shape and scores.ndim > 1:
        given = column.numbers if column.values is None else as_numbers(y_true, "y_true")
        shares = matched_targets(given, y_true, classes, names, axis)
        codebook = None if classes is None else Coder(classes).codebook(LabelColumn("y_true", given))
        return shares, scores, codebook, classes or named_classes(names), names
    if classes is None and (classes := implied_classes(names, column)) is None:
        if column.values is None:
            return column.numbers, scores, None, None, names
        classes = _column_indices(scores, axis)
    return column.numbers, scores, Coder(classes, ignore_index=ignore_index).codebook(column), classes, names


def _match_elementwise(
    column: LabelColumn,
    y_true: object,
    scored: tuple[Array, object],
    weighed: tuple[Array | None, object],
    classes: Classes,
) -> tuple[Array, Array | None]:
    """The scores and weights of a binary loss, with their columns in the order of `y_true`'s."""
    (scores, y_score), (weights, sample_weight) = scored, weighed
    if scores.ndim != 2:
        check_own_name(own_name(y_score, scores), classes)
        return scores, weights
    score_names = names_of(y_score, scores.shape)
    check_positive_column(score_names, classes)
    names = names_of(y_true, column.numbers.shape) if column.numbers.ndim == 2 else None
    scores = in_model_order(scores, y_score, "y_score", names)
    if weights is not None and weights.ndim == 2:
        model = ("y_score", score_names) if names is None else ("y_true", names)
        weights = in_model_order(weights, sample_weight, "sample_weight", model[1], model[0])
    return scores, weights


def _as_shares(column: LabelColumn) -> LabelColumn:
    """Numbers that came as Python objects may be shares, which have no code."""
    values = column.values
    if values is None or any(isinstance(value, str) or abs(value) > 2**53 for value in values):
        return column
    return LabelColumn(column.name, np.asarray(np.array(values, np.float64)[column.numbers]))
