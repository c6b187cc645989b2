"""Logits and probabilities."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._floats import LIMITS, Limits, rounded_to
from .._layouts import LAYOUTS, Array, with_layout
from ._basics import DType, Layout, Size, float_type, shape_of, size_options
from ._dials import Dials

SPREADS = (0, 1e-6, 0.01, 0.3, 1, 1, 1, 1, 1, 3, 3, 10, 100)
OFFSETS = (0,) * 20 + (10, -10, 100, -100, 1000, -1000, 3e4, -3e4, 3e7, -3e7, 1e15, -1e30, 1e300)


def _float_type(dials: Dials, dtype: DType) -> tuple[np.dtype[Any], Limits]:
    found = float_type(dials, dtype)
    return found, LIMITS[found.name]


def _finish(dials: Dials, values: Array, dtype: np.dtype[Any], layout: Layout) -> Array:
    name = dials.pick(layout, LAYOUTS)
    if name == "broadcast":
        values[1:] = values[:1]
    return with_layout(rounded_to(values, dtype), name)


def _overwrite(dials: Dials, values: Array, special: Sequence[float]) -> None:
    """Now and then, put a few special values into the array."""
    count, rng = dials.choose([0] * 12 + [1, 1, 3]), dials.rng()
    if values.size:
        values.flat[rng.integers(values.size, size=count)] = rng.choice(special, size=count)


def _special_logits(dials: Dials, limits: Limits, bound: float) -> list[float]:
    anywhere = (2 ** dials.rng().uniform(math.log2(limits.smallest), math.log2(bound) - 1, 4)).tolist()
    return [sign * x for x in [0.0, limits.smallest, limits.eps, bound, bound, *anywhere] for sign in (1, -1)]


@functools.cache
def _margins(limits: Limits) -> list[float]:
    """Gaps between logits: ordinary, and those at which exp leaves the dtype's precision or range."""
    precision, normal, least = (-math.log(x) for x in (limits.eps, limits.smallest_normal, limits.smallest))
    beyond_precision = [precision * factor for factor in (0.5, 0.75, 0.9, 1, 1.1, 1.3, 1.5, 2, 3)]
    subnormal = np.linspace(normal + 1, least - 1, 6).tolist()
    gaps = [0] * 5 + [1, 3, 6, *beyond_precision, *subnormal, 30, 40, 50, 60, 89, 104, 300, 710, 750, 1e4]
    return sorted(float(round(gap)) for gap in gaps)


def _peaked(dials: Dials, rows: int, classes: int, limits: Limits, masks: bool) -> Array:
    """Noise, with one class in each row raised by a margin, and perhaps others at -inf.

    The rows of a batch are alike in kind, so that a large loss does not hide an error in a tiny one.
    """
    values, peaks = np.zeros((rows, classes)), np.arange(rows) % classes
    spread = dials.choose(SPREADS)
    if rng := dials.noise():
        values, peaks = spread * rng.standard_normal((rows, classes)), rng.integers(classes, size=rows)
    raised = values[np.arange(rows), peaks] + dials.choose(_margins(limits))
    if masks:
        values[dials.rng().random(values.shape) < dials.choose([0] * 12 + [0.1, 0.5, 1])] = -math.inf
    values[np.arange(rows), peaks] = raised
    return values


def logits(
    dials: Dials,
    rows: Size = None,
    classes: Size = None,
    *,
    dtype: DType = None,
    layout: Layout = None,
    masks: bool = True,
    max_magnitude: float = math.inf,
) -> Array:
    """`(rows, classes)` logits: ordinary, tied, very confident, far from 0, and with `masks` partly `-inf`.

    Each row has a finite logit. Finite logits reach `max_magnitude`, or the largest value of the dtype.

    Examples:
        >>> import numpy as np
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.logits(2, 3, masks=False))
        ... def test(y_score):
        ...     assert np.isfinite(y_score).all()
        >>> test()
    """
    found, limits = _float_type(dials, dtype)
    bound = min(max_magnitude, limits.largest)
    values = _peaked(dials, *shape_of(dials, rows, classes), limits, masks) + dials.choose(OFFSETS)
    _overwrite(dials, values, _special_logits(dials, limits, bound))
    return _finish(dials, np.where(np.isinf(values), values, np.clip(values, -bound, bound)), found, layout)


