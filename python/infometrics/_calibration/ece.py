"""The expected calibration error, with nothing fitted."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from infometrics._calibration.bins import binned, checked_edges
from infometrics._calibration.rows import labelled_rows, with_classes
from infometrics._calibration.survey import column_of, surveyed
from infometrics._inputs.batch import read_batch
from infometrics._inputs.label_columns import Coder
from infometrics._inputs.labels import plain_marker

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def calibration_error(
    y_true: Any,
    y_score: Any,
    *,
    bins: int | ArrayLike = 15,
    label: object = None,
    from_logits: bool = False,
    labels: Iterable[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_index: object = None,
    threads: int | None = None,
) -> float:
    """The expected calibration error (ECE): how far stated probabilities lie from the shares that come true.

    The rows are sorted into bins by their highest probability. The result is the distance from a bin's mean
    probability to its accuracy, averaged over the bins by their weight. Nothing is fitted, so one row is
    enough, and a true class may have probability 0. The arguments that are not listed here are those of
    `fit_calibrator`.

    Args:
        bins: A number of equal bins from 0 to 1, at most 100,000, or the rising edges of the bins. A bin
            includes its upper edge, and the first its lower one too. A 16- or 32-bit probability that is an
            edge, rounded to its type, counts as on that edge.
        label: Hold this class's probability against its share of the rows, whichever class is the highest.

    Raises:
        ValueError: A value or shape is bad, no row counts, or a probability lies outside the edges.
        TypeError: An argument is of the wrong type.

    Examples:
        >>> import infometrics as im
        >>> y_true, y_score = ["ok", "ok", "fraud", "ok"], [0.25, 0.25, 0.75, 0.75]
        >>> im.calibration_error(y_true, y_score, labels=["ok", "fraud"])
        0.0
        >>> im.calibration_error(y_true, y_score, labels=["ok", "fraud"], label="fraud", bins=[0, 0.5, 1])
        0.25

    See Also:
        - [`infometrics.Decomposition.reliability`][]: The table of the bins.
        - [`infometrics.decompose`][]: What calibration would win, in nats and with no bins.
    """
    edges = checked_edges(bins)
    batch, classes = with_classes(read_batch(y_true, y_score, None, sample_weight), labels)
    coder = Coder(classes, ignore_index=plain_marker(ignore_index, "ignore_index"))
    with labelled_rows(batch, coder, from_logits, None, threads) as rows:
        survey, counted = surveyed(rows, None if label is None else column_of(label, classes))
    if not len(counted):
        raise ValueError("y_score has no rows")
    if not counted.any():
        raise ValueError("every row is ignored or has weight 0, so there are no rows to judge")
    return binned(survey.judged(rows), edges).error
