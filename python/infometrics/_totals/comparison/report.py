"""The figures of a comparison at one moment."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from infometrics import _native
from infometrics._base.estimate import UNKNOWN, Estimate
from infometrics._base.intervals.unpaired import UnpairedMargin
from infometrics._figures.gates import failures_of, gates_of
from infometrics._figures.named import Figures, as_json
from infometrics._inputs.labels import Classes
from infometrics._totals.comparison.estimates import estimates_of
from infometrics._totals.report import Report, figures_of, report_of

_CHANGES = ("cross_entropy", "ni", "error_rate", "reject_rate", "selective_risk")
ESTIMATES = (*_CHANGES, "kl", "agreement")


@dataclass(frozen=True, repr=False)
class ComparisonReport:
    """What `compare`, `compare_totals` and `Comparison.report` give. What cannot be known is NaN.

    It prints as a table. Each change is **the candidate's figure less the baseline's**, so a better candidate
    has a negative `cross_entropy` and `error_rate`, and a positive `ni`.

    Attributes:
        n: The rows compared, with or without their truth.
        baseline: The baseline's own report, over the rows that came with their truth. Its intervals allow
            for weights and groups, and its `n_invalid` counts the rows that were bad for either model. From
            `compare_totals`, it is that of the baseline's own evaluator.
        candidate: The candidate's, over the same rows, or from `compare_totals` over its own.
        cross_entropy: The change in the mean loss, in nats. If either loss is infinite, it has no standard
            error; `clip=` prevents that.
        ni: The change in NI. If any of its rows came in groups it has no standard error, and its interval
            is as wide as if the rows of a group were all alike.
        error_rate: The change in the share of rows that were decided wrongly.
        reject_rate: The change in the share of rows that were rejected.
        selective_risk: The change in the share of errors among the rows that each model accepted. If only
            some of the rows came in groups, its standard error is an upper bound.
        kl: The mean of KL(baseline ‖ candidate), in nats. It is infinite if the candidate rules out a class
            that the baseline allows, even under `clip`.
        agreement: The share of rows on which the two decisions are equal. Two rejects are equal.

    Examples:
        >>> import infometrics as im
        >>> report = im.compare(None, [0.5, 0.5, 0.9], [0.5, 0.4, 0.1])
        >>> round(report.kl.value, 3), report.kl_quantile(0), round(report.kl_quantile(1), 1)
        (0.593, 0.0, 1.8)
        >>> report.to_dict()["cross_entropy"]
        {'value': None, 'standard_error': None, 'low': None, 'high': None}

    See Also:
        - [`infometrics.Estimate`][]: A figure with its standard error and intervals.
    """

    n: int
    baseline: Report
    candidate: Report
    cross_entropy: Estimate
    ni: Estimate
    error_rate: Estimate
    reject_rate: Estimate
    kl: Estimate
    agreement: Estimate
    selective_risk: Estimate
    # Rising values of the rows' KL, each with the share of the weight up to it.
    _divergences: ClassVar[Sequence[tuple[float, float]]] = ()
    _is_paired: ClassVar[bool] = True

    def kl_quantile(self, q: float) -> float:
        """The least KL that a share `q` of the rows, by weight, do not exceed.

        It is within 1% or 1e-12, on top of the error in each row's own KL.
        """
        from numbers import Real

        if isinstance(q, bool) or not isinstance(q, Real):
            raise TypeError(f"q is {q!r:.60}; it must be a number, such as 0.99")
        if not 0 <= q <= 1:
            raise ValueError(f"q is {q!r:.60}; it must be from 0 to 1, such as 0.99")
        if not self._divergences:
            return math.nan
        # The share before a last row of tiny weight rounds to 1.
        place = -1 if q == 1 else bisect.bisect_left(self._divergences, q, key=lambda step: step[1])
        return self._divergences[place][0]

    def failures(self, *tests: str) -> list[str]:
        """A sentence for each test that does not hold, as from `Report.failures`.

        An estimate's name stands for its value, so `"error_rate.high<=0.01"` holds if the candidate is
        clearly no more than one point worse. A model's own figure is as in `"candidate.recall[fraud]>=0.8"`.
        NI runs higher on fewer rows, so from `compare_totals` its value must also hold with that taken off.
        """
        figures, margin = paired_figures(self), self.ni._margin
        gates = gates_of(tests, figures, self.baseline.confusion._classes)
        if not isinstance(margin, UnpairedMargin):
            return failures_of(gates, figures)
        fair, found = figures.beside(dict.fromkeys(("ni", "ni.value"), self.ni.value - margin.most_bias)), []
        for gate in gates:
            if failure := gate.failure(figures):
                found.append(failure)
            elif failure := gate.failure(fair):
                found.append(f"{failure}, once what few rows may add to each model's NI is taken off")
        return found

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON values: one that is not finite is None.

        Each model is its `Report.to_dict()`. An estimate has `value`, `standard_error`, and the `low` and
        `high` ends of its 95% interval.
        """
        models = {"baseline": self.baseline.to_dict(), "candidate": self.candidate.to_dict()}
        return estimates_as_json(self) | models

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """An older pickle lacks `selective_risk`, and the sums for its standard error."""
        old, new = (stored[model].confusion.selective_risk for model in ("baseline", "candidate"))
        vars(self).update({"selective_risk": Estimate(new - old, math.nan)} | stored)

    def __repr__(self) -> str:
        own = [figures_of(model) for model in (self.baseline, self.candidate)]
        lines = [[f"n {self.n}", "baseline", "candidate", "estimate", "95% interval"]]
        for name in ESTIMATES:
            if name == "selective_risk" and not any(figures["reject_rate"] > 0 for figures in own):
                continue  # It is the error rate.
            value, _, low, high = _columns(getattr(self, name))
            is_change = name in _CHANGES
            models = [f"{figures[name]:.4f}" if is_change else "" for figures in own]
            interval = "none" if math.isnan(low) else f"{_shown(low, is_change)} to {_shown(high, is_change)}"
            if not math.isnan(value) or any(model not in ("", "nan") for model in models):
                lines.append([name, *models, _shown(value, is_change), interval])
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
        )


