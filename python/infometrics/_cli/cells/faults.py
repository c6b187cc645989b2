"""The bad values of one batch."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..errors import quoted
from ..readers import Batch


class Faults:
    """Marks bad rows, and keeps the message for the earliest."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._first_row = batch.frame.height
        self.rows = np.zeros(batch.frame.height, np.bool_)
        self.first_message = ""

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
            self.first_message = f"{self._batch.where(row)}, column {quoted(column)}: {text}"
