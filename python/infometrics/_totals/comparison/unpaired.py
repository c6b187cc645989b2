"""Two models on different rows, as when a canary gets a share of the traffic."""

from __future__ import annotations

import math
from typing import NamedTuple

from infometrics import _native
from infometrics._base.estimate import UNKNOWN, Estimate, estimate_of
from infometrics._base.intervals.margin import Margin
from infometrics._base.intervals.means import FEWEST_FOR_ANYTIME
from infometrics._base.intervals.ni import FEWEST_UNCOMMON_ROWS, NiMargin
from infometrics._base.intervals.shares import ShareMargin
from infometrics._base.intervals.unpaired import OwnMargin, UnpairedMargin
from infometrics._inputs.labels import describe_classes
from infometrics._totals.comparison.report import ESTIMATES, ComparisonReport
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.report import Report, report_of, uncommon_share

# In the order in which the core gives their squares.
_SHARES = ("error_rate", "reject_rate", "selective_risk")


class _Own(NamedTuple):
    """One model's figure."""

    value: float
    standard_error: float
    margin: OwnMargin


class _Arm(NamedTuple):
    """One model's totals at one moment."""

    report: Report
    known: _native.Uncertainty
    spread: _native.MatrixSpread

    @property
    def worth(self) -> float:
        """The share of so many equal rows that its rows tell as much as. It is 1 without weights."""
        return 1 / (sum(self.spread.shares[0]) * self.report.n) if self.report.n else math.nan


def compare_totals(baseline: Evaluator, candidate: Evaluator) -> ComparisonReport:
    """How a candidate differs from a baseline that served other rows, and how sure each difference is.

    The rows must have been dealt to the two at random, in any proportion. The differences are unpaired, so
    they need more rows than those of `compare` do. `kl` and `agreement` are NaN, and `n` counts both models'
    rows. For rows in groups, the figures of the decisions have no standard error, and their intervals are as
    wide as if the rows of a group were all alike. The loss has no interval if some rows came without scores,
    and then passes no test. To compare one class's error rate, keep evaluators of that class's rows alone.

    Args:
        baseline: An evaluator with `intervals=True`.
        candidate: Another, with the same classes and `clip`. Its other settings may differ.

    Examples:
        >>> import infometrics as im
        >>> old, new = im.Evaluator(2, intervals=True), im.Evaluator(2, intervals=True)
        >>> old.update([0, 1] * 500, y_pred=[0, 1] * 450 + [1, 0] * 50)
        >>> new.update([0, 1] * 50, y_pred=[0, 1] * 35 + [1, 0] * 15)
        >>> report = im.compare_totals(old, new)
        >>> round(report.error_rate.value, 3), [round(end, 2) for end in report.error_rate.interval()]
        (0.2, [0.11, 0.3])

    See Also:
        - [`infometrics.ComparisonReport`][]: The figures that it gives.
        - [`infometrics.compare`][]: For two models that scored the same rows.
    """
    arms = _arm(baseline, "baseline"), _arm(candidate, "candidate")
    if baseline._classes != candidate._classes and set(baseline._classes) != set(candidate._classes):
        raise ValueError(
            f"baseline has the classes {describe_classes(baseline._classes)} and candidate "
            f"{describe_classes(candidate._classes)}; give both the same labels"
        )
    if arms[0].known.clip != arms[1].known.clip:
        raise ValueError("baseline and candidate differ in clip, which changes the loss; give both the same")
    # The two share their traffic, so heavy or costly rows that one has met may yet come to the other.
    worth = min((arm.worth for arm in arms if arm.report.n), default=1.0)
    cost = max(arm.known.loss.telling_size for arm in arms)
    old, new = (_figures(arm, arm.worth / worth, cost) for arm in arms)
    changes = {name: _change(old[name], new[name], name) for name in old}
    estimates = dict.fromkeys(ESTIMATES, UNKNOWN) | changes
    report = ComparisonReport(
        arms[0].report.n + arms[1].report.n, arms[0].report, arms[1].report, **estimates
    )
    vars(report)["_is_paired"] = False
    return report


def _change(old: _Own, new: _Own, name: str) -> Estimate:
    value, error = new.value - old.value, math.hypot(old.standard_error, new.standard_error)
    bounds = (-math.inf, math.inf) if name == "cross_entropy" else (-1.0, 1.0)
    if math.isfinite(error if name == "cross_entropy" else value):
        return estimate_of(
            value, error, UnpairedMargin(bounds, (old.value, new.value), (old.margin, new.margin))
        )
    # Where only one true class has come up, NI may be anything.
    is_open = name == "ni" and old.margin.rows and new.margin.rows
    return estimate_of(value, math.nan, Margin(bounds, math.inf if is_open else math.nan, 0, 0))


def _arm(evaluator: object, name: str) -> _Arm:
    if not isinstance(evaluator, Evaluator):
        raise TypeError(f"{name} is a {type(evaluator).__name__}; it must be an Evaluator")
    state = evaluator._state.copy()
    table = state.table()
    known, spread = state.uncertainty(table), state.matrix_spread(table)
    if known is None or spread is None:
        raise ValueError(f"{name} keeps no sums for intervals; make it with Evaluator(..., intervals=True)")
    return _Arm(report_of(state.totals(), table, evaluator._classes, known), known, spread)


def _figures(arm: _Arm, thinning: float, cost: float) -> dict[str, _Own]:
    """A row not yet drawn may have this `cost`, and `thinning` times the weight that the arm suggests."""
    report, known, spread = arm
    margin, units = Margin(**report._basis["loss_margin"]), max(known.effective_units / thinning, 1)
    is_early = units < FEWEST_FOR_ANYTIME
    step = max(margin.step, cost / known.loss.effective_rows) * thinning
    margin = margin._replace(step=step, is_early=margin.is_early or is_early)
    # The rows that a model left without scores are seldom a fair sample.
    loss_error = known.loss.standard_error if report._basis["is_all_scored"] else math.nan
    figures = {"cross_entropy": _Own(report.cross_entropy, loss_error, margin)}
    if not (matrix := report.confusion)._classes:
        return figures
    rows, table, has_errors = report.n, matrix._table, report.n > 1 and not known.is_grouped
    ni = known.ni if known.is_grouped or table.weighted else table.ni_spread(matrix._information)
    thinned = (*ni[:4], *(part * thinning for part in ni[4:])) if ni else None
    is_ni_early = is_early or rows * uncommon_share(table) < FEWEST_UNCOMMON_ROWS - 0.5
    ni_margin = NiMargin(thinned, units, matrix.target_entropy(), rows, is_ni_early)
    figures["ni"] = _Own(report.ni, spread.ni_error if has_errors else math.nan, ni_margin)
    for name, (inside, outside) in zip(_SHARES, spread.shares, strict=True):
        share = getattr(matrix, name)
        variance = inside * (1 - share) ** 2 + outside * share**2
        # So many equal rows would vary as much. A share that has only light rows may yet meet a heavy one.
        trials = 1 / max((inside + outside) * thinning, variance / (share * (1 - share) or 1))
        error = math.sqrt(variance * rows / (rows - 1)) if has_errors else math.nan
        figures[name] = _Own(share, error, ShareMargin(max(trials / known.group_size, 1), rows, is_early))
    return figures