def estimates_as_json(report: ComparisonReport) -> dict[str, Any]:
    parts = ("value", "standard_error", "low", "high")
    estimates = {name: dict(zip(parts, _columns(getattr(report, name)), strict=True)) for name in ESTIMATES}
    return {"n": report.n, **as_json(estimates)}


def paired_figures(report: ComparisonReport) -> Figures:
    invalid = report.baseline.n_invalid + (0 if report._is_paired else report.candidate.n_invalid)
    makers: dict[str, Any] = {"n": lambda: report.n, "n_invalid": lambda: invalid}
    for name in ESTIMATES:
        estimate = getattr(report, name)
        makers |= {name: partial(getattr, estimate, "value"), f"{name}_interval": estimate.interval}
        makers |= {f"{name}.{part}": partial(getattr, estimate, part) for part in ("value", "standard_error")}
    figures = Figures(**makers).beside(figures_of(report.baseline), "baseline.")
    return figures.beside(figures_of(report.candidate), "candidate.")


def _shown(figure: float, is_change: bool) -> str:
    return f"{'+' if is_change and figure > 0 else ''}{figure:.4g}"


def _columns(estimate: Estimate) -> tuple[float, float, float, float]:
    return estimate.value, estimate.standard_error, *estimate.interval()


def comparison_report(
    found: _native.PairedFigures,
    models: Sequence[tuple[_native.StateTotals, _native.Table, _native.Uncertainty]],
    classes: Classes,
    *,
    has_kl: bool,
) -> ComparisonReport:
    baseline, candidate = (
        report_of(totals, table, classes, uncertainty) for totals, table, uncertainty in models
    )
    estimates = estimates_of(found, (baseline, candidate), [uncertainty for _, _, uncertainty in models])
    if not has_kl:
        unknown = ("kl",) if classes else ESTIMATES[1:]
        estimates |= dict.fromkeys(unknown, UNKNOWN)
    report = ComparisonReport(found.rows, baseline, candidate, **estimates)
    vars(report)["_divergences"] = found.divergences if has_kl else ()
    return report
