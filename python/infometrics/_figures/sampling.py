"""A random sample of bounded size from rows that pass once."""

from __future__ import annotations

import math

import numpy as np

from infometrics._figures.predictions import Predictions
from infometrics._inputs.entries import Array

# Rows and scores. A decomposition of the small sample takes a twentieth of a second or so.
SMALL, LARGE = (25_000, 1 << 19), (100_000, 1 << 22)


class Reservoir:
    """Gives each row a random key, and keeps the rows with the lowest."""

    def __init__(self, *, is_large: bool = False) -> None:
        self.rows_seen, self._limits = 0, LARGE if is_large else SMALL
        self._random = np.random.default_rng(0)
        self._parts: list[Predictions] = []
        self._keys: list[Array] = []
        self._cut = 1.0

    def add(self, rows: Predictions) -> None:
        self.rows_seen += len(rows)
        keys = self._random.random(len(rows))
        kept = np.flatnonzero(keys < self._cut)
        self._parts.append(rows.take(kept))
        self._keys.append(keys[kept])
        # Cutting back takes longer than adding, so it waits for twice the rows.
        if sum(map(len, self._keys)) > 2 * _size(rows, *self._limits) or len(self._parts) > 64:
            lowest, lowest_keys = self._lowest(*self._limits)
            self._parts, self._keys = [lowest], [lowest_keys]
            if len(lowest_keys) == _size(rows, *self._limits):
                self._cut = float(lowest_keys.max())

    @property
    def rows(self) -> Predictions | None:
        return self._lowest(*self._limits)[0] if self._parts else None

    @property
    def small(self) -> Predictions | None:
        """What a small reservoir would hold, so that no figure depends on the size of this one."""
        return self._lowest(*SMALL)[0] if self._parts else None

    def _lowest(self, most_rows: int, most_cells: int) -> tuple[Predictions, Array]:
        rows, keys = Predictions.join(self._parts), np.concatenate(self._keys)
        if len(keys) <= (size := _size(rows, most_rows, most_cells)):
            return rows, keys
        lowest = np.sort(np.argpartition(keys, size)[:size])
        return rows.take(lowest), keys[lowest]


def _size(rows: Predictions, most_rows: int, most_cells: int) -> int:
    width = 1 if rows.scores is None else math.prod(rows.scores.shape[1:])
    return max(1, min(most_rows, most_cells // width))
