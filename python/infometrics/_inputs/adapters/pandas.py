"""pandas frames, series, indexes and extension arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from infometrics._inputs.adapters import adapter_for
from infometrics._inputs.adapters.columns import coded, side_by_side
from infometrics._inputs.entries import READABLE, Entries

_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def read(values: Any, name: str) -> Entries:
    if not isinstance(values, pd.DataFrame):
        return _column(values, name)
    dtype, *others = set(values.dtypes) or {None}
    if not others and isinstance(dtype, np.dtype) and dtype.char in READABLE:
        return Entries(values.to_numpy())
    return side_by_side([_column(column, name) for _, column in values.items()], len(values), name)


def names(values: Any, axis: int) -> Sequence[object] | None:
    if not isinstance(values, (pd.DataFrame, pd.Series)):
        return None
    if axis in (1, -1) and (values.ndim == 1 or values.shape[1] == 1):
        column = values if values.ndim == 1 else values.iloc[:, 0]
        if (arrow := _as_arrow(column.array)) is not None and column.dtype.type in (dict, list):
            return adapter_for(arrow).names(arrow, axis)  # type: ignore[union-attr]
        if column.dtype == object and len(column) and np.ndim(column.iloc[0]):
            return None
    if not -values.ndim <= axis < values.ndim:
        return None
    index = values.axes[axis]
    is_default = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    return range(len(index)) if is_default else index.tolist()


def columns(values: Any, fewest_rows: int) -> Sequence[object]:
    if not isinstance(values, pd.DataFrame) or len(values) < fewest_rows or values.shape[1] < 2:
        return ()
    if any(dtype.kind != "f" for dtype in set(values.dtypes)):
        return ()
    head = values.iloc[:2]
    is_one_block = np.may_share_memory(head.to_numpy(), head.iloc[:, 0].to_numpy())
    return () if is_one_block else [column for _, column in values.items()]


def _as_arrow(array: Any) -> Any:
    return array.__arrow_array__() if isinstance(array, pd.arrays.ArrowExtensionArray) else None


def _column(values: Any, name: str) -> Entries:
    has_array = isinstance(values, (pd.Series, pd.Index)) and not isinstance(values, pd.MultiIndex)
    array = values.array if has_array else values
    if isinstance(array, pd.Categorical):
        missing = array.codes < 0 if array.codes.min(initial=0) < 0 else None
        categories = array.categories
        return coded(array.codes, missing, len(categories), lambda used: categories.take(used).tolist())
    if (arrow := _as_arrow(array)) is not None:
        return adapter_for(arrow).read(arrow, name)  # type: ignore[union-attr]
    if isinstance(array, _NULLABLE):
        dtype, missing = array.dtype.numpy_dtype, array.isna()
        if missing.any():
            return Entries(array.to_numpy(dtype, na_value=dtype.type(0)), missing)
        return Entries(array.to_numpy(dtype))
    return Entries(np.asarray(array))
