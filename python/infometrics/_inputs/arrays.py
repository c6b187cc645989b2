"""Turns what users pass into NumPy arrays that the core can read, without a copy where there is one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from infometrics._inputs.adapters import adapter_for, unwrapped
from infometrics._inputs.entries import (
    READABLE,
    TIMES,
    Array,
    Entries,
    Floats,
    Mask,
    Scores,
    as_objects,
    is_bfloat16,
    is_missing,
    mask_of,
    position,
    to_float64,
    with_nan,
)


def as_array(values: object, name: str) -> Array:
    """NumPy's reading of an array-like, in whatever dtype it has."""
    if values is None or isinstance(values, (dict, set, frozenset)) or hasattr(values, "__next__"):
        raise TypeError(f"{name} is a {type(values).__name__}; it must be an array or a list")
    try:
        return np.asarray(values)
    except ValueError as error:
        return _ragged_rows(values, name, error)


def detached(values: object, name: str) -> object:
    """A tensor's entries, or else the object itself. NumPy's reading would fix a tensor's size for good."""
    return read_entries(values, name).data if hasattr(values, "untyped_storage") else values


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


def as_numbers(values: object, name: str) -> Array:
    """Scores, weights or counts, in a dtype that the core reads.

    A missing entry becomes NaN, which the core refuses unless its row is ignored.
    """
    if type(values) is np.ndarray and values.dtype.char in READABLE:
        return values
    if (view := unwrapped(values)) is not values:
        return view  # type: ignore[no-any-return]
    entries = read_entries(values, name)
    array = entries.data
    if entries.dictionary is not None or array.dtype.kind == "O":
        return _objects_as_numbers(as_objects(entries), name)
    if array.dtype.char not in READABLE and not is_bfloat16(array.dtype):
        if array.dtype.kind not in "fV" or not np.can_cast(array.dtype, np.float64, "same_kind"):
            raise TypeError(f"{name} has dtype {array.dtype}; it must hold real numbers")
        array = array.astype(np.float64)
    return array if entries.missing is None else with_nan(array, entries.missing)


def optional_numbers(values: object, name: str) -> Array | None:
    return None if values is None else as_numbers(values, name)


def real_array(values: object, name: str) -> Floats:
    return to_float64(as_numbers(values, name))


def refuse_nan(values: Floats, name: str, counted: Mask | None = None) -> None:
    is_nan = np.isnan(values) if counted is None else np.isnan(values) & counted
    if is_nan.any():
        raise ValueError(
            f"{name}: {position(values.shape, int(is_nan.argmax()))} is nan; it must be a number"
        )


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
        kind = model.dtype.kind
        blank = np.full(model.shape, np.nan if kind == "f" else None, model.dtype if kind in TIMES else None)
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
    # NumPy counts a timedelta64 among the integers.
    odd = {
        kind
        for kind in set(map(type, values))
        if kind is np.timedelta64 or not issubclass(kind, (numbers.Real, np.bool_))
    }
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


def is_one_score(scores: Scores) -> bool:
    """Whether a row has one score, which is the second of two classes'."""
    return scores.ndim < 2 or scores.shape[1:] == (1,)


def both_columns(scores: Array, from_logits: bool) -> Array:
    """A column for each class, where `scores` has one axis and so holds the second of two classes' score."""
    if scores.ndim > 1:
        return scores
    second = to_float64(scores)
    if from_logits:
        # The higher logit becomes 0, since a single one may be +inf and one in a row may not.
        return np.stack([-second, second], axis=1).clip(None, 0.0)
    return np.stack([1 - second, second], axis=1).clip(0.0, 1.0)
