"""All the input files, read as one table with the first file's column names."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import polars as pl

from ..errors import InputError, listed, quoted
from ..files import Source
from ..options import LogOptions
from ..readers import Chunk, LogFile, as_logs, open_log_file
from .columns import find_column
from .finder import Finder

_QUIET_SECONDS = 0.5
_BAR = "{desc} [{bar:20}] {percentage:3.0f}%{postfix}"
_MOST_FILE_NOTES = 4


class Inputs:
    def __init__(self, sources: Sequence[Source], options: LogOptions, cleanup: ExitStack) -> None:
        flags = [options.true, options.pred, options.confidence, options.weight, options.time]
        given = [name for name in (*flags, *options.score, *options.by) if name and "*" not in name]
        sources = as_logs(sources)
        self.first = open_log_file(sources[0], options.encoding, given, cleanup)
        self._files = [self.first]
        if len(sources) == 1:  # A misspelt name would otherwise be hidden by the doubt that it was to settle.
            self._check_ignored(options.ignore)
        finder = Finder(self.first, options)
        self.layout = finder.layout()
        self._weight_notes = finder.weight_notes()
        for source in sources[1:]:
            file = open_log_file(source, options.encoding, self.layout.columns, cleanup)
            self._files.append(file)
            self._check_columns(file)
            if not {find_column(file, name) for name in self.layout.columns}.issuperset(file.columns):
                finder = Finder(file, options)
                finder.check_nothing_unread(self.layout, self.first.name)
                self._weight_notes += finder.weight_notes()
        self._check_ignored(options.ignore)

    @property
    def notes(self) -> list[str]:
        about_files = [note for file in self._files for note in file.notes]
        if len(about_files) > _MOST_FILE_NOTES:
            about_files[_MOST_FILE_NOTES:] = [f"And {len(about_files) - _MOST_FILE_NOTES:,} more such notes."]
        return [*dict.fromkeys([] if self.layout.weight else self._weight_notes), *about_files]

    def _check_ignored(self, ignored: Sequence[str]) -> None:
        for name in ignored:
            if "*" not in name and all(find_column(file, name) is None for file in self._files):
                raise self.first.error(f"--ignore names {quoted(name)}, and there is no such column")

    def _check_columns(self, file: LogFile) -> None:
        for name in self.layout.columns:
            if find_column(file, name) is None and not file.has_open_columns:
                raise InputError(
                    f"{file.name} has no column {quoted(name)}, as {self.first.name} has. "
                    f"Its columns are {listed(file.columns, 40)}"
                )
        if self.layout.scores:
            self.layout.scores.check_later_file(file, self.first)
        if file.class_names != self.first.class_names:
            raise InputError(f"{file.name} and {self.first.name} list different classes")

    def chunks(self, columns: Sequence[str], activity: str) -> Generator[Chunk, None, None]:
        sizes = [file.source.path.stat().st_size for file in self._files]
        done = rows = 0
        with _progress(activity, sum(sizes)) as show:
            for file, size in zip(self._files, sizes, strict=True):
                own_names = {name: find_column(file, name) or name for name in columns}
                file.numbers = [own_names[name] for name in self.layout.number_columns & set(columns)]
                for chunk in file.chunks(list(dict.fromkeys(own_names.values()))):
                    frame = pl.DataFrame([chunk.frame[own].alias(name) for name, own in own_names.items()])
                    yield replace(chunk, frame=frame)
                    rows += chunk.frame.height
                    show(done + int(size * chunk.share_read), rows)
                done += size


@contextmanager
def _progress(activity: str, size: int) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, which is told the bytes and the rows read so far."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, rows: None
        return
    from tqdm import tqdm  # Only now: it takes a tenth of a short run's time to load.

    def show(done: int, rows: int) -> None:
        bar.set_postfix_str(f"{rows:,} rows", refresh=False)
        bar.update(done - bar.n)

    with tqdm(desc=activity, total=size, leave=False, delay=_QUIET_SECONDS, bar_format=_BAR) as bar:
        yield show
