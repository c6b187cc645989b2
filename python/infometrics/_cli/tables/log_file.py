"""What every file format offers: a sample to find the columns by, and chunks of chosen columns."""

import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, listed, quoted
from ..files import Source
from ..labels import Spellings

SAMPLE_ROWS = 1000
CHUNK_CELLS = 1 << 21
MOST_COLUMNS = 1 << 17
_MOST_NAMELESS = 1000


@dataclass(frozen=True)
class Chunk:
    """Some rows of a file. `positions` holds the line or row number of each."""

    file: "LogFile"
    frame: pl.DataFrame
    positions: NDArray[np.int64]
    share_read: float

    def where(self, row: int) -> str:
        return f"{self.file.name}, {self.file.position_word} {self.positions[row]}"

    def take(self, rows: NDArray[np.intp] | slice) -> "Chunk":
        return Chunk(self.file, self.frame[rows], self.positions[rows], self.share_read)

    def filter(self, keep: NDArray[np.bool_]) -> "Chunk":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def renamed(self, columns: Sequence[str]) -> "Chunk":
        """With these columns alone, spelt so. One that the file lacks is null."""
        if self.frame.columns == list(columns):
            return self
        found, absent = self.frame.to_dict(), pl.Series(dtype=pl.String).clear(self.frame.height)
        return replace(
            self, frame=pl.DataFrame({c: found.get(self.file.find(c) or c, absent) for c in columns})
        )

    def parts(self, most_rows: int | None) -> Iterator["Chunk"]:
        step = most_rows or max(self.frame.height, 1)
        return (self.take(slice(start, start + step)) for start in range(0, self.frame.height, step))


class LogFile(ABC):
    position_word = "row"
    # The decimal mark that the format suggests.
    decimal_mark = "."
    # The classes in the order of a score matrix's columns, where the file says.
    class_names: Sequence[object] | None = None
    # Columns that are wanted as numbers alone. A format of text may parse them as it reads.
    numbers: Collection[str] = ()
    # The names of the columns as the file has them: not flattened, and perhaps empty or repeated.
    stored_names: Sequence[str] = ()
    # How many of `first_rows` are the first. Any others show what first comes late.
    leading_rows = SAMPLE_ROWS
    # Whether writing the table alone over this file would lose something.
    has_more_than_the_table = False

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        """A column's place among the `names` is how the format finds it."""
        check_width(source.name, len(names))
        self.source, self.name = source, source.name
        self.notes: list[str] = []
        # A spreadsheet may pad every row with thousands of empty cells.
        named = {
            at: name or f"column {at + 1}" for at, name in enumerate(names) if name or at < _MOST_NAMELESS
        }
        self._copies, self._places = Counter(named.values()), {name: at for at, name in named.items()}
        self.columns = list(self._places)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.columns)

    def find(self, name: str) -> str | None:
        """The column of that name, or the only one that differs from it by case or word marks alone."""
        found = self._spellings.find(name)
        return None if found is None else str(found)

    def own_names(self, columns: Iterable[str]) -> list[str]:
        """Those of the columns that this file has, as it spells them."""
        return list(dict.fromkeys(filter(None, map(self.find, columns))))

    def check_has(self, columns: Iterable[str], first: "LogFile") -> None:
        for name in (name for name in columns if self.find(name) is None):
            raise InputError(
                f"{self.name} has no column {quoted(name)}, as {first.name} has. "
                f"Its columns are {listed(self.columns, 40)}"
            )

    def note(self, note: str) -> None:
        """Said once, however many passes find it."""
        if note not in self.notes:
            self.notes.append(note)

    def error(self, message: str) -> InputError:
        """An error about the choice of columns, which lists them."""
        return InputError(f"{self.name}: {message}. Its columns are {listed(self.columns, 40)}")

    def places_of(self, columns: Sequence[str]) -> dict[str, int]:
        for name in columns:
            if self._copies[name] > 1:
                raise InputError(f"{self.name}: {self._copies[name]} columns are named {quoted(name)}")
        return {name: self._places[name] for name in columns}

    def _no_rows(self) -> Chunk:
        return Chunk(self, pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String)), np.arange(0), 1)

    @abstractmethod
    def first_rows(self) -> Chunk:
        """The first rows of every column. One that cannot be read is all null."""

    @abstractmethod
    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        """Every row, in order, in chunks of bounded size."""

    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        """Each chunk with its rows of all the stored columns, for a file that is to be written again."""
        raise NotImplementedError


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has more than {MOST_COLUMNS:,} columns. Keep those that are needed, "
            "or store each row's scores as one list"
        )


def rows_per_chunk(cells_per_row: int) -> int:
    return max(1, CHUNK_CELLS // max(cells_per_row, 4))


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Around a library's reader, which raises whatever a bad file happens to cause."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, ModuleNotFoundError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name}: the {kind} is truncated or damaged ({reason})") from None
