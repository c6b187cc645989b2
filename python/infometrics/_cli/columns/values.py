"""What the first rows of a file show about each column, and about how two columns stand to each other."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import names
from ..cells.floats import Floats, holds_lists, plain, to_floats
from ..cells.pairs import looks_like_pairs
from ..labels import Label, Speller, is_fraction, label_of
from ..options import LogOptions
from .aliases import aliases

# Each row's label, or None.
Labels = NDArray[np.object_]

# A relation of this many standard errors is no accident.
CLEAR = 3.0
# Below this many, it has not shown.
FAINT = 2.0
_ENOUGH_ROWS = 30
# Short of 1, as rounding makes ties.
ALIKE = 0.995
_FEWEST_VALUES = 5


class Relation(NamedTuple):
    """A share of the rows or of their pairs, and by how many standard errors it is above chance."""

    share: float = math.nan
    strength: float = 0.0
    rows: int = 0  # Outside the commonest class.

    @property
    def may_be_real(self) -> bool:
        """False only where there are rows enough to show a relation, and none shows."""
        return self.rows < _ENOUGH_ROWS or self.strength >= FAINT

    def beats(self, other: "Relation") -> bool:
        return self.strength >= FAINT > other.strength


class Values:
    def __init__(self, sample: pl.DataFrame, options: LogOptions) -> None:
        self.sample = sample
        # Whether it shows every value of a column that has few.
        self.is_of_whole_file = False
        self._options = options
        self._numbers: dict[str, Floats] = {}
        self._labels: dict[str, Labels] = {}
        self._packed: dict[str, bool] = {}

    def numbers(self, name: str) -> Floats:
        if name not in self._numbers:
            self._numbers[name] = to_floats(self.sample[name])
        return self._numbers[name]

    def labels(self, name: str) -> Labels:
        if name not in self._labels:
            column = self.sample[name]
            self._labels[name] = self.labels_of(column.clear(len(column)) if self.is_packed(name) else column)
        return self._labels[name]

    def labels_of(self, column: pl.Series) -> Labels:
        cells = plain(column).to_list()
        found = {cell: label_of(cell) for cell in set(cells)}
        found.update((cell, None) for cell, label in list(found.items()) if label in self._options.missing)
        return np.array([found[cell] for cell in cells], object)

    def classes(self, name: str) -> set[Label]:
        return set(self.labels(name)) - {None}

    def decided(self, name: str, classes: Collection[Label] = ()) -> set[Label]:
        """The classes in a column of decisions."""
        return {label for label in self.classes(name) if label in classes or not self.is_reject(label)}

    def respelt(self, name: str, classes: Collection[Label]) -> Labels:
        """A column's labels, as `classes` spell them."""
        return self.as_spelt(self.labels(name), classes)

    def as_spelt(self, labels: Labels, classes: Collection[Label]) -> Labels:
        own = {label for label in set(labels) - {None} if label in classes or not self.is_reject(label)}
        spellings, speller = aliases(own, classes), Speller(classes)
        found = {
            label: known for label in own if (known := speller.find(spellings.get(label, label))) is not None
        }
        return np.array([found.get(label, label) for label in labels], object)

    def is_reject(self, label: Label) -> bool:
        if self._options.reject is not None:
            return label == self._options.reject
        return label == -1 or (isinstance(label, str) and label.lower() in names.REJECT_WORDS)

    def is_packed(self, name: str) -> bool:
        """Whether a cell holds several values."""
        if name not in self._packed:
            column = self.sample[name]
            self._packed[name] = bool(np.isnan(self.numbers(name)).any()) and (
                plain(column).dtype.is_nested() or holds_lists(column) or looks_like_pairs(column)
            )
        return self._packed[name]

    def is_numeric(self, name: str) -> bool:
        return not np.isnan(self.numbers(name)).all() or self.sample[name].null_count() == self.sample.height

    def is_share(self, name: str) -> bool:
        values = self.numbers(name) / (100 if self._options.percent else 1)
        return not ((values < 0) | (values > 1.0001)).any() and bool(((values > 0) & (values < 1)).any())

    def has_fractions(self, name: str) -> bool:
        values = self.numbers(name)
        return bool((values[np.isfinite(values)] % 1).any())

    def is_continuous(self, name: str) -> bool:
        """Classes may be fractions too, but not many."""
        return sum(map(is_fraction, self.classes(name))) > 20

    def sum_to_one(self, columns: Iterable[str], whole: float | None = None) -> bool:
        """Whether most rows do."""
        whole = whole or (100 if self._options.percent else 1)
        with np.errstate(invalid="ignore", over="ignore"):
            sums = np.sum([self.numbers(column) for column in columns], axis=0) / whole
        return bool(2 * np.count_nonzero(np.abs(sums - 1) < 0.01) > self.sample.height)


def ranking(low: Floats, high: Floats) -> Relation:
    """Over the pairs of one value from each, how often `low`'s is the lower, a tie counting half."""
    low, high = np.sort(low[~np.isnan(low)]), high[~np.isnan(high)]
    if not len(low) or not len(high):
        return Relation()
    below = np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")
    share, rows = float(below.mean() / (2 * len(low))), len(low) + len(high)
    error = math.sqrt((rows + 1) / (12 * len(low) * len(high)))
    return Relation(share, (share - 0.5) / error, min(len(low), len(high)))


def agreement(one: Labels, other: Labels, classes: Collection[Label]) -> Relation:
    """How often the two are equal, where both hold one of the classes."""
    pairs = [(a, b) for a, b in zip(one, other, strict=True) if a in classes and b in classes]
    if not pairs:
        return Relation()
    rows, (counts, other_counts) = len(pairs), map(Counter, zip(*pairs, strict=True))
    share = sum(a == b for a, b in pairs) / rows
    ones, others = (np.array([tally[label] for label in counts]) / rows for tally in (counts, other_counts))
    chance = float(ones @ others)
    # The variance of the share under independence, given both margins.
    variance = (chance + chance**2 - float((ones * others) @ (ones + others))) / rows
    strength = (share - chance) / math.sqrt(variance) if variance > 1e-12 else 0.0
    return Relation(share, strength, rows - max(counts.values()))


def in_step(one: Floats, other: Floats) -> bool:
    """Whether one rises or falls with the other, as a logit does with its probability."""
    both = np.isfinite(one) & np.isfinite(other)
    ranks = [np.unique(numbers[both], return_inverse=True)[1] for numbers in (one, other)]
    if min(rank.max(initial=0) for rank in ranks) < _FEWEST_VALUES:
        return False
    return bool(abs(np.asarray(np.corrcoef(ranks))[0, 1]) > ALIKE)
