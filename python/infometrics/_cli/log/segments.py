"""The columns of `--by` and the periods of `--every`, as the keys of the library's `Segments`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from ... import Segments
from ..._inputs.label_columns import LabelColumn
from ..._inputs.labels import MISSING
from ..cells.floats import plain
from ..errors import InputError
from ..labels import Label, label_of
from .rows import Predictions

MOST_SEGMENTS = 10_000

# The start of the period, if there are periods, and then the `--by` values. None where there is neither.
Key = tuple[Label | None, ...] | None


class Keys:
    def __init__(self, by: Sequence[str], *, has_period: bool) -> None:
        self.by, self._has_period = by, has_period
        # The library's key for `true` is 1.
        self._spelt: list[dict[Label | None, Label | None]] = [{} for _ in range(len(by) + has_period)]
        self._split: set[Key] = set()

    def add(self, segments: Segments[Any], frame: pl.DataFrame | None, *rows: Any, **options: Any) -> None:
        """Updates the segments with some rows, whose keys are in the frame."""
        try:
            segments.update(*rows, by=None if frame is None else self._columns(frame), **options)
        except ValueError as error:
            raise _too_many() if "max_segments" in str(error) else error from None

    def timed(self, frame: pl.DataFrame | None) -> pl.DataFrame | None:
        """A bad row may lack its time, and then lies in no segment."""
        return frame.drop_nulls(frame.columns[0]) if frame is not None and self._has_period else frame

    def split(self, rows: Predictions | None) -> Iterator[tuple[Key, Predictions]]:
        """For the rows that have no truth, and so no place in an evaluator."""
        if rows is None or rows.segments is None:
            yield from [] if rows is None else [(None, rows)]
            return
        columns = list(self._columns(rows.segments).values())
        codes = pl.DataFrame([column.numbers for column in columns], orient="col")
        for *numbers, indices in codes.with_row_index().group_by(codes.columns).agg("index").iter_rows():
            key: Any = tuple(each.value_of(at) for each, at in zip(columns, numbers, strict=True))
            key = tuple(None if value is MISSING else value for value in key)
            if key[0] is not None or not self._has_period:
                self._split.add(key)
                if len(self._split) > MOST_SEGMENTS:
                    raise _too_many()
                yield key, rows.take(np.array(indices, np.intp))

    def named(self, key: Key) -> tuple[str | None, dict[str, Label | None]]:
        """The period, and the value of each column."""
        values = [spelt[value] for spelt, value in zip(self._spelt, key or (), strict=False)]
        period = str(values.pop(0)) if self._has_period else None
        return period, dict(zip(self.by, values, strict=False))

    def _columns(self, frame: pl.DataFrame) -> dict[int, LabelColumn]:
        return {place: self._column(place, plain(column)) for place, column in enumerate(frame)}

    def _column(self, place: int, column: pl.Series) -> LabelColumn:
        if column.dtype.is_nested():
            raise InputError("--by needs columns of one value a row, not lists")
        distinct, spelt = column.unique(), self._spelt[place]
        if len(distinct) > 2 * MOST_SEGMENTS:
            raise _too_many()
        if place == 0 and self._has_period:
            labels = distinct.dt.strftime("%Y-%m-%dT%H:%M:%SZ").to_list()
        else:
            labels = list(map(label_of, distinct))
        code_of = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        spelt |= {label: label for label in code_of if label not in spelt}
        codes = column.replace_strict(distinct, [code_of[each] for each in labels], return_dtype=pl.UInt32)
        return LabelColumn("by", codes.to_numpy(), [MISSING if each is None else each for each in code_of])


def new_segments(pattern: Any) -> Segments[Any]:
    return Segments(pattern, max_segments=MOST_SEGMENTS)


def in_order(keys: Iterable[Key]) -> list[Key]:
    def place(key: Key) -> list[tuple[bool, bool, Label]]:
        return [(value is None, isinstance(value, str), value or 0) for value in key or ()]

    return sorted({key for key in keys if key}, key=place)


def _too_many() -> InputError:
    return InputError(f"over {MOST_SEGMENTS:,} segments: choose a coarser --by or a longer --every")
