"""All the input files, read as one table with the first file's column names."""

from argparse import Namespace
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from ..errors import InputError, listed, quoted
from ..files import Source
from ..progress import Progress
from ..readers import Batch, Table, open_table
from .finder import Form, Layout, check_nothing_unread, find_column, find_layout, match_glob

_MOST_FILE_NOTES = 4


class Inputs:
    def __init__(self, sources: Sequence[Source], options: Namespace, cleanup: ExitStack) -> None:
        flags = [options.true, options.pred, options.confidence, options.weight, options.time]
        given = [name for name in (*flags, *options.score, *options.by) if name and "*" not in name]
        self.first = open_table(sources[0], options.encoding, given, cleanup)
        self._tables = [self.first]
        if len(sources) == 1:  # A misspelt name would otherwise be hidden by the doubt that it was to settle.
            self._check_ignored(options.ignore)
        self.layout: Layout = find_layout(self.first, options)
        self._column_notes = list(self.layout.notes)
        for source in sources[1:]:
            table = open_table(source, options.encoding, self.layout.columns, cleanup)
            self._tables.append(table)
            self._check_columns(table)
            self._column_notes += check_nothing_unread(table, self.layout, options, sources[0].name)
        self._check_ignored(options.ignore)

    @property
    def notes(self) -> list[str]:
        about_files = [note for table in self._tables for note in table.notes]
        if len(about_files) > _MOST_FILE_NOTES:
            about_files[_MOST_FILE_NOTES:] = [f"And {len(about_files) - _MOST_FILE_NOTES:,} more such notes."]
        return [*dict.fromkeys(self._column_notes), *about_files]

    def _check_ignored(self, ignored: Sequence[str]) -> None:
        for name in ignored:
            if "*" not in name and all(find_column(table, name) is None for table in self._tables):
                raise InputError(
                    f"{self.first.source.name}: --ignore names {quoted(name)}, and there is no such column. "
                    f"Its columns are {listed(self.first.columns, 40)}"
                )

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
