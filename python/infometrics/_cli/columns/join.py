"""`--join`: the truth from other files, as one more column of each file of the log."""

from collections.abc import Sequence
from contextlib import closing

import polars as pl

from .. import names
from ..cells.faults import Faults
from ..cells.floats import plain
from ..errors import InputError, quoted
from ..files import title
from ..options import LogOptions
from ..tables import LogFile
from ..tables.join import Joined, Lookup
from ..tables.passes import chunks_of
from .matching import Matching
from .pool import Pool
from .truth_finder import truth_alone


class Join:
    """Chooses the columns to join, and matches the rows."""

    def __init__(self, log: Sequence[LogFile], files: Sequence[LogFile], options: LogOptions) -> None:
        self.files, self._options, first = files, options, files[0]
        self._pool = Pool(first, options)
        self._on = [self._pool.take("--on", name) or name for name in dict.fromkeys(options.on)]
        self.truth = truth_alone(self._pool)
        for file in [*log, *files]:
            file.check_has(self._on, first)
        # A segment or a weight may be known only with the truth.
        asked = filter(None, [*options.by, options.weight, options.time, options.group])
        others = first.own_names(name for name in asked if log[0].find(name) is None)
        self.columns = [f"{self.truth.described} in {title(files)}", *others]

        self._matching = matching = Matching([title(log), title(files)], Pool(log[0], options), self._pool)
        self.log, self.truths = matching.sides
        for file in log:
            columns = [*(self._on or file.columns[:1]), *matching.columns[0]]
            for chunk in chunks_of([file], columns, "Matching"):
                self.log.add(chunk, matching.ids(0, chunk, self._on), [])
        self._read_truths()
        lookup = Lookup(self.log, matching.pairs(), self.columns)
        self.attached = [Joined(file, lookup) for file in log]

    @property
    def notes(self) -> list[str]:
        notes = self._matching.notes
        for name in (name for name in self._pool.free if name not in self.columns):
            column = f"Column {quoted(name)} of {self.truths.title}"
            if not self._options.true and names.suggests_truth(name):
                notes.append(f"{column} could be the truth. If so, pass it as --true.")
            elif not self._options.weight and names.is_one_of(name, names.WEIGHT | names.PERHAPS_WEIGHT):
                notes.append(f"{column} is not used. To weight rows by it, pass --weight.")
        return notes

    def _read_truths(self) -> None:
        columns = list(dict.fromkeys([*self._on, *self.truth.columns, *self.columns[1:]]))
        for file in self.files:
            file.check_has(columns, self.files[0])
        with closing(chunks_of(self.files, [*columns, *self._matching.columns[1]], "Matching")) as chunks:
            for chunk in chunks:
                faults = Faults(chunk)
                truth = plain(self.truth.read(chunk.frame, faults))
                if faults.first_message:
                    raise InputError(faults.first_message)
                truth = (truth.fill_nan(None) if truth.dtype.is_float() else truth).cast(pl.String)
                others = (plain(chunk.frame[name]) for name in self.columns[1:])
                carried = [column.alias(str(number)) for number, column in enumerate([truth, *others])]
                self.truths.add(chunk, self._matching.ids(1, chunk, self._on), carried)
