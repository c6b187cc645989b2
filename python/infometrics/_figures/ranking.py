"""The worst of several sets of figures."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

# For each figure that is pointed out, whether a high value is bad.
_JUDGED = {"error_rate": True, "ni": False, "cross_entropy": True, "reject_rate": True}


def worst_of(each: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """By the kinder end of the interval, so that a few unlucky rows do not outrank a large bad segment."""
    worst = {}
    for name, is_high_bad in _JUDGED.items():
        defined = [at for at, figures in enumerate(each) if not math.isnan(figures[name])]
        if len({each[at][name] for at in defined}) > 1:
            worst[name] = max(defined, key=lambda at: _badness(each[at], name, is_high_bad))
    return worst


def _badness(figures: Mapping[str, Any], name: str, is_high_bad: bool) -> tuple[float, float]:
    value, (low, high) = figures[name], figures[f"{name}_interval"]
    end = low if is_high_bad else high
    end = value if math.isnan(end) else end
    return (end, value) if is_high_bad else (-end, -value)
