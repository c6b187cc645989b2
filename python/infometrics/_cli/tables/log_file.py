"""What every file format offers: a sample to find the columns by, and chunks of chosen columns."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, listed
from ..files import Source

SAMPLE_ROWS = 1000
CHUNK_CELLS = 1 << 21
MOST_COLUMNS = 1 << 17


@dataclass(frozen=True)
class Chunk:
    """Some rows of a file. `positions` holds the line or row number of each."""

    file: "LogFile"
    frame: pl.DataFrame
    positions: NDArray[np.int64]
    share_read: float

    def where(self, row: int) -> str:
        return f"{self.file.name}, {self.file.position_word} {self.positions[row]}"

    def filter(self, keep: NDArray[np.bool_]) -> "Chunk":
        if keep.all():
            return self
        return Chunk(self.file, self.frame.filter(keep), self.positions[keep], self.share_read)

    def parts(self, most_rows: int | None) -> Iterator["Chunk"]:
        step = most_rows or max(self.frame.height, 1)
        for start in range(0, self.frame.height, step):
            rows = slice(start, start + step)
            yield Chunk(self.file, self.frame[rows], self.positions[rows], self.share_read)


class LogFile(ABC):
    """One input file. It holds nothing open between calls."""

    position_word = "row"
    # Whether a column that is absent from the sample may still come later.
    has_open_columns = False
    # The decimal mark that the format suggests.
    decimal_mark = "."
    # The classes in the order of a score matrix's columns, where the file says.
    class_names: Sequence[object] | None = None
    # Columns that are wanted as numbers alone. A format of text may parse them as it reads.
    numbers: Collection[str] = ()

    def __init__(self, source: Source) -> None:
        self.source, self.name = source, source.name
        self.columns: list[str] = []
        self.notes: list[str] = []
        # The columns that a pass over `chunks` met and the sample lacks, each with a line that has it.
        self.late_columns: dict[str, int] = {}

    def note(self, note: str) -> None:
        """Said once, however many passes find it."""
        if note not in self.notes:
            self.notes.append(note)

    def error(self, message: str) -> InputError:
        """An error about the choice of columns, which lists them."""
        return InputError(f"{self.name}: {message}. Its columns are {listed(self.columns, 40)}")

    @abstractmethod
    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        """Every row, in order, in chunks of bounded size, which may have other columns too."""

    @abstractmethod
    def sample(self) -> pl.DataFrame:
        """The first rows of every column. One that cannot be read is all null."""

    @abstractmethod
    def stored_names(self) -> list[str]:
        """The names of the columns as the file has them: not flattened, and perhaps empty or repeated."""

    @abstractmethod
    def whole_chunks(self, columns: Sequence[str]) -> Iterator[tuple[Chunk, list[pl.Series]]]:
        """Each chunk with its rows of all the stored columns. Refuses what such columns cannot hold."""


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has more than {MOST_COLUMNS:,} columns. Keep those that are needed, "
            "or store each row's scores as one list"
        )


def rows_per_chunk(cells_per_row: int) -> int:
    return max(1, CHUNK_CELLS // max(cells_per_row, 4))
