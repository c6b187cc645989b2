"""All the input files, read as one table with the first file's column names."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from shlex import quote

from .. import names
from ..errors import InputError, listed, quoted
from ..options import LogOptions, flag
from ..tables import Chunk, LogFile
from ..tables.passes import chunks_of
from .finder import check_complete, find_layout
from .join import Join
from .pool import Pool

_MOST_FILE_NOTES = 4


class Inputs:
    def __init__(self, files: Sequence[LogFile], joined: Sequence[LogFile], options: LogOptions) -> None:
        """`joined` hold the truth, if the log does not."""
        self.files, self.join = files, Join(files, joined, options) if joined else None
        if self.join:
            self.files, options = self.join.attached, replace(options, true=self.join.columns[0])
        self.first, self.pool = self.files[0], Pool(self.files[0], options)
        for name in options.ignore:
            if "*" not in name and all(file.find(name) is None for file in self._every_file):
                raise self.first.error(f"--ignore names {quoted(name)}, and there is no such column")
        # The first file's unused columns, and those that only a later file has.
        self.pools, self._seen = [self.pool], {names.fold(name) for name in self.first.columns}
        try:
            self.layout = find_layout(self.pool, self.join.truth.name if self.join else None)
            check_complete(self.pool, self.layout)
            for file in self.files[1:]:
                self._check_later(file, options)
        except InputError as error:
            if len(self.files) == 2 and not self.join and (pointer := _pointer_to_join(self.files, options)):
                raise InputError(f"{error}. {pointer}") from None
            raise

    @property
    def notes(self) -> list[str]:
        notes = [note for file in self._every_file for note in file.notes]
        if len(notes) > _MOST_FILE_NOTES:
            notes[_MOST_FILE_NOTES:] = [f"And {len(notes) - _MOST_FILE_NOTES:,} more such notes."]
        return [*(self.join.notes if self.join else ()), *notes]

    def chunks(self, columns: Sequence[str], activity: str) -> Generator[Chunk, None, None]:
        return chunks_of(self.files, columns, activity, self.layout.number_columns)

    @property
    def _every_file(self) -> list[LogFile]:
        return [*self.files, *(self.join.files if self.join else ())]

    def _check_later(self, file: LogFile, options: LogOptions) -> None:
        """Refuses a file that lacks a part of the first file's layout, or has one more."""
        layout, first = self.layout, self.first
        file.check_has(layout.columns, first)
        if file.class_names != first.class_names:
            raise InputError(f"{file.name} and {first.name} list different classes")
        old = [name for name in file.columns if names.fold(name) in self._seen]
        if len(old) == len(file.columns):
            return
        self._seen.update(map(names.fold, file.columns))
        pool = Pool(file, options)
        pool.drop(old)
        self.pools.append(pool)
        parts = {
            names.TRUE | names.PROBABLY_TRUE: layout.true,
            names.DECISION: layout.pred,
            names.SCORE | names.CONFIDENCE: layout.scores or layout.confidence,
            names.WEIGHT: layout.weight,
        }
        unread = [name for usual, part in parts.items() if not part for name in pool.with_names(usual)]
        if layout.scores and "*" in layout.scores.name:
            unread += names.match_glob(layout.scores.name, pool.free)
        elif not layout.scores and not layout.confidence:
            unread += filter(names.split_score_name, pool.free)
        if unread:
            raise InputError(
                f"{file.name} has {listed(unread)}, which {first.name} lacks. "
                f"Score the files apart, or pass {flag('ignore', *unread)} to leave that out"
            )


def _pointer_to_join(files: Sequence[LogFile], options: LogOptions) -> str | None:
    """For two files that cannot be one log, and may be a model's answers and their truth."""

    def has_answers(file: LogFile) -> tuple[bool, bool]:
        pool, usual = Pool(file, options), names.DECISION | names.SCORE
        is_named = any(names.is_one_of(name, usual) or names.split_score_name(name) for name in pool.unused)
        return is_named, any(map(pool.values.is_share, pool.unused))

    log, truth = sorted(files, key=has_answers, reverse=True)
    if has_answers(truth)[0] or (has_answers(log) == has_answers(truth) and len(log.columns) > 2):
        return None
    shared, sample = [name for name in log.columns if truth.find(name)], log.first_rows().frame
    distinct = [name for name in shared if sample[name].n_unique() == sample.height]
    ids = [name for name in shared if names.has_word(name, names.IDS)][:1] or distinct[:1]
    on = f" {flag('on', *ids)}" if ids else ""
    return (
        f"Pass {quote(log.name)} {flag('join', truth.name)}{on} if {truth.name} holds the truth for the other"
    )
