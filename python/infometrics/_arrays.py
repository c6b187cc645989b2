"""Turns what users pass into NumPy arrays that the core can read, without a copy where there is one."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics._adapters import Entries, adapter_for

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
    pandas, masked_arrays = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    return value is getattr(pandas, "NA", None) or value is getattr(masked_arrays, "masked", None)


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
    """NumPy's reading of an array-like, in whatever dtype it has."""
    if values is None or isinstance(values, (dict, set, frozenset)) or hasattr(values, "__next__"):
        raise TypeError(f"{name} is a {type(values).__name__}; it must be an array or a list")
    try:
        return np.asarray(values)
    except ValueError as error:
        return _ragged_rows(values, name, error)


def read_entries(values: object, name: str) -> Entries:
    """What any array-like holds, in whatever dtype it has."""
    if (adapter := adapter_for(values)) is not None:
        return adapter.read(values, name)
    if isinstance(values, (list, tuple)):
        return Entries(as_array(plain_items(values, name), name))
    return Entries(as_array(values, name), mask_of(values))


def plain_items(items: Sequence[Any], name: str) -> Sequence[Any]:
    """A list of other libraries' objects as one that NumPy reads rightly; any other list as it is."""
    if not items or adapter_for(items[0]) is None:
        return items
    return [_list_item(item, items[0], name) for item in items]


def as_objects(entries: Entries) -> Array:
    """The entries as Python objects, with None for a null."""
    data, missing, dictionary = entries
    if dictionary is not None:
        return np.fromiter(dictionary, object, len(dictionary))[data.reshape(-1)].reshape(data.shape)
    objects = (to_float64(data) if is_bfloat16(data.dtype) else data).astype(object)
    if missing is not None:
        objects[missing] = None
    return objects


def as_numbers(values: object, name: str) -> Array:
    """Scores, weights or counts, in a dtype that the core reads.

    A missing entry becomes NaN, which the core refuses unless its row is ignored.
    """
    if type(values) is np.ndarray and values.dtype.char in READABLE:
        return values
    entries = read_entries(values, name)
    array = entries.data
    if entries.dictionary is not None or array.dtype.kind == "O":
        return _objects_as_numbers(as_objects(entries), name)
    if array.dtype.char not in READABLE and not is_bfloat16(array.dtype):
        if array.dtype.kind not in "fV" or not np.can_cast(array.dtype, np.float64, "same_kind"):
            raise TypeError(f"{name} has dtype {array.dtype}; it must hold real numbers")
        array = array.astype(np.float64)
    return array if entries.missing is None else with_nan(array, entries.missing)


def with_nan(numbers: Array, missing: Array) -> Array:
    filled = (numbers if numbers.dtype.kind == "f" else to_float64(numbers)).copy("K")
    filled[missing] = np.nan
    return filled


def optional_numbers(values: object, name: str) -> Array | None:
    return None if values is None else as_numbers(values, name)


def to_float64(numbers: Array) -> NDArray[np.float64]:
    """The result of `as_numbers`, widened exactly."""
    if is_bfloat16(numbers.dtype):
        numbers = (numbers.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
    return np.asarray(numbers, dtype=np.float64)


def _list_item(item: object, first: object, name: str) -> object:
    """NumPy cannot convert a tensor that requires grad or holds bfloat16, nor align the names of series."""
    adapter = adapter_for(item)
    if adapter is None or is_missing(item):
        return item
    if adapter is adapter_for(first) and adapter.names(item, -1) != adapter.names(first, -1):
        raise ValueError(f"{name} is a list of series with different indexes; make it a data frame")
    entries = adapter.read(item, name)
    is_plain = entries.missing is None and entries.dictionary is None and not is_bfloat16(entries.data.dtype)
    return entries.data if is_plain and entries.data.ndim else as_objects(entries).tolist()


def _ragged_rows(rows: Any, name: str, error: ValueError) -> Array:
    """Rows of which some are missing as a whole. Otherwise the error names the first that differs."""
    sized = [(row, len(items)) for row, items in enumerate(rows if _is_row(rows) else ()) if _is_row(items)]
    if not sized:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    first, width = sized[0]
    for row, items in enumerate(rows):
        if (len(items) != width) if _is_row(items) else not is_missing(items):
            found = f"has {len(items)} entries" if _is_row(items) else f"is {items!r:.60}"
            raise ValueError(
                f"{name} is not a rectangular array: row {row} {found}, but row {first} has {width} entries"
            ) from None
    try:
        model = np.asarray(rows[first])
        blank = np.full(model.shape, np.nan if model.dtype.kind == "f" else None)
        return np.asarray([items if _is_row(items) else blank for items in rows])
    except ValueError:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _is_row(value: object) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim > 0)


def holds_rows(array: Array) -> bool:
    """Whether this is an array of lists, which is how pandas keeps a list column."""
    if array.dtype.kind != "O" or array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        return False
    return _is_row(next((value for value in array.flat if not is_missing(value)), None))


def _objects_as_numbers(array: Array, name: str) -> Array:
    import numbers

    if holds_rows(array):
        return as_numbers(array.ravel().tolist(), name)
    values = array.ravel().tolist()
    odd = {kind for kind in set(map(type, values)) if not issubclass(kind, (numbers.Real, np.bool_))}
    for index, value in enumerate(values if odd else ()):
        if is_missing(value):
            values[index] = math.nan
        elif type(value) in odd and (
            not isinstance(value, numbers.Number) or isinstance(value, numbers.Complex)
        ):
            raise TypeError(f"{name}: {position(array.shape, index)} is {value!r:.60}, not a number")
    try:
        return np.array(values, np.float64).reshape(array.shape)
    except OverflowError:
        raise ValueError(f"{name} holds a number that is too large for a float") from None
