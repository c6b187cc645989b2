"""Whether files that are paired in order list their rows alike, by every row of any column of ids."""

import itertools
from collections.abc import Iterator

import numpy as np
import polars as pl

from .. import names
from ..errors import InputError, quoted
from ..options import flag
from ..tables.sides import ids_of
from .pool import Pool

_FEWEST_SHARED, _MOST_COLUMNS = 10, 8


class IdOrder:
    """Two logs sorted by class have the same truth in every row, so the truth alone does not tell."""

    def __init__(self, one: Pool, other: Pool) -> None:
        found = [] if one.options.on else sorted(_possible_ids(one, other), reverse=True)
        self._pairs = found[:_MOST_COLUMNS]
        self.columns = [[ours for _, ours, _ in self._pairs], [theirs for _, _, theirs in self._pairs]]
        # For each side and column, a checksum that the order of the rows changes and one that it does not.
        self._sums = np.zeros((2, len(self._pairs), 2), np.uint64)

    def add(self, side: int, frame: pl.DataFrame, rows_before: int) -> None:
        for at, name in enumerate(self.columns[side]):
            places = pl.Series(np.arange(frame.height) + rows_before).hash().to_numpy() | np.uint64(1)
            hashes = ids_of(frame, [name]).hash().to_numpy()
            self._sums[side, at] += np.array([(hashes * places).sum(), hashes.sum()])

    def check(self) -> None:
        for at, (are_ids, ours, theirs) in enumerate(self._pairs):
            is_in_step, has_same_values = self._sums[0, at] == self._sums[1, at]
            if not is_in_step and (are_ids or has_same_values):
                is_same = names.fold(ours) == names.fold(theirs)
                rename = "" if is_same else f" and {quoted(theirs)} has been given that name"
                raise InputError(
                    f"the files differ in {quoted(ours)}, row for row. Pass {flag('on', ours)} if it holds "
                    f"the rows' ids{rename}, or {flag('ignore', ours)} if it does not"
                )


def _possible_ids(one: Pool, other: Pool) -> Iterator[tuple[bool, str, str]]:
    """Each with whether the first rows show it to be ids. Any other counts if it is merely reordered."""
    for (ours, ids), (theirs, others) in itertools.product(_varied(one), list(_varied(other))):
        is_same = names.fold(ours) == names.fold(theirs)
        are_named = names.has_word(ours, names.IDS) and names.has_word(theirs, names.IDS)
        if is_same or are_named:
            are_distinct = (len(ids), len(others)) == (one.values.sample.height, other.values.sample.height)
            are_alike = (is_same and are_named) or len(ids & others) >= _FEWEST_SHARED
            yield are_distinct and are_alike, ours, theirs


def _varied(pool: Pool) -> Iterator[tuple[str, set[object]]]:
    values = pool.values
    for name in pool.unused:
        if not values.has_fractions(name) and not values.is_packed(name):
            ids: set[object] = set(values.counts(name))
            if 2 * len(ids) > values.sample.height or names.has_word(name, names.IDS):
                yield name, ids
