"""Turns what users pass into NumPy arrays that the core can read, without a copy where there is one."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

# bfloat16 bits for when ml_dtypes is not there to name them.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

# The type codes that the core reads as they are.
READABLE = "?bBhHiIlLqQefd"


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "V" and (dtype == BFLOAT16 or dtype.name == "bfloat16")


def is_missing(value: object) -> bool:
    """Whether this is None, NaN, `pd.NA` or a masked entry."""
    if value is None or (isinstance(value, (float, np.floating)) and math.isnan(value)):
        return True
    return value is getattr(sys.modules.get("pandas"), "NA", None) or value is getattr(
        sys.modules.get("numpy.ma"), "masked", None
    )


def mask_of(values: object) -> Array | None:
    """Which entries of a masked array are masked, or None if none is."""
    masked_arrays = sys.modules.get("numpy.ma")
    if masked_arrays is None or not isinstance(values, masked_arrays.MaskedArray):
        return None
    return masked_arrays.getmaskarray(values) if masked_arrays.is_masked(values) else None


def position(shape: tuple[int, ...], flat_index: int) -> str:
    """Where an element is, as error messages put it."""
    width = math.prod(shape[1:])
    return f"row {flat_index // width}, column {flat_index % width}" if width > 1 else f"row {flat_index}"


def as_array(values: object, name: str) -> Array:
    """Any array-like as a NumPy array of whatever dtype it has."""
    if values is None or isinstance(values, (dict, set, frozenset)) or hasattr(values, "__next__"):
        raise TypeError(f"{name} is a {type(values).__name__}; it must be an array or a list")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def as_numbers(values: object, name: str) -> Array:
    """Scores, weights or counts, in a dtype that the core reads."""
    if type(values) is np.ndarray and values.dtype.char in READABLE:
        return values
    if (mask := mask_of(values)) is not None:
        raise ValueError(f"{name}: {position(mask.shape, int(mask.argmax()))} is masked; fill or drop it")
    array = as_array(values, name)
    if array.dtype.char in READABLE or is_bfloat16(array.dtype):
        return array
    if array.dtype.kind == "O":
        return _objects_as_numbers(array, name)
    if array.dtype.kind in "fV" and np.can_cast(array.dtype, np.float64, "same_kind"):
        return array.astype(np.float64)
    raise TypeError(f"{name} has dtype {array.dtype}; it must hold real numbers")


def optional_numbers(values: object, name: str) -> Array | None:
    return None if values is None else as_numbers(values, name)


def to_float64(numbers: Array) -> NDArray[np.float64]:
    """The result of `as_numbers`, widened exactly."""
    if is_bfloat16(numbers.dtype):
        numbers = (numbers.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
    return np.asarray(numbers, dtype=np.float64)


def _objects_as_numbers(array: Array, name: str) -> Array:
    import numbers

    if array.ndim == 1 and array.size and isinstance(array[0], (list, tuple, np.ndarray)):
        rows = as_array(array.tolist(), name)
        if rows.ndim > 1 or rows.dtype.kind != "O":  # 0-D arrays beside other objects stay as they were
            return as_numbers(rows, name)
    for index, value in enumerate(array.flat):
        if is_missing(value) and not isinstance(value, (float, np.floating)):
            raise ValueError(f"{name}: {position(array.shape, index)} is missing ({value!r})")
        if isinstance(value, complex) or not isinstance(value, (numbers.Number, np.bool_)):
            raise TypeError(f"{name}: {position(array.shape, index)} is {value!r:.60}, not a number")
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds a number that is too large for a float") from None
