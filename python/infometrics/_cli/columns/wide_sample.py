"""A sample of a whole file, for where its first rows could mislead by being sorted or unlabelled."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..cells.floats import plain, to_floats
from ..errors import InputError
from ..tables import LogFile
from ..tables.log_file import SAMPLE_ROWS
from .passes import chunks_of

_MOST_COLUMNS = 1000
_FEW_VALUES, _ROWS_A_VALUE = 12, 8


def wide_sample(file: LogFile, first_rows: pl.DataFrame) -> pl.DataFrame | None:
    """Random rows, and those that show each column's extremes, its gaps and each of its few values.

    None if the file has too many columns, or one that cannot be read.
    """
    if len(file.columns) > _MOST_COLUMNS:
        return None
    numeric = [c.name for c in first_rows if c.null_count() == len(c) or not np.isnan(to_floats(c)).all()]
    few = [c.name for c in first_rows if not c.dtype.is_nested() and plain(c).n_unique() <= _FEW_VALUES]
    random, kept, keys = np.random.default_rng(0), None, np.zeros(0)
    try:
        for chunk in chunks_of([file], file.columns, "Looking at the values"):
            rows = chunk.frame if kept is None else pl.concat([kept, chunk.frame])
            keys = np.concatenate([keys, random.random(chunk.frame.height)])
            lowest = np.argpartition(keys, min(SAMPLE_ROWS, len(keys) - 1))[: SAMPLE_ROWS + 1]
            chosen = np.union1d(lowest, _telling_rows(rows, numeric, few))
            kept, keys = rows[chosen], keys[chosen]
    except (InputError, pl.exceptions.PolarsError):
        return None
    return kept


def _telling_rows(rows: pl.DataFrame, numeric: list[str], few: list[str]) -> NDArray[np.int64]:
    found = [row for column in rows if column.has_nulls() for row in column.is_null().arg_true().head(1)]
    for name in numeric:
        if not np.isnan(numbers := to_floats(rows[name])).all():
            found += [np.nanargmin(numbers), np.nanargmax(numbers)]
    for name in few:
        groups = plain(rows[name]).to_frame("value").with_row_index().group_by("value", maintain_order=True)
        found += groups.head(_ROWS_A_VALUE)["index"].head(2 * _FEW_VALUES * _ROWS_A_VALUE).to_list()
    return np.array(found, np.int64)
