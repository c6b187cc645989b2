"""The ways in which a log holds its true classes."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..cells.faults import Faults
from ..cells.floats import Floats, holds_lists, list_matrix, list_width, plain, to_floats
from ..labels import Label

_BOOLEANS = {"true": "1", "false": "0"}


class Truth:
    """One class a row."""

    def __init__(self, name: str) -> None:
        self.name = self.described = name  # The first as it would be passed to --true.
        self.columns: tuple[str, ...] = (name,)

    def read(self, frame: pl.DataFrame, faults: Faults | None = None) -> pl.Series:
        """Each row's class. It is null where that is not known yet, and for a row that goes to `faults`."""
        return frame[self.name]


class OneHotColumns(Truth):
    def __init__(self, name: str, classes: Mapping[str, Label]) -> None:
        super().__init__(name)
        self.columns, self.described = tuple(classes), f"{name} (one-hot)"
        self._classes = pl.Series(name, map(str, classes.values()), pl.String)

    def read(self, frame: pl.DataFrame, faults: Faults | None = None) -> pl.Series:
        columns = [plain(frame[name]) for name in self.columns]
        is_empty = np.all([_is_missing(column) for column in columns], axis=0)
        places = _places(np.stack([bits(column) for column in columns]).T, is_empty, self.name, faults)
        return self._classes.gather(places)


class OneHotLists(Truth):
    """The classes are the positions in the lists."""

    def __init__(self, sample: pl.Series) -> None:
        super().__init__(sample.name)
        self.described, self._width = f"{sample.name} (one-hot)", list_width(sample)

    @staticmethod
    def holds(sample: pl.Series) -> bool:
        if not holds_lists(sample) or (width := list_width(sample)) < 2:
            return False
        return is_mostly_one_hot(list_matrix(sample.drop_nulls(), width)[0])

    def read(self, frame: pl.DataFrame, faults: Faults | None = None) -> pl.Series:
        column = frame[self.name]
        return _places(list_matrix(column, self._width)[0], column.is_null().to_numpy(), self.name, faults)


def bits(column: pl.Series) -> Floats:
    """Numbers, with true and false as 1 and 0."""
    if column.dtype == pl.Boolean:
        return to_floats(column.cast(pl.UInt8))
    values = to_floats(column)
    if column.dtype == pl.String and np.isnan(values).any():
        return to_floats(column.str.strip_chars().str.to_lowercase().replace(_BOOLEANS))
    return values


def is_mostly_one_hot(matrix: Floats) -> bool:
    filled = ~np.isnan(matrix).all(axis=1)
    return bool(2 * np.count_nonzero(_is_one_hot(matrix)) > np.count_nonzero(filled))


def _is_one_hot(matrix: Floats) -> NDArray[np.bool_]:
    has_one: NDArray[np.bool_] = np.count_nonzero(matrix == 1, axis=1) == 1
    has_one &= np.count_nonzero(matrix, axis=1) == 1
    return has_one


def _is_missing(column: pl.Series) -> NDArray[np.bool_]:
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def _places(matrix: Floats, is_empty: NDArray[np.bool_], name: str, faults: Faults | None) -> pl.Series:
    """A row of zeros is bad too: it may be a class whose column was dropped."""
    is_good = _is_one_hot(matrix)
    if faults:
        faults.add(~is_good & ~is_empty, name, "a one-hot row must have one 1, and 0 for every other class")
    return pl.Series(name, matrix.argmax(axis=1)).set(pl.Series(~is_good), None)
