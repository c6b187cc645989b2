"""All the input files, read as one table with the first file's column names."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from ..errors import InputError, quoted, with_notes
from ..files import Source
from ..options import LogOptions
from ..tables import Chunk, LogFile, as_logs, open_log_file
from .columns import find_column
from .finder import Finder
from .join import Join
from .passes import check_columns, chunks_of
from .values import Values

_MOST_FILE_NOTES = 4


class Inputs:
    def __init__(
        self, sources: Sequence[Source], joined: Sequence[Source], options: LogOptions, cleanup: ExitStack
    ) -> None:
        """`joined` hold the truth, if the log does not."""
        sources, self._options = as_logs(sources), options
        self.join = Join(joined, options, cleanup) if joined else None
        if self.join:
            self.files = self.join.attach(sources)
            options = replace(options, true=self.join.column)
        else:
            self.files = [open_log_file(sources[0], options.encoding, options.named_columns, cleanup)]
        self.first = self.files[0]
        if len(sources) == 1:  # A misspelt name would otherwise be hidden by the doubt that it was to settle.
            self._check_ignored()
        self._find_layout(options, may_guess=True)
        if not self.join:
            wanted = self.layout.columns
            self.files += [open_log_file(source, options.encoding, wanted, cleanup) for source in sources[1:]]
        # A guess must not stop a run that the names alone allow.
        if any(find_column(file, name) is None for file in self.files for name in self.guessed):
            self._find_layout(options, may_guess=False)
        for file in self.files[1:]:
            self._check_later(file, options)
        self._check_ignored()

    @property
    def notes(self) -> list[str]:
        about_files = [note for file in self._every_file for note in file.notes]
        if len(about_files) > _MOST_FILE_NOTES:
            about_files[_MOST_FILE_NOTES:] = [f"And {len(about_files) - _MOST_FILE_NOTES:,} more such notes."]
        about_columns = dict.fromkeys(
            [*self.column_notes, *([] if self.layout.weight else self._weight_notes)]
        )
        return [*about_columns, *(self.join.notes if self.join else ()), *about_files]

    @property
    def first_values(self) -> Values:
        """Of the first rows, which `values` need not be."""
        return Values(self.first.sample(), self._options) if self.values.is_of_whole_file else self.values

    @property
    def _every_file(self) -> list[LogFile]:
        return [*self.files, *(self.join.files if self.join else ())]

    def _find_layout(self, options: LogOptions, *, may_guess: bool) -> None:
        finder = Finder(self.first, options, self.join.truth_name if self.join else None)
        with with_notes(finder.notes):
            self.layout = finder.layout(may_guess=may_guess)
        self.values, self.judged, self.guessed = finder.values, finder.judged, finder.guessed
        self.column_notes, self._weight_notes = finder.notes, finder.weight_notes

    def _check_ignored(self) -> None:
        for name in self._options.ignore:
            if "*" not in name and all(find_column(file, name) is None for file in self._every_file):
                raise self.first.error(f"--ignore names {quoted(name)}, and there is no such column")

    def _check_later(self, file: LogFile, options: LogOptions) -> None:
        check_columns(file, self.layout.columns, self.first)
        if self.layout.scores:
            self.layout.scores.check_later_file(file, self.first)
        if file.class_names != self.first.class_names:
            raise InputError(f"{file.name} and {self.first.name} list different classes")
        if not {find_column(file, name) for name in self.layout.columns}.issuperset(file.columns):
            finder = Finder(file, options)
            finder.check_nothing_unread(self.layout, self.first)
            self.column_notes += finder.notes
            self._weight_notes += finder.weight_notes

    def chunks(self, columns: Sequence[str], activity: str) -> Generator[Chunk, None, None]:
        return chunks_of(self.files, columns, activity, self.layout.number_columns)
