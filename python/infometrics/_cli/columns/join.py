"""`--join`: the truth from other files, as one more column of each file of the log."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import names
from ..cells.faults import Faults
from ..cells.floats import plain
from ..errors import InputError, quoted
from ..files import Source, title
from ..matching.sides import Side, ids_of, matches
from ..matching.spill import BUCKETS, Spill
from ..options import LogOptions
from ..tables import Chunk, LogFile, open_log_file
from .columns import find_column
from .passes import check_columns, chunks_of, own_names
from .pool import Pool
from .truth_finder import truth_alone


class Join:
    """Matches the ids once, and keeps the matches by their place in the log for every pass to look up."""

    def __init__(self, sources: Sequence[Source], options: LogOptions, cleanup: ExitStack) -> None:
        if not options.on:
            raise InputError("--join needs the column of ids that both files have: pass --on COL")
        self._options, self._cleanup = options, cleanup
        self.files = [
            open_log_file(source, options.encoding, options.named_columns, cleanup) for source in sources
        ]
        self._pool = Pool(self.files[0], options)
        self._on = [self._pool.take("--on", name) or name for name in dict.fromkeys(options.on)]
        self._truth = truth_alone(self._pool)
        self.truth_name = self._truth.name
        self.column = f"{self._truth.described} in {title(sources)}"
        self.truths = Side(title(sources), cleanup)

    @property
    def notes(self) -> list[str]:
        notes = self.log.unmatched_note(self.truths) + self.truths.unmatched_note(self.log)
        for name in (name for name in self._pool.free if name not in self.columns):
            column = f"Column {quoted(name)} of {self.truths.title}"
            if not self._options.true and names.has_word(name, names.TRUTH_HINTS):
                notes.append(f"{column} could be the truth. If so, pass it as --true.")
            elif not self._options.weight and names.is_one_of(name, names.WEIGHT | names.PERHAPS_WEIGHT):
                notes.append(f"{column} is not used. To weight rows by it, pass --weight.")
        return notes

    def attach(self, sources: Sequence[Source]) -> list[LogFile]:
        options = self._options
        wanted = replace(options, true=None).named_columns
        files = [open_log_file(source, options.encoding, wanted, self._cleanup) for source in sources]
        for file in [*files, *self.files]:
            check_columns(file, self._on, self.files[0])
        # A segment or a weight may be known only with the truth.
        asked = filter(None, [*options.by, options.weight, options.time, options.group])
        found = (find_column(self.files[0], name) for name in asked if find_column(files[0], name) is None)
        self.columns = [self.column, *dict.fromkeys(filter(None, found))]
        self._samples = {file: self._ids(file, file.sample()) for file in files}

        self.log = Side(title(sources), self._cleanup)
        for chunk in self._chunks(files, self._on):
            self.log.add(chunk, ids_of(chunk.frame, self._on), [])
        self._read_truths()
        self._step = self.log.end // BUCKETS + 1
        self._found = Spill(pl.col("place") // self._step, self._cleanup)
        self._found.add(
            self._for_samples.clear().select(pl.lit(0, pl.Int64).alias("place"), pl.exclude("id")).clear()
        )
        for rows in matches(self.log, self.truths):
            self._found.add(rows.drop("id", "place_right"))
        self._loaded: tuple[range, pl.DataFrame] | None = None
        return [_Joined(file, self) for file in files]

    def at(self, chunk: Chunk) -> pl.DataFrame:
        """The joined columns for a chunk of the log."""
        places = self.log.places(chunk)
        first, last = (int(place) // self._step for place in (places.min(), places.max()))
        if self._loaded is None or first not in self._loaded[0] or last not in self._loaded[0]:
            buckets = range(BUCKETS) if self._found.is_small else range(first, last + 1)
            frames = [self._found.whole()] if self._found.is_small else map(self._found.bucket, buckets)
            self._loaded = buckets, pl.concat(frames, how="vertical_relaxed").sort("place").rechunk()
        return self._named(_rows_at(self._loaded[1], places))

    def for_sample(self, file: LogFile) -> pl.DataFrame:
        known = self._for_samples.unique("id")
        return self._named(self._samples[file].to_frame().join(known, "id", "left", maintain_order="left"))

    def _named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([rows[str(number)].alias(name) for number, name in enumerate(self.columns)])

    def _ids(self, file: LogFile, frame: pl.DataFrame) -> pl.Series:
        own = own_names(file, self._on)
        return (
            ids_of(frame, own)
            if set(own) <= set(frame.columns)
            else pl.Series("id", [None] * frame.height, pl.String)
        )

    def _chunks(self, files: Sequence[LogFile], columns: Sequence[str]) -> Iterator[Chunk]:
        with closing(chunks_of(files, columns, "Matching")) as chunks:
            for chunk in chunks:
                # A reader cannot tell a repeated header from a row by one column.
                ids = plain(chunk.frame[self._on[0]])
                yield chunk.filter(ids.ne_missing(ids.name).to_numpy()) if ids.dtype == pl.String else chunk

    def _read_truths(self) -> None:
        columns = list(dict.fromkeys([*self._on, *self._truth.columns, *self.columns[1:]]))
        for file in self.files:
            check_columns(file, columns, self.files[0])
        in_samples = pl.concat(self._samples.values()).implode()
        kept = [pl.DataFrame(schema={"id": pl.String, **{str(n): pl.Null for n in range(len(self.columns))}})]
        for chunk in self._chunks(self.files, columns):
            faults = Faults(chunk)
            truth = plain(self._truth.read(chunk.frame, faults))
            if faults.first_message:
                raise InputError(faults.first_message)
            truth = (truth.fill_nan(None) if truth.dtype.is_float() else truth).cast(pl.String)
            others = (plain(chunk.frame[name]) for name in self.columns[1:])
            carried = [column.alias(str(number)) for number, column in enumerate([truth, *others])]
            ids = ids_of(chunk.frame, self._on)
            self.truths.add(chunk, ids, carried)
            kept.append(pl.DataFrame([ids, *carried]).filter(ids.is_in(in_samples)).unique("id"))
        self._for_samples = pl.concat(kept, how="vertical_relaxed")


def _rows_at(rows: pl.DataFrame, places: NDArray[np.int64]) -> pl.DataFrame:
    """Nulls for a place that the sorted rows lack."""
    known = np.append(rows["place"].to_numpy(), -1)
    at = np.searchsorted(known[:-1], places)
    return rows.select(pl.all().gather(pl.Series(at).set(pl.Series(known[at] != places), None)))


class _Joined(LogFile):
    def __init__(self, file: LogFile, join: Join) -> None:
        vars(self).update(vars(file))
        self.position_word, self.has_open_columns = file.position_word, file.has_open_columns
        self.columns = [*file.columns, *join.columns]
        self._file, self._join = file, join

    def sample(self) -> pl.DataFrame:
        return self._file.sample().hstack(self._join.for_sample(self._file))

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        self._file.numbers = self.numbers
        own = [name for name in columns if name not in self._join.columns]
        for chunk in self._file.chunks(own or own_names(self._file, self._join._on)):
            yield replace(chunk, file=self, frame=chunk.frame.hstack(self._join.at(chunk)))

    def stored_names(self) -> list[str]:
        return self._file.stored_names()

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        return self._file.whole_chunks(columns)
