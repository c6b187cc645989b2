"""The columns of one file that have no part yet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import polars as pl

from .. import names
from ..errors import listed, quoted
from ..labels import Label, label_of
from ..options import LogOptions
from ..tables import LogFile
from .columns import find_column, match_glob
from .values import Values

_AT_EACH_END = 150
_HINTS = names.TRUTH_HINTS | names.SCORE_HINTS


class Pool:
    def __init__(
        self,
        file: LogFile,
        options: LogOptions,
        joined_truth: str | None = None,
        sample: pl.DataFrame | None = None,
    ) -> None:
        """`joined_truth` is the name of a joined truth in its own file."""
        self._joined_truth = joined_truth and names.fold(joined_truth)
        self.file, self.options, self.error = file, options, file.error
        self.values = Values(file.sample() if sample is None else sample, options)
        self.free = dict.fromkeys(file.columns)
        for name in options.ignore:
            for column in match_glob(name, self.free) if "*" in name else [find_column(file, name)]:
                if column is not None:
                    self.drop([column, *self.inside(column)])

    def drop(self, columns: Iterable[str | None]) -> None:
        for column in columns:
            if column in self.free:
                del self.free[column]

    @contextmanager
    def lent(self, columns: list[str]) -> Iterator[None]:
        """These columns are free meanwhile."""
        free = {*self.free, *columns}
        self.free = {name: None for name in self.file.columns if name in free}
        yield
        self.drop(columns)

    @property
    def judged(self) -> list[str]:
        """The columns to judge one by one. Of very many, those at the ends and those with a telling name."""
        free = list(self.free)
        ends = {*free[:_AT_EACH_END], *free[-_AT_EACH_END:]}
        hinted = (name for name in free if name not in ends and names.has_word(name, _HINTS))
        ends.update(islice(hinted, _AT_EACH_END))
        return [name for name in free if name in ends]

    def with_names(self, usual: frozenset[str]) -> list[str]:
        return [column for column in self.free if names.is_one_of(column, usual)]

    def is_named_as_joined_truth(self, name: str) -> bool:
        """In a submission, such a column holds the model's answer."""
        return names.fold(name) == self._joined_truth

    def inside(self, name: str) -> list[str]:
        """The columns nested in this one."""
        return [column for column in self.file.columns if column.startswith(f"{name}.")]

    def named(self, flag: str, name: str) -> str:
        column = find_column(self.file, name)
        if column is None:
            raise self.error(f"{flag} names {quoted(name)}, and there is no such column")
        return column

    def take(self, flag: str, name: str | None) -> str | None:
        if name is None:
            return None
        column = self.named(flag, name)
        if column not in self.free:
            raise self.error(f"{flag} names {quoted(column)}, which is named twice")
        del self.free[column]
        return column

    def is_glob(self, name: str) -> bool:
        return "*" in name and find_column(self.file, name) != name

    def take_glob(self, flag: str, pattern: str) -> dict[str, str]:
        """The columns that match, each with the part that `*` stands for."""
        if pattern.count("*") != 1 or not (matches := match_glob(pattern, self.free)):
            raise self.error(f"{flag} {quoted(pattern)} matches no column. A glob has one *")
        # `.pred_*` matches `.pred_class` too.
        matches = {
            c: part for c, part in matches.items() if not names.is_one_of(c, names.DECISION)
        } or matches
        self.drop(matches)
        return matches

    def take_only(self, flag: str, role: str, found: list[str]) -> str | None:
        """The one of the columns with a usual name. An object gives way to its fields."""
        found = [column for column in found if self.free.keys().isdisjoint(self.inside(column))]
        if len(found) > 1:
            raise self.error(f"{listed(found)} could each be {role}: choose with {flag} COL")
        return self.take(flag, found[0]) if found else None

    def classes_of(self, class_names: dict[str, str]) -> dict[str, Label]:
        """For columns that each stand for a class."""
        classes = {c: label for c, text in class_names.items() if (label := label_of(text)) is not None}
        if len(set(classes.values())) < len(class_names):
            raise self.error(f"the columns {listed(class_names)} do not each name a class of their own")
        return classes
