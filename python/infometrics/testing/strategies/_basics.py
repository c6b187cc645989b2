"""Sizes, dtypes and layouts."""

import functools
import importlib.util
from typing import Any

import numpy as np
from hypothesis import strategies as st

from .._floats import LIMITS, float_dtype
from .._layouts import LAYOUTS, Array, with_layout
from ._dials import Dials

Size = int | st.SearchStrategy[int] | None
Layout = str | st.SearchStrategy[str] | None
DType = Any  # what np.dtype accepts, "bfloat16", a strategy for those, or None

FLOAT_TYPES = tuple(name for name in LIMITS if name != "bfloat16" or importlib.util.find_spec("ml_dtypes"))
INTEGER_TYPES = ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8")


@functools.cache
def size_options(low: int = 1, high: int = 300) -> tuple[int, ...]:
    """One ascending table, which shrinks better than a choice between kinds of size."""
    if not 0 <= low <= high:
        raise ValueError(f"the least size must lie between 0 and the greatest, {high}, but is {low}")
    powers = [1 << bits for bits in range(3, high.bit_length() + 1)]
    edges = [power + step for power in powers for step in (-1, 0, 1)]
    between = [power * 5 // 4 + step for power in powers for step in (0, power // 4 + 3)]
    table = [*range(low, low + 4)] * 12 + [*range(low, low + 32)] + edges * 2 + between + [high] * 3
    return tuple(sorted(size for size in table if low <= size <= high))


@functools.cache
def label_options(classes: int, signed: bool = False) -> tuple[np.dtype[Any], ...]:
    dtypes = [np.dtype(name) for name in INTEGER_TYPES if not (signed and name.startswith("u"))]
    return tuple(dtype for dtype in dtypes if np.iinfo(dtype).max >= classes - 1)


def float_type(dials: Dials, dtype: DType) -> np.dtype[Any]:
    return float_dtype(dials.pick(dtype, FLOAT_TYPES))


def laid_out(dials: Dials, array: Array, layout: Layout) -> Array:
    return with_layout(array, dials.pick(layout, LAYOUTS))


def shapes(
    dials: Dials, *, min_classes: int = 2, max_classes: int = 300, max_rows: int = 300, max_cells: int = 4096
) -> tuple[int, int]:
    """`(rows, classes)`, with at most `max_cells` cells unless one row has more.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.shapes(max_classes=10, max_cells=100))
        ... def test(shape):
        ...     assert shape[0] * shape[1] <= 100
        >>> test()
    """
    rows, classes = (
        dials.choose(size_options(1, max_rows)),
        dials.choose(size_options(min_classes, max_classes)),
    )
    return min(rows, max(1, max_cells // classes)), classes


def shape_of(dials: Dials, rows: Size, classes: Size) -> tuple[int, int]:
    if rows is None and classes is None:
        return shapes(dials)
    return dials.pick(rows, size_options()), dials.pick(classes, size_options(2))


def sizes(min_value: int = 1, max_value: int = 300) -> st.SearchStrategy[int]:
    """Numbers of rows or classes: often small, and often next to a power of two, where vector loops end.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.sizes(2, 64))
        ... def test(size):
        ...     assert 2 <= size <= 64
        >>> test()
    """
    return st.sampled_from(size_options(min_value, max_value))


def float_dtypes() -> st.SearchStrategy[np.dtype[Any]]:
    """float32, float64, float16 and, where `ml_dtypes` is installed, bfloat16.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.float_dtypes())
        ... def test(dtype):
        ...     assert dtype.itemsize in (2, 4, 8)
        >>> test()
    """
    return st.sampled_from([float_dtype(name) for name in FLOAT_TYPES])


def label_dtypes(classes: int = 2, *, signed: bool = False) -> st.SearchStrategy[np.dtype[Any]]:
    """The integer types that hold 0..classes-1; with `signed`, -1 too.

    Examples:
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.label_dtypes(signed=True))
        ... def test(dtype):
        ...     assert dtype.kind == "i"
        >>> test()
    """
    return st.sampled_from(label_options(classes, signed))


def layouts() -> st.SearchStrategy[str]:
    """The names in `LAYOUTS`, for `with_layout`.

    Examples:
        >>> import numpy as np
        >>> from hypothesis import given
        >>> from infometrics.testing import strategies
        >>> @given(strategies.layouts())
        ... def test(layout):
        ...     assert strategies.with_layout(np.arange(3), layout).tolist() == [0, 1, 2]
        >>> test()
    """
    return st.sampled_from(LAYOUTS)
