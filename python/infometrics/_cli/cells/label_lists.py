"""Columns that hold a list of labels in each row."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .floats import flatten, plain
from .pairs import _TOKEN, _unquoted


def read_label_lists(column: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """The items end to end, and how many each row has. A row that is no list of labels has none."""
    column = plain(column)
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return flatten(column)
    if column.dtype != pl.String:
        return pl.Series([], dtype=pl.String), np.zeros(len(column), np.int64)
    is_list = column.str.contains(r"(?s)^\s*(\[.*\]|\(.*\))\s*$").fill_null(False)
    items, lengths = flatten(column.set(~is_list, None).str.extract_all(_TOKEN))
    return _unquoted(items), lengths
