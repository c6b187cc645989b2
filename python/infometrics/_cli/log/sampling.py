"""A random sample of bounded size from rows that pass once."""

import numpy as np

from .rows import Predictions

MOST_ROWS = 100_000
_MOST_CELLS = 1 << 22


class Reservoir:
    """Gives each row a random key, and keeps the rows with the lowest."""

    def __init__(self) -> None:
        self.rows: Predictions | None = None
        self.rows_seen = 0
        self._random = np.random.default_rng(0)
        self._keys = np.zeros(0)
        self._cut = 1.0

    def add(self, rows: Predictions) -> None:
        self.rows_seen += len(rows.truth)
        keys = self._random.random(len(rows.truth))
        kept = np.flatnonzero(keys < self._cut)
        self.rows = Predictions.join([*filter(None, [self.rows]), rows.take(kept)])
        self._keys = np.concatenate([self._keys, keys[kept]])
        size = min(MOST_ROWS, _MOST_CELLS // (1 if rows.scores is None else rows.scores[0].size))
        if len(self._keys) > size:
            lowest = np.argpartition(self._keys, size)[:size]
            self.rows, self._keys = self.rows.take(lowest), self._keys[lowest]
            self._cut = self._keys.max()
