"""What kind of values each column holds, as the first rows of a file show it."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import polars as pl

from .. import names
from ..cells.classes import count_labels
from ..cells.floats import Floats, holds_lists, plain, to_floats
from ..cells.pairs import looks_like_pairs
from ..labels import Label, is_fraction
from ..options import LogOptions

# Classes may be fractions too, but not many.
_MOST_FRACTIONS = 20


class Values:
    def __init__(self, sample: pl.DataFrame, options: LogOptions) -> None:
        self.sample, self._missing = sample, options.missing
        self.numbers: Callable[[str], Floats] = cache(lambda name: to_floats(sample[name]))
        self.counts: Callable[[str], Counter[Label]] = cache(self._counts)
        self.is_packed: Callable[[str], bool] = cache(self._is_packed)

    def _counts(self, name: str) -> Counter[Label]:
        counts = Counter() if self.is_packed(name) else count_labels(self.sample[name])
        return Counter({label: rows for label, rows in counts.items() if label not in self._missing})

    def _is_packed(self, name: str) -> bool:
        """Whether a cell holds several values."""
        column = self.sample[name]
        return bool(np.isnan(self.numbers(name)).any()) and (
            plain(column).dtype.is_nested() or holds_lists(column) or looks_like_pairs(column)
        )

    def holds_several_scores(self, name: str) -> bool:
        column = self.sample[name]
        return self.is_packed(name) and (looks_like_pairs(column) or holds_lists(column))

    def is_numeric(self, name: str) -> bool:
        """A column with no value yet may be anything."""
        if not np.isnan(self.numbers(name)).all():
            return True
        return not self.is_packed(name) and all(map(names.means_missing, self.counts(name)))

    def holds_words(self, name: str) -> bool:
        return plain(self.sample[name]).dtype == pl.String and not self.is_numeric(name)

    def is_share(self, name: str) -> bool:
        """Whether it holds probabilities, but for a few strays."""
        values = self.numbers(name)
        return self.has_fractions(name) and bool(((values < 0) | (values > 1.0001)).mean() <= 0.05)

    def has_fractions(self, name: str) -> bool:
        values = self.numbers(name)
        return bool((values[np.isfinite(values)] % 1).any())

    def is_continuous(self, name: str) -> bool:
        values = self.numbers(name)
        fractions = np.unique(values[np.isfinite(values) & (values != np.floor(values))])
        return len(fractions) > _MOST_FRACTIONS and any(map(is_fraction, self.counts(name)))

    def sum_to_one(self, columns: Iterable[str]) -> bool:
        """Whether most rows that have numbers do, or sum to 100."""
        with np.errstate(invalid="ignore", over="ignore"):
            sums = np.sum([self.numbers(column) for column in columns], axis=0)
        is_whole = (np.abs(sums - 1) < 0.02) | (np.abs(sums - 100) < 2)
        return bool(2 * is_whole.sum() > np.count_nonzero(~np.isnan(sums)) or np.isnan(sums).all())
