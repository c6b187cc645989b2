"""`--join`: the truth from other files, as one more column of each file of the log."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import polars as pl

from .. import names
from ..cells.faults import Faults
from ..cells.floats import plain
from ..errors import InputError, quoted
from ..files import Source, title
from ..options import LogOptions
from ..tables import LogFile, open_log_file
from ..tables.join import Joined, Lookup
from ..tables.passes import chunks_of
from ..tables.sides import Side, check_equally_long
from .id_order import IdOrder
from .pool import Pool
from .truth_finder import truth_alone


class Join:
    """Chooses the columns to join. Rows are paired by the ids in `--on`, or else in order."""

    def __init__(self, sources: Sequence[Source], options: LogOptions) -> None:
        self._options = options
        self.files = [open_log_file(source, options.encoding, options.named_columns) for source in sources]
        self._pool = Pool(self.files[0], options)
        self._on = [self._pool.take("--on", name) or name for name in dict.fromkeys(options.on)]
        self._truth = truth_alone(self._pool)
        self.truth_name = self._truth.name
        self.column = f"{self._truth.described} in {title(sources)}"
        self.truths = Side(title(sources))

    @property
    def notes(self) -> list[str]:
        notes = self.log.unmatched_note(self.truths) + self.truths.unmatched_note(self.log)
        for name in (name for name in self._pool.free if name not in self.columns):
            column = f"Column {quoted(name)} of {self.truths.title}"
            if not self._options.true and names.suggests_truth(name):
                notes.append(f"{column} could be the truth. If so, pass it as --true.")
            elif not self._options.weight and names.is_one_of(name, names.WEIGHT | names.PERHAPS_WEIGHT):
                notes.append(f"{column} is not used. To weight rows by it, pass --weight.")
        return notes

    def attach(self, sources: Sequence[Source]) -> list[LogFile]:
        options = self._options
        wanted = replace(options, true=None).named_columns
        files = [open_log_file(source, options.encoding, wanted) for source in sources]
        for file in [*files, *self.files]:
            file.check_has(self._on, self.files[0])
        # A segment or a weight may be known only with the truth.
        asked = filter(None, [*options.by, options.weight, options.time, options.group])
        self.columns = [self.column, *self.files[0].own_names(c for c in asked if files[0].find(c) is None)]

        self.log = Side(title(sources))
        order = IdOrder(Pool(files[0], options), self._pool)
        for file in files:
            columns = [*(self._on or file.columns[:1]), *order.columns[0]]
            for chunk in chunks_of([file], columns, "Matching"):
                order.add(0, chunk.frame, self.log.rows)
                self.log.add(chunk, self.log.ids(chunk, self._on), [])
        self._read_truths(order)
        if not self._on:
            check_equally_long(self.log, self.truths)
            order.check()
        lookup = Lookup(self.log, self.truths, self.columns)
        return [Joined(file, lookup) for file in files]

    def _read_truths(self, order: IdOrder) -> None:
        columns = list(dict.fromkeys([*self._on, *self._truth.columns, *self.columns[1:]]))
        for file in self.files:
            file.check_has(columns, self.files[0])
        with closing(chunks_of(self.files, [*columns, *order.columns[1]], "Matching")) as chunks:
            for chunk in chunks:
                order.add(1, chunk.frame, self.truths.rows)
                faults = Faults(chunk)
                truth = plain(self._truth.read(chunk.frame, faults))
                if faults.first_message:
                    raise InputError(faults.first_message)
                truth = (truth.fill_nan(None) if truth.dtype.is_float() else truth).cast(pl.String)
                others = (plain(chunk.frame[name]) for name in self.columns[1:])
                carried = [column.alias(str(number)) for number, column in enumerate([truth, *others])]
                self.truths.add(chunk, self.truths.ids(chunk, self._on), carried)
