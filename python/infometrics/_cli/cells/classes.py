"""The classes in a column, and their positions."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ... import _native
from ..errors import InputError, quoted
from ..labels import Label, Spellings, label_of
from .floats import plain

Codes = NDArray[np.int32]

NO_VALUE, UNKNOWN = -1, -2
MOST_CLASSES = 100_000
# Every chunk of every pass has the same classes.
cached_label_of = lru_cache(1 << 17, typed=True)(label_of)


def single_values(column: pl.Series) -> pl.Series:
    column = plain(column)
    if column.dtype.is_nested():
        raise InputError(f"column {quoted(column.name)} holds lists, not one value a row")
    return column


def count_labels(column: pl.Series) -> Counter[Label]:
    counts: Counter[Label] = Counter()
    # Of `1` and `true`, the first to be counted names the class, so the order must not be left to chance.
    for value, rows in single_values(column).alias("value").drop_nulls().value_counts().sort("value").rows():
        if (label := cached_label_of(value)) is not None:
            counts[label] += rows
    return counts


class Encoder:
    """Gives each value of a column its class's position. Python sees only the distinct values."""

    def __init__(
        self,
        labels: Sequence[Label],
        rejects: Sequence[Label] = (),
        missing: Collection[Label] = (),
        aliases: Mapping[Label, Label] = {},
        *,
        any_spelling: bool = False,
    ) -> None:
        """The markers of rejects have the positions after the classes."""
        self.n_classes, labels = len(labels), [*labels, *rejects]
        codes = {label: code for code, label in enumerate(labels)}
        self._codes: dict[Label | None, int] = {
            alias: codes[label] for alias, label in aliases.items() if label in codes
        }
        self._codes.update(codes.items())
        self._codes.update(dict.fromkeys([None, *missing], NO_VALUE))
        self._own_codes, self._spellings = codes, Spellings(labels if any_spelling else ())

    def encode(self, column: pl.Series) -> Codes:
        column = single_values(column)
        if column.dtype == pl.String and (numbered := _native.number_views(column.__arrow_c_stream__())):
            numbers, first_rows = numbered
            return self._codes_of(column.gather(np.array(first_rows, np.int64)).to_list()).take(numbers)
        distinct = column.unique().drop_nulls()
        if distinct.is_empty():
            return np.full(len(column), NO_VALUE, np.int32)
        codes = pl.Series(self._codes_of(distinct.to_list()))
        return column.replace_strict(distinct, codes, default=NO_VALUE, return_dtype=pl.Int32).to_numpy()

    def _codes_of(self, values: list[object]) -> Codes:
        return np.array([self._code(cached_label_of(value)) for value in values], np.int32)

    def _code(self, label: Label | None) -> int:
        if label in self._codes:
            return self._codes[label]
        own = self._spellings.find(label)
        return UNKNOWN if own is None else self._own_codes[own]
