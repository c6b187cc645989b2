"""Splitting rows by `--by` columns and `--every` periods."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from ..cells.floats import plain
from ..errors import InputError
from ..labels import Label, label_of
from .rows import Predictions

MOST_SEGMENTS = 10_000

Key = tuple[Label | None, ...]


class Segmenter:
    """A key holds the start of the period, if there are periods, and then the `--by` values."""

    def __init__(self, has_period: bool) -> None:
        self._has_period = has_period
        self._keys: set[Key] = set()

    def split(self, rows: Predictions | None) -> Iterator[tuple[Key, Predictions]]:
        """An invalid row may lack its time, and then lies in no segment."""
        if rows is None:
            return
        if rows.segments is None:
            yield (), rows
            return
        frame = pl.DataFrame([plain(column) for column in rows.segments])
        if any(dtype.is_nested() for dtype in frame.dtypes):
            raise InputError("--by needs columns of one value a row, not lists")
        groups = frame.with_row_index().group_by(frame.columns).agg("index")
        for values, indices in zip(groups.drop("index").iter_rows(), groups["index"], strict=True):
            if self._has_period and values[0] is None:
                continue
            key = tuple(
                _timestamp(v) if i == 0 and self._has_period else label_of(v) for i, v in enumerate(values)
            )
            self._keys.add(key)
            if len(self._keys) > MOST_SEGMENTS:
                raise InputError(
                    f"over {MOST_SEGMENTS:,} segments: choose a coarser --by or a longer --every"
                )
            yield key, rows.take(indices.to_numpy().astype(np.intp))


def _timestamp(start: datetime) -> str:
    return f"{start.isoformat(timespec='seconds')}Z"


def sort_key(key: Key) -> list[tuple[bool, bool, Label]]:
    return [(value is None, isinstance(value, str), 0 if value is None else value) for value in key]
