"""All the input files, read as one table with the first file's column names."""

from argparse import Namespace
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from .errors import InputError, listed, quoted
from .files import Source
from .layout import Form, Layout, find_column, find_layout, match_glob
from .progress import Progress
from .readers import Batch, Table, open_table

_MOST_FILE_NOTES = 4


class Inputs:
    def __init__(self, sources: Sequence[Source], options: Namespace, cleanup: ExitStack) -> None:
        flags = [options.true, options.pred, options.confidence, options.weight, options.time]
        given = [name for name in (*flags, *options.score, *options.by) if name and "*" not in name]
        self.first = open_table(sources[0], options.encoding, given, cleanup)
        self.layout: Layout = find_layout(self.first, options)
        self._tables = [self.first]
        for source in sources[1:]:
            self._tables.append(open_table(source, options.encoding, self.layout.columns, cleanup))
            self._check_columns(self._tables[-1])

    @property
    def notes(self) -> list[str]:
        about_files = [note for table in self._tables for note in table.notes]
        if len(about_files) > _MOST_FILE_NOTES:
            about_files[_MOST_FILE_NOTES:] = [f"And {len(about_files) - _MOST_FILE_NOTES:,} more such notes."]
        return self.layout.notes + about_files

    def _check_columns(self, table: Table) -> None:
        first_name = self.first.source.name
        for name in self.layout.columns:
            if find_column(table, name) is None and not table.has_open_columns:
                raise InputError(
                    f"{table.source.name} has no column {quoted(name)}, as {first_name} has. "
                    f"Its columns are {listed(table.columns, 40)}"
                )
        scores = self.layout.scores
        if scores and scores.form is Form.COLUMNS and scores.name.count("*") == 1:
            extra = [
                name for name in match_glob(scores.name, table.columns) if not find_column(self.first, name)
            ]
            if extra:
                raise InputError(
                    f"{table.source.name} scores classes that {first_name} does not: {listed(extra)}"
                )
        if table.class_names != self.first.class_names:
            raise InputError(f"{table.source.name} and {first_name} list different classes")

    def batches(self, columns: Sequence[str], activity: str) -> Generator[Batch, None, None]:
        sizes = [table.source.path.stat().st_size for table in self._tables]
        total, done, rows = sum(sizes), 0, 0
        with Progress(activity) as progress:
            for table, size in zip(self._tables, sizes, strict=True):
                own_names = {name: find_column(table, name) or name for name in columns}
                for batch in table.batches(list(dict.fromkeys(own_names.values()))):
                    yield replace(
                        batch, frame=pl.DataFrame({name: batch.frame[own] for name, own in own_names.items()})
                    )
                    rows += batch.frame.height
                    progress.show((done + size * batch.share_read) / total, rows)
                done += size
