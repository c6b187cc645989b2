"""NI and selective risk at every confidence threshold."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from infometrics import _native
from infometrics._inputs.entries import Floats
from infometrics._inputs.labels import default_marker
from infometrics._rules.inputs import reject_marker
from infometrics._rules.options import checked_flag
from infometrics._rules.rows import FittingRows, Sample
from infometrics._rules.scores import Reader, ReducedScores


@dataclass(frozen=True, eq=False, repr=False)
class RejectCurve:
    """What happens as the least confident rows are rejected, one distinct confidence at a time.

    Attributes:
        reject_rate: The share rejected, rising from 0. The point that rejects everything is left out.
        ni: NI at each point.
        selective_risk: The error rate among the accepted rows at each point.
        aurc: The area under selective risk against coverage, in steps; lower is better. Without ties
            or weights, it is the mean error rate of the 1, 2, ..., N most confident rows. Tied rows are
            accepted together, and each of them counts the risk of the point that accepts them all.
        thresholds: The lowest confidence that each point accepts, for `threshold_rule`. It is the highest
            probability, or the confidence given with `y_pred`, or for two classes' logits the size of their
            difference. Logits of more classes are ranked more finely than a float64 probability can say, so
            points that accept only leads of over about 30 may share a threshold, whose rule is that of the
            first of them. It is NaN in a curve that was pickled without it.

    Examples:
        >>> import infometrics as im
        >>> curve = im.reject_curve([0, 1], [0.1, 0.4])
        >>> curve.selective_risk.tolist(), curve.aurc
        ([0.5, 0.0], 0.25)

    See Also:
        - [`infometrics.reject_curve`][]: Makes one.
    """

    reject_rate: Floats
    ni: Floats
    selective_risk: Floats
    aurc: float
    _total: float
    thresholds: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.thresholds):
            object.__setattr__(self, "thresholds", np.broadcast_to(np.nan, len(self.ni)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release pickled no thresholds."""
        RejectCurve.__init__(self, **state)

    @property
    def augrc(self) -> float:
        """The area under P(wrong and accepted) against coverage, by trapezoids from (0, 0).

        Lower is better. It gives less weight than `aurc` to the few most confident rows.
        """
        coverage = np.append(1 - self.reject_rate, 0)
        wrong = np.append(self.selective_risk, 0) * coverage
        return float(((coverage[:-1] - coverage[1:]) * (wrong[:-1] + wrong[1:])).sum() / 2)

    def __repr__(self) -> str:
        return f"RejectCurve({len(self.ni):,} points, aurc={self.aurc:.4g})"


def reject_curve(
    y_true: Any,
    y_score: Any,
    *,
    labels: Iterable[Any] | None = None,
    y_pred: Any = None,
    from_logits: bool = False,
    sample_weight: Any = None,
    reject: Any = None,
    ignore_index: Any = None,
) -> RejectCurve:
    """NI and selective risk against reject rate, for the highest class or for `y_pred`.

    Args:
        y_true: The true classes.
        y_score: `(N, K)` probabilities or logits, the second of two classes' probability or logit, or a
            confidence on any scale when `y_pred` is given.
        labels: The classes in column order.
        y_pred: The decisions that a 1-D `y_score` is the confidence in.
        from_logits: Whether `y_score` holds logits.
        sample_weight: A weight for each row.
        reject: The value in `y_pred` that marks a row as rejected already: by default -1, or `"reject"`
            among strings. Any other value is a class, or an error if `labels` lacks it.
        ignore_index: Rows with this true class are left out, whatever they hold.

    Examples:
        >>> import infometrics as im
        >>> curve = im.reject_curve([0, 1, 0, 1], [0.05, 0.9, 0.2, 0.4])
        >>> curve.reject_rate.tolist()
        [0.0, 0.25, 0.5, 0.75]
        >>> curve.selective_risk.tolist()
        [0.25, 0.0, 0.0, 0.0]

    See Also:
        - [`infometrics.RejectCurve`][]: The result.
        - [`infometrics.threshold_rule`][]: Makes the rule for one of its points.
        - [`infometrics.plot.reject_curve`][]: Draws it.
    """
    sample = Sample(y_true, y_score, y_pred, sample_weight, ignore_index)
    form, classes = sample.form(), sample.classes(labels, reject)
    marker = default_marker(classes[0]) if reject is None else reject_marker(reject, classes)
    # A lone score has to be a probability or a logit here: nothing else says where the decision turns.
    reader = Reader(
        classes,
        None if marker in classes else marker,
        "probability" if form == "score" else form,
        checked_flag(from_logits, "from_logits"),
    )
    rows = sample.read(reader, with_ranks=True)
    if rows.evidence.decisions is None:
        rows = FittingRows(rows.truth, _likelier_class(rows.evidence.score, reader.from_logits), rows.weights)
    truth, decisions, confidence, weights = rows.decided()
    ranks = confidence if rows.evidence.ranks is None else rows.evidence.ranks
    columns, aurc = _native.reject_curve(len(classes), (truth, decisions, ranks, weights))
    reject_rate, ni, selective_risk, thresholds = columns
    if rows.evidence.ranks is not None:
        _to_probabilities(thresholds, ranks, confidence)
    if not len(ni):
        raise ValueError("y_pred rejects every row, so there is no curve")
    if np.isnan(ni[0]):
        warnings.warn("NI is undefined: fewer than two true classes occur", RuntimeWarning, stacklevel=2)
    for column in (reject_rate, ni, selective_risk, thresholds):
        column.flags.writeable = False
    total = len(rows) if rows.weights is None else float(rows.weights.sum())
    return RejectCurve(reject_rate, ni, selective_risk, aurc, total, thresholds)


def _to_probabilities(thresholds: Floats, ranks: Floats, confidence: Floats) -> None:
    """Replaces each threshold that is a log-odds with the lowest probability that it accepts."""
    is_sure, is_log_odds = ranks > 1, thresholds > 1
    order = np.argsort(ranks[is_sure])
    lowest = np.minimum.accumulate(confidence[is_sure][order][::-1])[::-1]
    thresholds[is_log_odds] = lowest[np.searchsorted(ranks[is_sure][order], thresholds[is_log_odds])]


def _likelier_class(score: Floats, from_logits: bool) -> ReducedScores:
    """The decision between two classes and the confidence in it."""
    if from_logits:
        return ReducedScores(2, abs(score), (score > 0).astype(np.uint32))
    return ReducedScores(2, np.maximum(score, 1 - score), (score > 0.5).astype(np.uint32))
