"""Tables of counts."""

import math

import numpy as np

from .._layouts import Array
from ._basics import Layout, Size, laid_out, size_options
from ._dials import Dials

# Products of counts leave int32, a float's mantissa and int64 around these.
COUNT_BITS = (1, 2, 4, 4, 7, 7, 10, 16, 20, 24, 27, 31, 32, 33, 40, 53, 54, 62)


def count_tables(
    dials: Dials,
    classes: Size = None,
    *,
    reject_column: bool | None = None,
    max_total: int = 2**63 - 1,
    layout: Layout = None,
) -> Array:
    """int64 tables, m × m or with a `reject_column` m × (m+1), whose total lies in 1..`max_total`.

    They are small or huge; arbitrary, lopsided, independent, nearly independent, perfect or nearly perfect;
    and some have empty rows and columns.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.count_tables(2, reject_column=True))
        ... def test(counts):
        ...     assert counts.shape == (2, 3)
        >>> test()
    """
    if not 1 <= max_total < 2**63:
        raise ValueError(f"max_total must lie between 1 and 2**63 - 1, not {max_total}")
    m = dials.pick(classes, size_options(2, 17))
    shape = m, m + dials.pick(reject_column, [False, True])
    top = min(2 ** dials.choose(COUNT_BITS), max_total // math.prod(shape))
    rng = dials.rng()

    kind = dials.choose(["perfect", "independent", "arbitrary", "arbitrary", "lopsided"])
    if kind == "independent":
        root = math.isqrt(top)
        table = np.outer(*(rng.integers(min(1, root), root, size=n, endpoint=True) for n in shape))
    else:
        table = rng.integers(top, size=shape, endpoint=True)
        if kind == "perfect":
            table *= np.eye(*shape, dtype=np.int64)
        elif kind == "lopsided":
            table >>= rng.integers(top.bit_length() + 1, size=shape)
    if dials.one_in(2):
        cell = rng.integers(table.size)
        table.flat[cell] += 1 if table.flat[cell] < top else -min(1, top)
    if dials.one_in(4):
        table[rng.integers(m)] = 0
    if dials.one_in(4):
        table[:, rng.integers(shape[1])] = 0
    if not table.any():
        table[0, 0] = 1
    return laid_out(dials, table.astype(np.int64), layout)
