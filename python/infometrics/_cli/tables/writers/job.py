"""What is to be written, and the files as one table for a conversion."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from ... import names
from ...errors import InputError, listed, quoted
from .. import Chunk, LogFile
from ..typed import readable

_PRINTABLE = (pl.String, pl.Null, pl.Boolean, pl.Date, pl.Time, pl.Datetime)


@dataclass(frozen=True)
class Job:
    files: Sequence[LogFile]
    out: str
    column: str  # The new one, whose values `decide` makes of the `needed` columns.
    needed: Sequence[str]
    decide: Callable[[Chunk], pl.Series]

    def refusal(self, problem: str, advice: str) -> InputError:
        return InputError(f"cannot write {self.out}: {problem}. {advice}")

    def unfit(self, name: str, what: str, fits: str = ".parquet") -> InputError:
        problem = f"column {quoted(name)} holds {what}, which this format would not keep"
        return self.refusal(problem, f"Write to a {fits} file")

    def check_new(self, where: str, taken: Iterable[str]) -> None:
        """Names that differ by case or word marks alone are one name to the reader."""
        new = names.fold(self.column)
        for name in taken:
            if names.fold(name) == new:
                raise InputError(
                    f"{where} has a column {quoted(name)} already: name the new one with --column"
                )

    def check_distinct(self) -> None:
        for name, copies in Counter(self.names).items():
            if copies > 1:
                problem = f"{copies} columns are named {quoted(name)}, which this format does not allow"
                raise self.refusal(problem, "Write to a .csv file")

    @cached_property
    def names(self) -> list[str]:
        """Those of the first file, and the new one. The other files must have the same, in any order."""
        first = self.files[0]
        own = first.stored_names
        self.check_new(first.name, own)
        for file in self.files[1:]:
            ours, theirs = Counter(own), Counter(file.stored_names)
            if odd := (ours - theirs) + (theirs - ours):
                problem = f"only one of {first.name} and {file.name} has {listed(odd)}"
                raise self.refusal(problem, "Write the files apart")
        return [*own, self.column]

    def order(self, file: LogFile) -> list[int]:
        """Where a file has each of the first file's columns."""
        places: dict[str, list[int]] = {}
        for place, name in reversed(list(enumerate(file.stored_names))):
            places.setdefault(name, []).append(place)
        return [places[name].pop() for name in self.names[:-1]]

    def batches(self, file: LogFile) -> Iterator[list[pl.Series]]:
        """A file's columns in the order of `names`, so the new one is last."""
        order = self.order(file)
        for chunk, stored in file.whole_chunks(file.own_names(self.needed)):
            yield [*(stored[place] for place in order), self.decide(chunk)]

    def printable(self, name: str, column: pl.Series, *, may_nest: bool = False) -> pl.Series:
        """A column for a format of text."""
        if column.dtype.is_nested() and not may_nest:
            raise self.unfit(name, "lists or objects", ".parquet or .jsonl")
        for leaf in leaves(column := in_one_type(column)):
            if not (leaf.dtype.is_numeric() or leaf.dtype in _PRINTABLE):
                raise self.unfit(name, f"values of the type {leaf.dtype}")
            if readable(leaf).null_count() > leaf.null_count():
                raise self.unfit(name, "dates outside the years 1 to 9999")
        return column


def in_one_type(column: pl.Series) -> pl.Series:
    """A sheet's column of several types becomes text."""
    if column.dtype not in (pl.Object, pl.Null):
        return column
    return pl.Series([None if value is None else str(value) for value in column], dtype=pl.String)


def leaves(column: pl.Series) -> list[pl.Series]:
    """The plain values in a column, however deep they lie."""
    if not column.dtype.is_nested():
        return [column]
    array = column.to_arrow().flatten()
    return [
        leaf for inner in (array if isinstance(array, list) else [array]) for leaf in leaves(pl.Series(inner))
    ]
