"""What is to be written, and the files as one table for a conversion."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl
from polars.datatypes.classes import NumericType

from ... import names
from ...errors import InputError, listed, quoted
from .. import Chunk, LogFile
from ..typed import or_nulls


class Batch(NamedTuple):
    chunk: Chunk
    # In the order of `Job.names`, so the new one is last.
    columns: list[pl.Series]


@dataclass(frozen=True)
class Job:
    files: Sequence[LogFile]
    out: str
    column: str
    needed: Callable[[LogFile], Sequence[str]]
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
        own = first.stored_names()
        self.check_new(first.name, own)
        for file in self.files[1:]:
            ours, theirs = Counter(own), Counter(file.stored_names())
            if odd := (ours - theirs) + (theirs - ours):
                problem = f"only one of {first.name} and {file.name} has {listed(odd)}"
                raise self.refusal(problem, "Write the files apart")
        return [*own, self.column]

    def order(self, file: LogFile) -> list[int]:
        """Where a file has each of the first file's columns."""
        places: dict[str, list[int]] = {}
        for place, name in reversed(list(enumerate(file.stored_names()))):
            places.setdefault(name, []).append(place)
        return [places[name].pop() for name in self.names[:-1]]

    def batches(self, files: Sequence[LogFile] | None = None) -> Iterator[Batch]:
        for file in files or self.files:
            order = self.order(file)
            for chunk, stored in file.whole_chunks(self.needed(file)):
                yield Batch(chunk, [*(stored[place] for place in order), self.decide(chunk)])


def inner_types(dtype: Any) -> Iterator[pl.DataType]:
    """A type, and all the types nested in it."""
    yield dtype
    if isinstance(dtype, pl.List | pl.Array):
        yield from inner_types(dtype.inner)
    elif isinstance(dtype, pl.Struct):
        for field in dtype.fields:
            yield from inner_types(field.dtype)


def printable(job: Job, name: str, column: pl.Series, *, may_nest: bool = False) -> pl.Series:
    """A column for a format of text. A time with a zone is given in UTC."""
    dtype = column.dtype
    if dtype.is_nested() and not may_nest:
        raise job.unfit(name, "lists or objects", ".parquet or .jsonl")
    for inner in inner_types(dtype):
        if not isinstance(inner, _PRINTABLE):
            raise job.unfit(name, f"values of the type {inner}")
    stored, column = column, or_nulls(column)
    if column.null_count() > stored.null_count():
        raise job.unfit(name, "dates outside the years 1 to 9999")
    return column.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum | pl.Null) else column


_PRINTABLE = (
    *(pl.String, pl.Categorical, pl.Enum, pl.Null, pl.Boolean, pl.Date, pl.Time, pl.Datetime),
    *(pl.List, pl.Array, pl.Struct, NumericType),
)
