"""What the readers of pandas, polars and Arrow share: dictionaries, lists and frames.

The codes of a categorical are read in place if they are one chunk without nulls, and there are no more
categories than rows. Arrow-backed pandas columns are read as Arrow's are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from infometrics._inputs.entries import READABLE, Array, Entries, as_objects
from infometrics._inputs.labels import check_distinct_count
from infometrics._native import MAX_CLASSES


def coded(codes: Array, missing: Array | None, size: int, take: Callable[[Array], list[object]]) -> Entries:
    """A column of indices into a dictionary of `size` values, which `take` fetches."""
    used = np.arange(size)
    if size > min(len(codes), MAX_CLASSES):
        # A slice keeps its parent's whole dictionary, and only what occurs counts against the limit.
        used = np.flatnonzero(np.bincount((codes if missing is None else codes[~missing]).astype(np.intp)))
        check_distinct_count(len(used))
        codes = np.searchsorted(used, codes)
    if missing is None:
        return Entries(codes, None, take(used))
    codes = codes.astype(np.uint32)
    codes[missing] = len(used)
    return Entries(codes, None, [*take(used), None])


def objects(values: list[object]) -> Entries:
    """Values of a type that NumPy lacks. Whoever reads them says whether they will do."""
    return Entries(np.fromiter(values, object, len(values)))


def common_length(lengths: Array, present: Array, name: str) -> int:
    """The length of every list in a column, given those of the lists that are not null."""
    if len(lengths) and (differs := lengths != lengths[0]).any():
        rows, odd = np.flatnonzero(present), differs.argmax()
        raise ValueError(
            f"{name} is not a rectangular array: row {rows[odd]} has {lengths[odd]} entries, "
            f"but row {rows[0]} has {lengths[0]}"
        )
    return int(lengths[0]) if len(lengths) else 0


def as_rows(items: Entries, width: int, present: Array) -> Entries:
    """The items of equally long lists as a row for each list. A null list is a row of nulls."""
    shape = (int(np.count_nonzero(present)), width, *items.data.shape[1:])
    data, missing = items.data.reshape(shape), None if items.missing is None else items.missing.reshape(shape)
    if present.all():
        return Entries(data, missing, items.dictionary)
    all_data = np.zeros((len(present), *shape[1:]), data.dtype if items.dictionary is None else np.uint32)
    all_data[present] = data
    if items.dictionary is not None:
        all_data[~present] = len(items.dictionary)
        return Entries(all_data, None, [*items.dictionary, None])
    all_missing = np.ones(all_data.shape, bool)
    all_missing[present] = False if missing is None else missing
    return Entries(all_data, all_missing)


def side_by_side(columns: Sequence[Entries], rows: int, name: str) -> Entries:
    """A frame's columns as one table. A frame of one list column is that column."""
    if not columns:
        return Entries(np.empty((rows, 0)))
    if len(columns) == 1:
        data, missing, dictionary = columns[0]
        if data.ndim > 1:
            return columns[0]
        return Entries(data[:, None], None if missing is None else missing[:, None], dictionary)
    if any(column.data.ndim > 1 for column in columns):
        raise ValueError(f"{name} has a column of lists beside other columns; pass that column alone")
    if any(column.dictionary is not None or column.data.dtype.char not in READABLE for column in columns):
        return Entries(np.stack([as_objects(column) for column in columns]).T)
    data = np.stack([column.data for column in columns]).T
    if all(column.missing is None for column in columns):
        return Entries(data)
    masks = [np.zeros(rows, bool) if column.missing is None else column.missing for column in columns]
    return Entries(data, np.stack(masks).T)
