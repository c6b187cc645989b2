"""The figures of an evaluator at one moment."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from infometrics import _native
from infometrics._base.intervals import means
from infometrics._base.intervals.margin import Margin
from infometrics._base.intervals.ni import ni_interval
from infometrics._base.intervals.quantiles import tail_of
from infometrics._figures.gates import failures_of, gates_of
from infometrics._figures.matrix import matrix_figures
from infometrics._figures.named import Figures, as_json
from infometrics._inputs.labels import Classes
from infometrics._metrics.cross_entropy import perplexity_of
from infometrics._metrics.matrix import ConfusionMatrix, wrap_table

# Past this many classes `to_dict` lists the cells in use instead of all m × (m+1).
_MOST_DENSE_CLASSES = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `Evaluator.report` gives. A figure with no rows to stand on is NaN.

    Attributes:
        n: The rows counted: not those that were ignored, had weight 0 or were invalid.
        n_invalid: The bad rows left out under `on_invalid="count"`.
        n_infinite: The rows of infinite loss.
        cross_entropy: The weighted mean loss in nats, over the rows that came with scores.
        finite_cross_entropy: The same without the rows of infinite loss.
        confusion: The matrix, with its reject column. It is empty for an evaluator without classes.

    Examples:
        >>> import infometrics as im
        >>> evaluator = im.Evaluator(2)
        >>> evaluator.update([0, 1, 1], [0.5, 0.5, 0.0])
        >>> report = evaluator.report()
        >>> report.cross_entropy, report.n_infinite, round(report.finite_cross_entropy, 4)
        (inf, 1, 0.6931)
        >>> report.to_dict()["cross_entropy"] is None
        True
        >>> report.failures("n>=3", "error_rate<=0.5")
        ["error_rate is 0.666667, against 'error_rate<=0.5'"]

    See Also:
        - [`infometrics.Evaluator`][]: Makes one.
    """

    n: int
    n_invalid: int
    n_infinite: int
    cross_entropy: float
    finite_cross_entropy: float
    confusion: ConfusionMatrix
    # What else the totals told: see `report_of`. A report that was pickled without it keeps this empty one.
    _basis: ClassVar[Mapping[str, Any]] = {}

    @property
    def perplexity(self) -> float:
        """The exponential of `cross_entropy`."""
        return perplexity_of(self.cross_entropy)

    @property
    def ni(self) -> float:
        """I(T;Y) / H(T) of the matrix."""
        return self.confusion.ni

    @property
    def baseline_cross_entropy(self) -> float:
        """H(T), the loss of always answering the class shares. NaN if a counted row came without scores."""
        is_known = self._basis.get("is_all_scored") and self.confusion._classes
        return self.confusion.target_entropy() if is_known else math.nan

    @property
    def normalized_cross_entropy(self) -> float:
        """`cross_entropy` over `baseline_cross_entropy`. Above 1, the model is worse than that baseline.

        It is NaN if the baseline is, or if only one true class occurs.
        """
        baseline = self.baseline_cross_entropy
        return self.cross_entropy / baseline if baseline > 0 else math.nan

    def cross_entropy_interval(self, level: float = 0.95) -> tuple[float, float]:
        """A `(low, high)` confidence interval for the cross-entropy of the population behind the rows.

        It reaches further above the loss than below, since a few rows carry much of it. Weights are read as
        sampling weights. Both ends are NaN without `Evaluator(intervals=True)`, for fewer than two rows or
        groups, and if the cross-entropy is infinite.
        """
        tail, margin = tail_of(level), self._basis.get("loss_margin")
        return (math.nan, math.nan) if margin is None else Margin(**margin).around(self.cross_entropy, tail)

    def ni_interval(self, level: float = 0.95) -> tuple[float, float]:
        """A `(low, high)` confidence interval for NI. For plain counts it is the matrix's own.

        Under sampling weights it needs `Evaluator(intervals=True)`, and both ends are NaN without that. For
        rows in groups it is as wide as if the rows of a group were all alike.
        """
        tail, basis = tail_of(level), self._basis
        if "ni_spread" in basis and (basis["is_grouped"] or self.confusion._table.weighted):
            return ni_interval(basis["ni_spread"], tail, basis["ni_units"], self.confusion.target_entropy())
        return self.confusion.ni_interval(level)

    def failures(self, *tests: str) -> list[str]:
        """A sentence for each test that does not hold, so the list is empty if all do.

        A test is a figure of `to_dict`, then `<=` or `>=`, then a number, as in `"error_rate<=0.05"`. A class
        goes in brackets, and `.low` or `.high` is an end of the 95% interval: `"recall[fraud].low>=0.8"`. An
        undefined figure fails, and so does a loss if some rows came without scores.

        Raises:
            ValueError: A test names no figure or class of this report, or cannot fail, as `"error_rate<=5"`.
        """
        figures = figures_of(self)
        return failures_of(gates_of(tests, figures, self.confusion._classes), figures)

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON values, named as by `infometrics report --json`.

        One that is not finite is None, and `<name>_interval` holds the ends of a 95% interval. `support`,
        `precision`, `recall` and `class_error_rate` are dicts by class, with its name as text. Past 2,048
        classes `counts` is None, and `cells` lists `[row, column, count]` instead.
        """
        matrix = self.confusion
        result: dict[str, Any] = as_json(figures_of(self))
        result["labels"] = list(matrix.labels)
        if len(result["labels"]) <= _MOST_DENSE_CLASSES:
            counts = matrix.counts
            result["counts"] = counts.tolist() if np.isfinite(counts).all() else as_json(counts.tolist())
        else:
            cells = zip(*(part.tolist() for part in matrix._table.cells()), strict=True)
            result["counts"], result["cells"] = None, as_json(list(cells))
        return result

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """The `_basis` of an older pickle says nothing of the rows that had not been drawn."""
        basis = dict(stored.get("_basis", {}))
        if "loss_spread" in basis:
            error, units = basis.pop("loss_spread")
            step = math.log1p(stored["n"]) / max(stored["n"], 1)
            basis["loss_margin"] = Margin(
                (0.0, math.inf), error, units, units, step, is_skewed=True
            )._asdict()
            basis["ni_spread"] = basis["ni_spread"] and [*basis["ni_spread"], 0.0, 0.0]
            basis["ni_units"] = stored["n"]
        vars(self).update(stored, _basis=basis)

    def _key(self) -> tuple[object, ...]:
        """NaN is equal to NaN here, so that a report equals its pickled copy."""
        means = (
            None if math.isnan(mean) else mean for mean in (self.cross_entropy, self.finite_cross_entropy)
        )
        return self.n, self.n_invalid, self.n_infinite, *means, self.confusion

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Report) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return (
            f"Report(n={self.n}, n_invalid={self.n_invalid}, n_infinite={self.n_infinite}, "
            f"cross_entropy={self.cross_entropy:.6g}, ni={self.ni:.6g}, "
            f"error_rate={self.confusion.error_rate:.6g}, reject_rate={self.confusion.reject_rate:.6g})"
        )


def report_of(
    totals: _native.StateTotals,
    table: _native.Table,
    classes: Classes,
    uncertainty: _native.Uncertainty | None,
) -> Report:
    """Without classes, the core's table only counts the rows, and the report's is empty."""
    confusion = wrap_table(table, classes) if classes else ConfusionMatrix(np.zeros((0, 0), int))
    mean, finite_mean = (math.nan if mean is None else mean for mean in (totals.mean, totals.finite_mean))
    report = Report(totals.rows, totals.invalid_rows, totals.infinite_rows, mean, finite_mean, confusion)
    # Pickles hold these keys, as docs/reference/formats.md says.
    basis: dict[str, Any] = {"is_all_scored": 0 < totals.rows == totals.scored_rows, "is_grouped": False}
    if uncertainty is not None:
        margin = means.of_loss(uncertainty, uncommon_share(confusion._table))
        basis |= {"loss_margin": margin._asdict(), "is_grouped": uncertainty.is_grouped}
    if uncertainty is not None and classes:
        basis |= {"ni_spread": uncertainty.ni, "ni_units": uncertainty.effective_units}
    vars(report)["_basis"] = basis
    return report


def figures_of(report: Report) -> Figures:
    def own(*names: str) -> dict[str, Any]:
        return {name: partial(getattr, report, name) for name in names}

    figures = Figures(
        **own("n", "n_invalid", "n_infinite", "cross_entropy"),
        cross_entropy_interval=report.cross_entropy_interval,
        **own(
            "finite_cross_entropy", "baseline_cross_entropy", "normalized_cross_entropy", "perplexity", "ni"
        ),
        ni_interval=report.ni_interval,
    )
    return figures.beside(matrix_figures(report.confusion, is_grouped=bool(report._basis.get("is_grouped"))))


def uncommon_share(table: _native.Table) -> float:
    """The share of the weight outside the commonest true class. Without classes, it may be all."""
    if not table.classes:
        return 1.0
    classes, _, amounts = table.cells()
    largest = float(np.bincount(classes, amounts.astype(np.float64), minlength=1).max())
    return max(0.0, 1 - largest / table.total()) if largest else 0.0
