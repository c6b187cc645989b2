"""The arguments of a call, read into rows for the core's calibration."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from infometrics import _native
from infometrics._inputs.arrays import is_one_score
from infometrics._inputs.batch import Batch
from infometrics._inputs.entries import Scores
from infometrics._inputs.label_columns import Coder, LabelColumn
from infometrics._inputs.labels import Classes, Value, as_classes
from infometrics._inputs.named_columns import Names, implied_classes
from infometrics._inputs.scored_rows import ScoredRows

Method = Literal["auto", "temperature", "affine"]


def check_method(method: object) -> None:
    if not isinstance(method, str) or method not in get_args(Method):
        raise ValueError(f"method is {method!r:.60}; it must be 'auto', 'temperature' or 'affine'")


def column_count(scores: Scores) -> int:
    """The classes that scores stand for."""
    return 2 if is_one_score(scores) else scores.shape[-1]


def classes_of(
    labels: object, scores: Scores, names: Names | None, column: LabelColumn, reject: Value | None
) -> Classes:
    """Those of `labels`, or else those that the columns are named after, or else the column numbers."""
    if labels is None and scores.shape[1:] != (1,):
        labels = implied_classes(names, column)
    classes = as_classes(range(column_count(scores)) if labels is None else labels, reject)
    if len(classes) > 2 and scores.ndim < 2:
        raise ValueError(
            f"y_score has shape {scores.shape}, but there are {len(classes)} labels. One score for each row "
            "needs two classes; pass a column for each class"
        )
    return classes


def with_classes(batch: Batch, labels: object, reject: Value | None = None) -> tuple[Batch, Classes]:
    """The batch with its scores in the order of its classes, and those."""
    if batch.scores is None:
        raise TypeError("y_score is a NoneType; it must be an array or a list")
    classes = classes_of(labels, batch.scores, batch.score_names, batch.truth, reject)
    if (shape := batch.scores.shape) == batch.truth.numbers.shape and len(shape) > 1 and shape[-1] > 1:
        raise ValueError(
            f"y_true and y_score both have shape {shape}, but here y_true holds one class for each row. For "
            "one-hot rows pass y_true.argmax(-1), and for a binary score in each entry flatten both"
        )
    return batch.for_classes(classes), classes


@contextmanager
def labelled_rows(
    batch: Batch, coder: Coder, from_logits: bool, clip: float | None, threads: int | None
) -> Iterator[ScoredRows]:
    truth, scores = batch.truth, batch.scores
    assert scores is not None
    with worded_refusals(coder, truth):
        coded = truth.numbers, coder.codebook(truth)
        yield ScoredRows(scores, len(coder.classes), from_logits, clip, coded, None, batch.weights, threads)


@contextmanager
def worded_refusals(coder: Coder, column: LabelColumn) -> Iterator[None]:
    try:
        yield
    except _native.LabelError as error:
        raise coder.refusal(column, error.args[1]) from None
