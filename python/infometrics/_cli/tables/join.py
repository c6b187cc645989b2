"""Columns of other files, as more columns of each file of the log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..labels import Spellings
from . import spill
from .log_file import Chunk, LogFile
from .sides import Side


class Lookup:
    """Matches the rows once, and keeps the matches by their place in the log for every pass to look up."""

    def __init__(self, log: Side, pairs: Iterable[pl.DataFrame], columns: Sequence[str]) -> None:
        """The `pairs` carry the `columns`, named by their numbers from 0."""
        self.columns, self._log = columns, log
        self._step = log.end // spill.BUCKETS + 1
        self._found = spill.Spill(pl.col("place") // self._step)
        carried = {str(number): pl.Null for number in range(len(columns))}
        self._found.add(pl.DataFrame(schema={"place": pl.Int64, **carried}))
        for rows in pairs:
            self._found.add(rows.drop("id", "place_right"))
        self._buckets, self._rows = range(0), pl.DataFrame()

    def at(self, chunk: Chunk) -> list[pl.Series]:
        """The columns for some rows of the log. They are null in a row without a match."""
        if not chunk.frame.height:
            return [pl.Series(name, [], pl.String) for name in self.columns]
        places = self._log.places(chunk)
        # A sample may hold rows from all over the file.
        runs = np.split(places, np.flatnonzero(np.diff(places // self._step) > 1) + 1)
        rows = pl.concat(map(self._at_run, runs), how="vertical_relaxed")
        return [rows[str(number)].alias(name) for number, name in enumerate(self.columns)]

    def _at_run(self, places: NDArray[np.int64]) -> pl.DataFrame:
        found, (first, last) = self._found, (places[[0, -1]] // self._step).tolist()
        if first not in self._buckets or last not in self._buckets:
            self._buckets = range(spill.BUCKETS) if found.is_small else range(first, last + 1)
            frames = [found.whole()] if found.is_small else map(found.bucket, self._buckets)
            self._rows = pl.concat(frames, how="vertical_relaxed").sort("place").rechunk()
        known = np.append(self._rows["place"].to_numpy(), -1)
        at = np.searchsorted(known[:-1], places)
        return self._rows.select(pl.all().gather(pl.Series(at).set(pl.Series(known[at] != places), None)))


class Joined(LogFile):
    def __init__(self, file: LogFile, lookup: Lookup) -> None:
        vars(self).update(vars(file))
        self.position_word = file.position_word
        self.columns = [*file.columns, *lookup.columns]
        self._spellings, self._file, self._lookup = Spellings(self.columns), file, lookup

    def first_rows(self) -> Chunk:
        return self._joined(self._file.first_rows())

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        self._file.numbers = self.numbers
        own = [name for name in columns if name not in self._lookup.columns]
        return map(self._joined, self._file.chunks(own or self._file.columns[:1]))

    def _joined(self, chunk: Chunk) -> Chunk:
        return replace(chunk, file=self, frame=chunk.frame.hstack(self._lookup.at(chunk)))
