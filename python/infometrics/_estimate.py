"""A figure with its standard error, and the intervals that follow from them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from infometrics._quantiles import student_quantile, tail_of

# The number of rows or groups at which an anytime interval is at its tightest beside the usual one.
_TIGHTEST_AT = 5_000
# Fewer rows or groups than this can all agree by chance, and then show no spread at all.
_FEWEST_FOR_ANYTIME = 10


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A figure of the rows seen, as an estimate of that figure in the population they were drawn from.

    Attributes:
        value: The figure. It is NaN if no row bears on it.
        standard_error: It allows for weights and groups. It is NaN if `value` is not finite, and for a single
            row or group.

    Examples:
        >>> import infometrics as im
        >>> truth, old, new = [0, 1] * 50, [0, 1] * 35 + [1, 0] * 15, [0, 1] * 45 + [1, 0] * 5
        >>> change = im.compare(truth, None, None, baseline_pred=old, candidate_pred=new).error_rate
        >>> change.value, round(change.standard_error, 4)
        (-0.2, 0.0402)
        >>> [round(end, 3) for end in change.interval()]
        [-0.28, -0.12]

    See Also:
        - [`infometrics.ComparisonReport`][]: Its figures are estimates.
    """

    value: float
    standard_error: float
    # The independent rows or groups behind it, and the range of the figure. See `estimate_of`.
    _units: ClassVar[int | None] = None
    _bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    # Too little has been seen for an anytime interval to trust the standard error.
    _is_early: ClassVar[bool] = False
    # For a figure of the decisions, the share of one row.
    _step: ClassVar[float] = 0.0

    def interval(self, level: float = 0.95, *, anytime: bool = False) -> tuple[float, float]:
        """A `(low, high)` confidence interval, cut to the figure's range. It is NaN if the standard error is.

        It is Student's t interval, with one degree of freedom fewer than there are rows or groups.

        Args:
            level: The probability that the interval holds the population's figure.
            anytime: Make that the probability that the intervals hold it at every look, however often you
                look as rows arrive. This asymptotic confidence sequence is at least half as wide again, and
                it is the figure's whole range until there are ten rows or groups. For NI, it also waits for
                30 rows that are not of the commonest class. Where the decisions have seldom or never
                differed, it leaves room for differences that have not been seen yet.
        """
        tail, units = tail_of(level), self._units
        if anytime not in (True, False):
            raise TypeError(f"anytime is {anytime!r:.60}; it must be True or False")
        if math.isnan(self.standard_error) or (anytime and units is None):
            return math.nan, math.nan
        if anytime and units is not None:
            if self._is_early:
                return self._bounds
            errors = _anytime_quantile(2 * tail, units)
            # A count whose mean is z² lies z of its standard errors from 0, so that many rows can go unseen.
            reach = errors * max(self.standard_error, errors * self._step)
        else:
            reach = student_quantile(tail, math.inf if units is None else units - 1) * self.standard_error
        lowest, highest = self._bounds
        return max(self.value - reach, lowest), min(self.value + reach, highest)

    def _key(self) -> tuple[object, ...]:
        """NaN is equal to NaN here, so that a report equals its copy."""
        figures = self.value, self.standard_error
        return (
            *(None if math.isnan(figure) else figure for figure in figures),
            self._units,
            self._bounds,
            self._is_early,
        )

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Estimate) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Estimate(value={self.value:.6g}, standard_error={self.standard_error:.3g})"


# Set in the body, it would hide `ClassVar` from `dataclass`, and the private attributes would be fields.
Estimate.__module__ = "infometrics"


def estimate_of(
    value: float,
    standard_error: float,
    units: int,
    bounds: tuple[float, float],
    is_early: bool = False,
    step: float = 0.0,
) -> Estimate:
    estimate = Estimate(value, standard_error)
    is_early = is_early or units < _FEWEST_FOR_ANYTIME
    vars(estimate).update(_units=units, _bounds=bounds, _is_early=is_early, _step=step)
    return estimate


def _anytime_quantile(alpha: float, units: int) -> float:
    """The standard errors within which a mean stays for ever, but with probability `alpha`.

    It is the boundary of a normal mixture with variance r, and `spent` is the number of units times r.
    """
    surprise = -2 * math.log(alpha)
    spent = units / _TIGHTEST_AT * (surprise + math.log1p(surprise))
    return math.sqrt((1 + 1 / spent) * (math.log1p(spent) + surprise)) if spent else 0.0
