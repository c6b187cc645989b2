"""The bad values of one chunk."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..._figures.fit import are_few
from ..errors import quoted
from ..tables import Chunk


class Faults:
    """Marks bad rows, and keeps the message for the earliest."""

    def __init__(self, chunk: Chunk) -> None:
        self._chunk = chunk
        self._first_row = chunk.frame.height
        self.rows = np.zeros(chunk.frame.height, np.bool_)
        self.first_message = ""
        # Whether the kind of fault is a sign that the good rows are misread too.
        self.are_systematic = False

    @property
    def may_be_skipped(self) -> bool:
        """Whether leaving the bad rows out is good advice."""
        return not self.are_systematic and (int(np.count_nonzero(self.rows)) == 1 or are_few(self.rows))

    def add(
        self, bad: NDArray[np.bool_] | np.bool_, column: str, problem: str | Callable[[int], str]
    ) -> None:
        """`problem` describes the first of the rows. A function is given its index, at once or never."""
        if not bad.any():
            return
        self.rows |= bad
        row = int(bad.argmax())
        if row < self._first_row:
            self._first_row = row
            text = problem if isinstance(problem, str) else problem(row)
            self.first_message = f"{self._chunk.where(row)}, column {quoted(column)}: {text}"

    def add_values(self, bad: NDArray[np.bool_], column: pl.Series, problem: Callable[[Any], str]) -> None:
        """As `add`, with a `problem` that is given the value, unless that is missing."""
        missing = "the value is missing"
        self.add(bad, column.name, lambda row: missing if (value := column[row]) is None else problem(value))
