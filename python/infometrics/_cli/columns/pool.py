"""The columns of one file that have no part yet."""

from collections.abc import Iterable

from .. import names
from ..errors import InputError, listed, quoted
from ..labels import Label, label_of
from ..options import LogOptions, flag
from ..tables import LogFile
from .values import Values

_AT_EACH_END = 300


class Pool:
    def __init__(self, file: LogFile, options: LogOptions) -> None:
        self.file, self.options, self.error = file, options, file.error
        self.first_rows = file.first_rows()
        self.values = Values(self.first_rows.frame, options)
        self.free = dict.fromkeys(file.columns)
        for name in options.ignore:
            for column in names.match_glob(name, self.free) if self.is_glob(name) else [file.find(name)]:
                if column is not None:
                    self.drop([column, *self.inside(column)])

    def drop(self, columns: Iterable[str | None]) -> None:
        for column in columns:
            if column in self.free:
                del self.free[column]

    @property
    def unused(self) -> list[str]:
        """The columns to look at one by one. Of very many, those at the ends."""
        free = list(self.free)
        return free[:_AT_EACH_END] + free[_AT_EACH_END:][-_AT_EACH_END:]

    def with_names(self, usual: frozenset[str]) -> list[str]:
        return [column for column in self.free if names.is_one_of(column, usual)]

    def inside(self, name: str) -> list[str]:
        """The columns nested in this one."""
        return [column for column in self.file.columns if column.startswith(f"{name}.")]

    def named(self, flag: str, name: str) -> str:
        column = self.file.find(name)
        if column is None:
            raise self.error(f"{flag} names {quoted(name)}, and there is no such column")
        return column

    def take(self, flag: str, name: str | None) -> str | None:
        column = None if name is None else self.named(flag, name)
        if column is not None and column not in self.free:
            raise self.error(f"{flag} names {quoted(column)}, which is named twice")
        self.drop([column])
        return column

    def is_glob(self, name: str) -> bool:
        return "*" in name and self.file.find(name) != name

    def take_glob(self, flag: str, pattern: str) -> dict[str, str]:
        """The columns that match, each with the part that `*` stands for."""
        if pattern.count("*") != 1 or not (matches := names.match_glob(pattern, self.free)):
            raise self.error(f"{flag} {quoted(pattern)} matches no column. A glob has one *")
        # `.pred_*` matches `.pred_class` too.
        others = {
            column: part for column, part in matches.items() if not names.is_one_of(column, names.DECISION)
        }
        self.drop(others or matches)
        return others or matches

    def take_only(self, name: str, role: str, found: list[str]) -> str | None:
        """The one column with a usual name, for the flag `name`. An object gives way to its fields."""
        found = [column for column in found if self.free.keys().isdisjoint(self.inside(column))]
        if len(found) > 1:
            raise self.tie(found, role, [flag(name, column) for column in found])
        return self.take(f"--{name}", found[0]) if found else None

    def tie(self, columns: Iterable[str], role: str, flags: Iterable[str]) -> InputError:
        return self.error(f"{listed(columns)} could each be {role}: pass {' or '.join(flags)} to choose")

    def classes_of(self, class_names: dict[str, str]) -> dict[str, Label]:
        """For columns that each stand for a class."""
        classes = {c: label for c, text in class_names.items() if (label := label_of(text)) is not None}
        if len(set(classes.values())) < len(class_names):
            raise self.error(f"the columns {listed(class_names)} do not each name a class of their own")
        return classes
