"""Numbers as people read them."""

import math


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
