"""Numbers as people read them."""

import math
from collections.abc import Callable, Iterable, Sequence

Shown = Callable[[float], str]


def figure(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite"
    return f"{value:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.5e}"


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if math.isnan(share):
        return "undefined"
    if 0 < share < 5e-5:
        return f"{share * 100:.2g}%"
    return ">99.99%" if 0.99995 <= share < 1 else f"{share:.2%}"


def amount(count: float) -> str:
    """A count, or a sum of weights."""
    is_plain = isinstance(count, int) or (count < 1e15 and (count >= 1000 or count % 1 == 0))
    return f"{count:,.0f}" if is_plain else f"{count:.4g}"


def short_percent(share: float) -> str:
    """With two decimals always, as a table's column needs."""
    return "<0.01%" if 0 < share < 5e-5 else percent(share)


def figures_like(values: Iterable[float]) -> Shown:
    """One notation for all of a table's column."""
    largest = _largest(values)
    shown = "{:.6f}" if largest == 0 or 1e-4 <= largest < 1e6 else "{:.5e}"
    return lambda value: shown.format(value) if math.isfinite(value) else figure(value)


def amounts_like(values: Sequence[float]) -> Shown:
    """One notation for a table's counts or sums of weights. It shows four digits of the largest."""
    largest = _largest(values)
    if all(isinstance(value, int) for value in values):
        return "{:,}".format
    if largest < 1e15 and all(value % 1 == 0 for value in values):
        return "{:,.0f}".format
    if not 1e-3 <= largest < 1e15:
        return "{:.3e}".format
    return f"{{:,.{max(1, 3 - math.floor(math.log10(largest)))}f}}".format


def _largest(values: Iterable[float]) -> float:
    return max((abs(value) for value in values if math.isfinite(value)), default=0)
