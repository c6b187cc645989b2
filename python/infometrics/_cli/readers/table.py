"""What every file format offers: a sample to find the columns by, and batches of chosen columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..files import Source

SAMPLE_ROWS = 1000
BATCH_CELLS = 1 << 21


@dataclass(frozen=True)
class Batch:
    """Some rows of a table. `positions` holds the line or row number of each."""

    table: "Table"
    frame: pl.DataFrame
    positions: NDArray[np.int64]
    share_read: float

    def where(self, row: int) -> str:
        return f"{self.table.source.name}, {self.table.position_word} {self.positions[row]}"

    def filter(self, keep: NDArray[np.bool_]) -> "Batch":
        if keep.all():
            return self
        return Batch(self.table, self.frame.filter(keep), self.positions[keep], self.share_read)


class Table(ABC):
    """One input file. It holds nothing open between calls."""

    position_word = "row"
    # Whether a column that is absent from the sample may still come later.
    has_open_columns = False
    # The decimal mark that the format suggests.
    decimal_mark = "."
    # The classes in the order of a score matrix's columns, where the file says.
    class_names: Sequence[object] | None = None

    def __init__(self, source: Source) -> None:
        self.source = source
        self.columns: list[str] = []
        self.notes: list[str] = []

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        """Every row, in order, in batches of bounded size."""

    @abstractmethod
    def sample(self) -> pl.DataFrame:
        """The first rows of every column."""


def rows_per_batch(cells_per_row: int) -> int:
    return max(1, BATCH_CELLS // max(cells_per_row, 4))
