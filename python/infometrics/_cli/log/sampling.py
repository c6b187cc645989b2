"""A random sample of bounded size from rows that pass once."""

import math
from dataclasses import replace

import numpy as np

from ..cells.floats import Floats
from .rows import Predictions

MOST_ROWS = 100_000
_MOST_CELLS = 1 << 22


class Reservoir:
    """Gives each row a random key, and keeps the rows with the lowest."""

    def __init__(self, most_rows: int | None = None, most_cells: int = _MOST_CELLS) -> None:
        self.rows_seen = 0
        self._limits = most_rows or MOST_ROWS, most_cells
        self._random = np.random.default_rng(0)
        self._parts: list[Predictions] = []
        self._keys: list[Floats] = []
        self._cut = 1.0

    def add(self, rows: Predictions) -> None:
        self.rows_seen += len(rows.truth)
        keys = self._random.random(len(rows.truth))
        kept = np.flatnonzero(keys < self._cut)
        self._parts.append(replace(rows, segments=None).take(kept))
        self._keys.append(keys[kept])
        # Cutting back takes longer than adding, so it waits for twice the rows.
        if sum(map(len, self._keys)) > 2 * _size(rows, *self._limits) or len(self._parts) > 64:
            lowest, lowest_keys = self._lowest(*self._limits)
            self._parts, self._keys = [lowest], [lowest_keys]
            if len(lowest_keys) == _size(rows, *self._limits):
                self._cut = float(lowest_keys.max())

    @property
    def rows(self) -> Predictions | None:
        return self.at_most(*self._limits)

    def at_most(self, rows: int, cells: int) -> Predictions | None:
        """The sample that a reservoir with these lower limits would hold."""
        return self._lowest(rows, cells)[0] if self._parts else None

    def _lowest(self, most_rows: int, most_cells: int) -> tuple[Predictions, Floats]:
        rows, keys = Predictions.join(self._parts), np.concatenate(self._keys)
        if len(keys) <= (size := _size(rows, most_rows, most_cells)):
            return rows, keys
        lowest = np.sort(np.argpartition(keys, size)[:size])
        return rows.take(lowest), keys[lowest]


def _size(rows: Predictions, most_rows: int, most_cells: int) -> int:
    width = 1 if rows.scores is None else math.prod(rows.scores.shape[1:])
    return max(1, min(most_rows, most_cells // width))
