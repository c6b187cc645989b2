"""The same values, laid out in memory in different ways."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LAYOUTS = (
    "c",
    "fortran",
    "sliced",
    "strided",
    "reversed",
    "broadcast",
    "readonly",
    "unaligned",
    "swapped",
    "record",
)
"""The names of the memory layouts that `with_layout` can make."""


def _gaps(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Memory whose every bit is set: NaN, -1 or a huge label, so that reading a gap shows."""
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[...] = 0xFF
    return array


def _each_axis(array: Array, part: slice) -> tuple[Any, ...]:
    return (*[part] * array.ndim, ...)  # the ellipsis keeps a 0-D array an array


def with_layout(array: Array, layout: str) -> Array:
    """A copy of `array` with the same values, in one of `LAYOUTS`.

    - `"c"`, `"fortran"`: contiguous, by rows or by columns.
    - `"sliced"`: a window on a larger array. `"strided"`: every second element of one.
    - `"reversed"`: negative strides.
    - `"broadcast"`: stride 0 along each axis on which the values do not vary.
    - `"readonly"`, `"unaligned"`, `"swapped"`: not writeable; at an odd address; in the other byte order.
    - `"record"`: a field of a packed record array, whose strides are no multiple of the item size.

    Examples:
        >>> import numpy as np
        >>> from infometrics.testing import strategies
        >>> array = strategies.with_layout(np.arange(3, dtype=np.int32), "reversed")
        >>> array.tolist(), array.strides
        ([0, 1, 2], (-4,))
    """
    shape, dtype = array.shape, array.dtype
    if layout not in LAYOUTS:
        raise ValueError(f"layout must be one of {', '.join(LAYOUTS)}, not {layout!r}")
    if layout == "broadcast":
        core = array
        for axis in range(array.ndim if array.size else 0):
            first = core.take([0], axis)
            if np.broadcast_to(first, core.shape).tobytes() == core.tobytes():
                core = first
        return np.broadcast_to(core.copy(), shape)

    if layout == "fortran":
        result = np.empty(shape, dtype, order="F")
    elif layout == "sliced":
        result = _gaps(tuple(n + 2 for n in shape), dtype)[_each_axis(array, slice(1, -1))]
    elif layout == "strided":
        result = _gaps(tuple(2 * n for n in shape), dtype)[_each_axis(array, slice(None, None, 2))]
    elif layout == "reversed":
        result = np.empty(shape, dtype)[_each_axis(array, slice(None, None, -1))]
    elif layout == "unaligned":
        result = np.empty(array.nbytes + 1, np.uint8)[1:].view(dtype).reshape(shape)
    elif layout == "swapped" and dtype.kind in "iuf":  # bfloat16 has one byte order only
        result = np.empty(shape, dtype.newbyteorder())
    elif layout == "record":
        result = _gaps(shape, np.dtype([("gap", np.uint8), ("value", dtype)]))["value"]
    else:
        result = np.empty(shape, dtype)
    result[...] = array
    if layout == "readonly":
        result.flags.writeable = False
    return result