def _small_probabilities(limits: Limits) -> list[float]:
    normal, eps = limits.smallest_normal, limits.eps
    return [0.0, eps, eps / 2, eps**2, normal, normal / 2, 3 * limits.smallest, limits.smallest, -0.0]


def probabilities(
    dials: Dials,
    rows: Size = None,
    classes: Size = None,
    *,
    dtype: DType = None,
    layout: Layout = None,
    rounded: bool = False,
) -> Array:
    """`(rows, classes)` probabilities: ordinary, nearly one-hot, with exact zeros and with subnormals.

    A row sums to 1 as nearly as its dtype allows. With `rounded`, some sum to 1 only within 0.4%, or hold
    values up to 5e-5 outside [0, 1], as rows that were stored with few digits do.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.probabilities(2, 3))
        ... def test(y_score):
        ...     assert y_score.shape == (2, 3) and (y_score >= 0).all()
        >>> test()
    """
    found, limits = _float_type(dials, dtype)
    values = _peaked(dials, *shape_of(dials, rows, classes), limits, masks=True)
    with np.errstate(under="ignore"):
        values = np.exp(values - values.max(axis=1, keepdims=True))
        largest = np.arange(len(values)), values.argmax(axis=1)
        _overwrite(dials, values, _small_probabilities(limits))
        values[largest] = 1
        values /= values.sum(axis=1, keepdims=True)
        if rounded and dials.one_in(3):
            values = np.minimum(values * dials.choose([1, 0.9999, 0.997, 1.003]), 1)
            values[values == 0], values[values == 1] = -5e-5, 1 + 5e-5
    return _finish(dials, values, found, layout)


def _two_sided(dials: Dials, rows: int, limits: Limits) -> Array:
    """Binary logits, each about the same distance from 0."""
    margin, side, spread = (
        dials.choose(_margins(limits)),
        dials.choose([1, -1, -1, 0, 0]),
        dials.choose(SPREADS),
    )
    if rng := dials.noise():
        return margin * (side or rng.choice([-1, 1], rows)) + spread * rng.standard_normal(rows)
    return np.full(rows, margin * side)


def binary_logits(
    dials: Dials,
    rows: Size = None,
    *,
    dtype: DType = None,
    layout: Layout = None,
    infinite: bool = True,
    max_magnitude: float = math.inf,
) -> Array:
    """`(rows,)` logits of the positive class: ordinary, very confident and, with `infinite`, ±inf.

    Examples:
        >>> import numpy as np
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.binary_logits(4, infinite=False))
        ... def test(y_score):
        ...     assert np.isfinite(y_score).all()
        >>> test()
    """
    found, limits = _float_type(dials, dtype)
    bound = min(max_magnitude, limits.largest)
    values = np.clip(_two_sided(dials, dials.pick(rows, size_options()), limits), -bound, bound)
    _overwrite(dials, values, _special_logits(dials, limits, bound) + [math.inf, -math.inf] * 5 * infinite)
    return _finish(dials, values, found, layout)


def binary_probabilities(
    dials: Dials, rows: Size = None, *, dtype: DType = None, layout: Layout = None, rounded: bool = False
) -> Array:
    """`(rows,)` probabilities of the positive class: ordinary, 0, 1, next to either, and subnormal.

    With `rounded`, some lie up to 5e-5 outside [0, 1].

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.binary_probabilities(4))
        ... def test(y_score):
        ...     assert ((y_score >= 0) & (y_score <= 1)).all()
        >>> test()
    """
    found, limits = _float_type(dials, dtype)
    with np.errstate(under="ignore"):
        values = np.exp(-np.logaddexp(0, -_two_sided(dials, dials.pick(rows, size_options()), limits)))
    edges = [*_small_probabilities(limits), 1.0, 1 - limits.eps / 2, 1 - limits.eps]
    _overwrite(dials, values, [*edges, -5e-5, 1 + 5e-5] if rounded else edges)
    return _finish(dials, values, found, layout)
