"""The interval of a share of independent rows."""

from __future__ import annotations

import math

from infometrics._base.intervals.margin import Interval
from infometrics._base.intervals.quantiles import normal_quantile


def share_interval(share: float, trials: float) -> Interval:
    """Wilson's 95% interval, from half a row further out. Without that, it often misses a rare share."""
    if not trials or math.isnan(share):
        return math.nan, math.nan
    pull, half_row = normal_quantile(0.025) ** 2 / trials, 0.5 / trials

    def end(start: float, side: int) -> float:
        reach = math.sqrt(pull * (start * (1 - start) + pull / 4))
        return (start + pull / 2 + side * reach) / (1 + pull)

    low = end(share - half_row, -1) if share > half_row else 0.0
    return low, min(end(share + half_row, 1), 1.0) if share < 1 - half_row else 1.0
