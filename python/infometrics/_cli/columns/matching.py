"""Pairing rows for `--join` and `compare`: by the ids in `--on`, or else in order."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from .. import names
from ..errors import InputError, quoted
from ..options import flag
from ..tables import Chunk
from ..tables.sides import Side, ids_of, matches
from .pool import Pool

_FEWEST_SHARED, _MOST_COLUMNS = 10, 8


class Matching:
    """Rows that are paired in order must agree in any column of ids.

    Two logs sorted by class have the same truth in every row, so the truth alone does not tell.
    """

    def __init__(self, titles: Sequence[str], one: Pool, other: Pool) -> None:
        self.sides, self._on = list(map(Side, titles)), one.options.on
        self._ids = [] if self._on else sorted(_possible_ids(one, other), reverse=True)[:_MOST_COLUMNS]
        # Those that each side's chunks must have, beside any in `--on`.
        self.columns = [[ours for _, ours, _ in self._ids], [theirs for _, _, theirs in self._ids]]
        # For each side and column, a checksum that the order of the rows changes and one that it does not.
        self._sums = np.zeros((2, len(self._ids), 2), np.uint64)

    @property
    def notes(self) -> list[str]:
        left, right = self.sides
        return left.unmatched_note(right) + right.unmatched_note(left)

    def ids(self, side: int, chunk: Chunk, on: Sequence[str]) -> pl.Series:
        """Those of a side's next rows. `on` is the flag, as the chunk spells it."""
        if on:
            return ids_of(chunk.frame, on)
        numbers = pl.Series(np.arange(chunk.frame.height) + self.sides[side].rows)
        for at, name in enumerate(self.columns[side]):
            hashes, places = ids_of(chunk.frame, [name]).hash().to_numpy(), numbers.hash().to_numpy()
            self._sums[side, at] += np.array([(hashes * (places | np.uint64(1))).sum(), hashes.sum()])
        return numbers

    def pairs(self) -> Iterator[pl.DataFrame]:
        """Once each side has all its rows."""
        left, right = self.sides
        if not self._on and left.rows != right.rows:
            raise InputError(
                f"{left.title} has {left.rows:,} rows and {right.title} has {right.rows:,}, "
                "so they cannot be paired in order: pass the column of ids as --on"
            )
        for at, (are_ids, ours, theirs) in enumerate(self._ids):
            is_in_step, has_same_values = self._sums[0, at] == self._sums[1, at]
            if not is_in_step and (are_ids or has_same_values):
                is_same = names.fold(ours) == names.fold(theirs)
                rename = "" if is_same else f" and {quoted(theirs)} has been given that name"
                raise InputError(
                    f"the files differ in {quoted(ours)}, row for row. Pass {flag('on', ours)} if it holds "
                    f"the rows' ids{rename}, or {flag('ignore', ours)} if it does not"
                )
        return matches(left, right)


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
