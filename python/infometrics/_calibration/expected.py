"""The confusion matrix that scores expect, for rows whose truth is not known."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics import _native
from infometrics._calibration.rows import classes_of, worded_refusals
from infometrics._inputs.arrays import optional_numbers
from infometrics._inputs.label_columns import Coder, LabelColumn, as_label_column
from infometrics._inputs.labels import Value, plain_marker
from infometrics._inputs.named_columns import Names, in_class_order, named_classes, read_scores
from infometrics._inputs.scored_rows import ScoredRows
from infometrics._metrics.matrix import ConfusionMatrix, wrap_table

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def expected_confusion(
    y_score: Any,
    *,
    y_pred: Any = None,
    labels: Iterable[Any] | None = None,
    reject: object = None,
    from_logits: bool = False,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
) -> ConfusionMatrix:
    """The matrix to expect if the scores are right, which needs no true classes.

    Cell (i, j) is the sum of P(class i) over the rows decided j. It is only as good as the calibration: an
    overconfident model expects fewer errors than it makes. The matrix says so when it is printed or drawn.

    The number of classes times the number of distinct decisions may be at most 10,000,000, which takes up
    to about 1 GB.

    A cell is the exact sum of its rows' weighted probabilities. From 16- and 32-bit logits of more than 32
    classes, each probability is within 1e-5 × value + 2e-16. Any others are computed in float64.

    Args:
        y_score: A score for each class, on the last axis. With two classes, a 1-D score is the second's.
        y_pred: The decisions. Without it, the highest score decides, and the first on a tie.
        labels: The classes in column order. Without it, they are a data frame's names or the column numbers.
        reject: The value in `y_pred` that means "abstained". `math.nan` means any missing value.
        from_logits: The scores are logits.
        sample_weight: A weight for each row. A row of weight 0 is not looked at.
        threads: The most threads to use. The result has the same bits for any number.

    Examples:
        >>> import infometrics as im
        >>> matrix = im.expected_confusion([0.25, 0.5, 0.875], y_pred=[0, -1, 1], reject=-1)
        >>> matrix.counts.tolist(), matrix.error_rate
        ([[0.75, 0.125, 0.5], [0.25, 0.875, 0.5]], 0.125)

    See Also:
        - [`infometrics.fit_calibrator`][]: Makes the scores fit for this.
        - [`infometrics.confusion_matrix`][]: The matrix from the true classes.
    """
    marker = plain_marker(reject, "reject")
    scores, names = read_scores(y_score, is_one_row=False)
    decisions = None if y_pred is None else as_label_column(y_pred, "y_pred")
    classes = classes_of(labels, scores, names, _sample_of_labels(decisions, names, marker), marker)
    weights, coder = optional_numbers(sample_weight, "sample_weight"), Coder(classes, reject=marker)
    scores = in_class_order(scores, names, classes)
    rows = ScoredRows(scores, len(classes), from_logits, weights=weights, threads=threads)
    if decisions is None:
        table = _native.expected_confusion(rows)
    else:
        with worded_refusals(coder, decisions):
            coded = decisions.numbers, coder.codebook(decisions)
            table = _native.expected_confusion(rows._replace(decisions=coded))
    return wrap_table(table, classes, is_expected=True)


def _sample_of_labels(
    decisions: LabelColumn | None, names: Names | None, marker: Value | None
) -> LabelColumn:
    """Stands in for the truth, whose type says whether the columns' names are the classes."""
    if decisions is not None:
        values = [value for value in decisions.values or () if value != marker]
    else:
        values = list(map(str, names)) if isinstance(names, list) and named_classes(names) is None else []
    return LabelColumn("y_pred", np.empty(0, np.uint32), values)
