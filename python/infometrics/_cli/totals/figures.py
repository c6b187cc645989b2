"""Every figure of some totals under its JSON name, which is also its name in a gate."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import ConfusionMatrix, Report
from ..._base.intervals.margin import Interval
from ..._base.intervals.shares import share_interval
from .tally import Amounts, Unlabelled

# A number, an interval under `<name>_interval`, or either of them by class.
Figures = dict[str, Any]

_UNKNOWN = math.nan, math.nan
# With more of the rows unreadable, the others' shares say too little about all decisions.
_MOST_UNREADABLE = 0.01


def figures_of(report: Report, base: float = math.e) -> Figures:
    """What cannot be known is NaN. A class with neither a row nor a decision is left out."""
    matrix, per_nat = report.confusion, math.log(base)
    figures: Figures = {
        "n": report.n,
        "n_invalid": report.n_invalid,
        "n_infinite": report.n_infinite,
        "cross_entropy": report.cross_entropy / per_nat,
        "cross_entropy_interval": tuple(end / per_nat for end in report.cross_entropy_interval()),
        "finite_cross_entropy": report.finite_cross_entropy / per_nat,
        "baseline_cross_entropy": report.baseline_cross_entropy / per_nat,
        "normalized_cross_entropy": report.normalized_cross_entropy,
        "perplexity": report.perplexity,
        "ni": matrix.ni,
        "ni_interval": report.ni_interval(),
        "chance_ni": matrix.chance_ni,
    }
    margins = Margins(matrix)
    # Weighted rows, and rows in groups, are not the independent trials that these intervals count.
    has_trials = isinstance(matrix.total, int) and not report._basis.get("is_grouped")

    def interval(share: float, trials: float) -> Interval:
        return share_interval(share, trials) if has_trials else _UNKNOWN

    for name in ("accuracy", "error_rate", "reject_rate", "coverage", "selective_risk"):
        figures[name] = share = getattr(matrix, name)
        trials = margins.decided[:-1].sum() if name == "selective_risk" else matrix.total
        figures[f"{name}_interval"] = interval(share, trials)
    labels, by_class = matrix.labels, matrix._table.per_class()
    used = np.flatnonzero(margins.true + margins.decided[:-1]).tolist()
    figures["support"] = {labels[at]: by_class[at][0] for at in used}
    for place, (name, totals) in enumerate((("precision", margins.decided), ("recall", margins.true))):
        figures[name] = {labels[at]: by_class[at][1][place] for at in used}
        figures[f"{name}_interval"] = {
            labels[at]: interval(by_class[at][1][place], totals[at]) for at in used
        }
    return figures


class Margins:
    """The weight of each true class, of each decision with the reject last, and of each class's accepts."""

    def __init__(self, matrix: ConfusionMatrix) -> None:
        truths, decisions, amounts = matrix._table.cells()
        # Far larger weights would overflow when they are added up.
        classes, weights = len(matrix.labels), np.minimum(amounts.astype(np.float64), 1e280)

        def sums(codes: NDArray[np.uint32], weights: NDArray[np.float64], size: int) -> NDArray[np.float64]:
            return np.bincount(codes, weights, size).astype(np.float64)

        self.true, self.decided = sums(truths, weights, classes), sums(decisions, weights, classes + 1)
        self.accepted = sums(truths, np.where(decisions < classes, weights, 0), classes)


def decision_figures(
    report: Report, unlabelled: Unlabelled, counts: Amounts | None = None, n_unreadable: int = 0
) -> Figures:
    """Of all the rows. `counts` are of the labelled ones, for where the others have no weights to match."""
    margins, labels = Margins(report.confusion), report.confusion.labels
    by_rows = unlabelled.lacks_weights
    decided = np.zeros(len(labels) + 1) if by_rows else margins.decided
    for part in [counts or {}, unlabelled.counts] if by_rows else [unlabelled.weights]:
        decided[list(part)] += list(part.values())
    n = report.n + unlabelled.n + n_unreadable
    with np.errstate(invalid="ignore", over="ignore"):
        shares = decided / (decided.sum() if n_unreadable <= _MOST_UNREADABLE * n else math.nan)
    return {
        "n_decisions": n - n_unreadable,
        "labelled_share": report.n / n if n else math.nan,
        "decided_reject_rate": float(shares[-1]),
        "decision_share": {
            labels[at]: float(shares[at]) for at in np.flatnonzero(margins.true + decided[:-1])
        },
    }


def expected_figures(unlabelled: Unlabelled, base: float) -> Figures:
    expected, weight = unlabelled.expected, sum(unlabelled.weights.values())
    return {
        "mean_entropy": unlabelled.total_entropy / math.log(base) / (weight or 1),
        "expected_error_rate": math.nan if expected is None else expected.error_rate,
        "expected_ni": math.nan if expected is None else expected.ni,
    }


def as_json(value: Any) -> Any:
    """Strict JSON, in which a figure that is not finite is null."""
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(as_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
