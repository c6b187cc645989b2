"""Pairing the rows of two sets of files by their ids."""

import bisect
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, counted, quoted
from . import spill
from .log_file import Chunk, LogFile

_BETWEEN = "\x1f"
_MOST_SHOWN = 3


def ids_of(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Each row's id as text, so that a number matches its digits. It is null if a part is missing."""
    parts = []
    for name in columns:
        column = frame[name]
        if column.dtype.is_nested():
            raise InputError(f"column {quoted(name)} holds lists, not one id a row")
        text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
        if not column.dtype.is_integer():
            # pandas writes whole numbers as 7.0 once one of them is missing.
            text = text.str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "$1").replace("", None)
        parts.append(text)
    return pl.select(id=pl.concat_str(map(pl.lit, parts), separator=_BETWEEN)).to_series()


def shown_id(text: str) -> str:
    return " ".join(map(quoted, text.split(_BETWEEN)))


class Side:
    """The rows of some files, each with its id, its place among them all and what it carries."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.rows = self.n_unmatched = 0
        self.end = 1  # Above every place.
        self._spill = spill.Spill(pl.col("id").hash() % spill.BUCKETS)
        self._starts: dict[LogFile, int] = {}
        self._first_unmatched: list[tuple[int, str | None]] = []

    def add(self, chunk: Chunk, ids: pl.Series, carried: Sequence[pl.Series]) -> None:
        self._starts.setdefault(chunk.file, self.end)
        places = self.places(chunk)
        self.rows, self.end = self.rows + len(ids), int(places.max(initial=self.end - 1)) + 1
        frame = pl.DataFrame([ids.alias("id"), pl.Series("place", places), *carried])
        self._count_unmatched(frame.filter(ids.is_null()))
        self._spill.add(frame.drop_nulls("id"))

    def places(self, chunk: Chunk) -> NDArray[np.int64]:
        return chunk.positions.astype(np.int64) + self._starts[chunk.file]

    def where(self, place: int) -> str:
        starts = list(self._starts.values())
        at = bisect.bisect_right(starts, place) - 1
        file = list(self._starts)[at]
        return f"{file.name}, {file.position_word} {place - starts[at]}"

    def unmatched_note(self, other: "Side") -> list[str]:
        if not self.n_unmatched:
            return []
        verb = "has" if self.n_unmatched == 1 else "have"
        which = f": {self.first_unmatched}" if other.rows else ""
        return [
            f"{counted(self.n_unmatched, 'row')} of {self.rows:,} in {self.title} {verb} no match in "
            f"{other.title}{which}."
        ]

    @property
    def first_unmatched(self) -> str:
        shown = ["a missing id" if text is None else shown_id(text) for _, text in self._first_unmatched]
        return ", ".join(shown) + (" and more" if self.n_unmatched > len(shown) else "")

    def _count_unmatched(self, rows: pl.DataFrame) -> None:
        self.n_unmatched += rows.height
        first = rows.select("place", "id").bottom_k(_MOST_SHOWN, by="place").rows()
        self._first_unmatched = sorted([*self._first_unmatched, *first])[:_MOST_SHOWN]

    def _refuse_repeats(self, rows: pl.DataFrame) -> None:
        if rows["id"].n_unique() == rows.height:
            return
        rows = rows.select("id", "place").sort("place")
        text, second = rows.filter(~pl.col("id").is_first_distinct()).row(0)
        first = rows.filter(pl.col("id") == text)["place"][0]
        raise InputError(
            f"the id {shown_id(text)} is repeated: {self.where(first)} and {self.where(second)}. "
            "Remove the copies, or name every column that tells the rows apart in --on"
        )


def matches(left: Side, right: Side) -> Iterator[pl.DataFrame]:
    """The rows with the same id, side by side and in parts. `right`'s columns end in `_right` if need be."""
    if not left.rows or not right.rows:
        left.n_unmatched, right.n_unmatched = left.rows, right.rows
        return
    for lefts, rights in spill.side_by_side(left._spill, right._spill):
        left._refuse_repeats(lefts)
        right._refuse_repeats(rights)
        both = lefts.join(rights, "id")
        for side, rows in ((left, lefts), (right, rights)):
            if both.height < rows.height:
                side._count_unmatched(rows.join(both, "id", "anti"))
        if both.height:
            yield both
    if left.n_unmatched == left.rows:
        raise InputError(
            f"no id is in both {left.title} ({left.first_unmatched}) "
            f"and {right.title} ({right.first_unmatched})"
        )
