"""How far an interval reaches to each side of a figure."""

from __future__ import annotations

import math
from typing import NamedTuple

from infometrics._base.intervals.quantiles import errors_reached, normal_quantile

Interval = tuple[float, float]


class Margin(NamedTuple):
    """All that an interval of any level is made from. Pickles hold its fields: docs/reference/formats.md."""

    bounds: Interval
    """The figure's range."""
    error: float
    """The standard error to go by. It is infinite where the totals cannot tell."""
    units: float
    """The effective number of independent rows or groups."""
    rows: int
    step: float = 0.0
    """How far one telling row that has not been drawn yet would move the figure."""
    shift: float = 0.0
    """The correction for bias."""
    biases: Interval = (0.0, 0.0)
    """How much bias may be left, below and above."""
    is_skewed: bool = False
    """The figure is a mean of values that are not negative, of which a few are large."""
    is_early: bool = False
    """Too little has been seen for an anytime interval to trust the standard error."""

    def around(self, value: float, tail: float, *, anytime: bool = False) -> Interval:
        """The interval that leaves a probability of `tail` on each side."""
        if math.isnan(self.error):
            return math.nan, math.nan
        if self.error == math.inf or (anytime and self.is_early):
            return self.bounds
        # A count whose mean is z² lies z of its standard errors from 0, so that many rows can go unseen.
        z, errors = normal_quantile(tail), errors_reached(tail, self.units, self.rows, anytime=anytime)
        if anytime:
            unseen = errors * z * self.step
            # A figure of the decisions, which alone is bounded, rests on a plain count.
            least = errors * errors * self.step if self.bounds[1] == 1 else 0.0
        else:
            unseen, least = z * z * self.step, 0.0
        reaches = errors * self.error, errors * self.error
        if self.is_skewed and value > 0 and self.error > 0:
            reaches = _gamma_reaches(value, self.error, errors)
        # Beside a huge figure, a smaller reach would be rounded away.
        least = max(least, math.ulp(value))
        below, above = (
            max(math.hypot(reach, unseen, bias), least)
            for reach, bias in zip(reaches, self.biases, strict=True)
        )
        # From a centre outside the range, none of the interval might be left inside it.
        centre = min(max(value + self.shift, self.bounds[0]), self.bounds[1])
        low, high = min(centre - below, value), max(centre + above, value)
        return max(low, self.bounds[0]), min(high, self.bounds[1])


def _gamma_reaches(mean: float, error: float, errors: float) -> Interval:
    """As for a Poisson count of (mean / error)², with Wilson and Hilferty's quantiles of the gamma."""
    # Beyond these limits, the skew is below rounding or the interval is all of the range.
    count = min(max(mean / error, 1e-4), 1e8) ** 2

    def excess(shape: float, z: float) -> float:
        """The quantile less the shape."""
        root = max(z / (3 * math.sqrt(shape)) - 1 / (9 * shape), -1.0)
        return shape * root * (3 + root * (3 + root))

    size = error / math.sqrt(count)
    return max(-size * excess(count, -errors), 0.0), size * (1 + excess(count + 1, errors))
