"""Columns of numbers, and of lists of numbers, whether typed or written as text.

A typed time is never a number.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import quoted
from .faults import Faults

Floats = NDArray[np.floating[Any]]

# What `str(list(array))` leaves around each value since NumPy 2.
NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
# An interval such as `(0, 10]` is a class.
_LIST = r"^\s*(\[\[?\s*\"?(np\.|[-+.\d])[^\]]*\]\]?|\(\s*[-+.\d][^)]*,.*\))\s*$"


def plain(column: pl.Series) -> pl.Series:
    """The column with categories and bytes as strings, and arrays as lists."""
    dtype = column.dtype
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Binary | pl.Null):
        return column.cast(pl.String)
    if isinstance(dtype, pl.Array):
        return column.arr.to_list()
    return column


def to_floats(column: pl.Series) -> Floats:
    """NaN stands for whatever is not a number. float32 stays, so that results have the library's bits."""
    column = plain(column)
    if column.dtype == pl.Float32:
        return column.to_numpy()
    if column.dtype != pl.String and not column.dtype.is_numeric():
        return np.full(len(column), np.nan)
    values = column.cast(pl.Float64, strict=False)
    if values.null_count() > column.null_count():
        tidy = column.str.strip_chars().str.replace(",", ".", literal=True)
        values = tidy.cast(pl.Float64, strict=False)
        if values.null_count() > column.null_count():
            tidy = tidy.str.normalize("NFKC").str.replace(NUMPY_SCALAR, "$1").str.replace("\u2212", "-")
            tidy = tidy.str.strip_chars("\"'")
            values = tidy.cast(pl.Float64, strict=False)
            if values.null_count() > column.null_count():
                values = values.fill_null(without_percent_sign(tidy).cast(pl.Float64, strict=False) / 100)
    return values.to_numpy()


def without_percent_sign(column: pl.Series) -> pl.Series:
    return column.str.replace_all(r"(\d)\s*%", "$1") if column.dtype == pl.String else column


def not_a_number(value: object) -> str:
    if value is None or (isinstance(value, str) and not value.strip()):
        return "the value is missing"
    return f"{quoted(value)} is not a number"


def read_numbers(column: pl.Series, faults: Faults) -> Floats:
    values = to_floats(column)
    faults.add_values(np.isnan(values), column, not_a_number)
    return values


def read_columns(columns: Sequence[pl.Series], faults: Faults) -> Floats:
    """A matrix with these columns."""
    if all(column.dtype == pl.Float64 for column in columns):
        matrix = pl.DataFrame(columns).to_numpy()
        if not np.isnan(matrix).any():
            return matrix
    return np.stack([read_numbers(column, faults) for column in columns]).T


def read_weights(
    column: pl.Series, faults: Faults, usual_mark: str, given_mark: str | None, *, may_lack: bool
) -> Floats:
    """Unlike a score, a weight may run into thousands, so that `1,234` has two readings."""
    if column.dtype == pl.String:
        other_mark = "," if (given_mark or usual_mark) == "." else "."
        grouped = column.str.contains(rf"^\s*[1-9]\d{{0,2}}(\{other_mark}\d{{3}})+([^\d{other_mark}]\d*)?$")
        grouped = grouped.fill_null(False)
        if given_mark:
            column = column.str.replace_all(other_mark, "", literal=True).zip_with(grouped, column)
        else:
            problem = "may mark decimals or thousands: pass --decimal . or --decimal ,"
            faults.add_values(
                grouped.to_numpy(), column, lambda text: f"{other_mark!r} in {quoted(text)} {problem}"
            )
    weights = to_floats(column)
    is_excused = column.is_null().to_numpy() & may_lack
    faults.add_values(np.isnan(weights) & ~is_excused, column, not_a_number)
    bad = (weights < 0) | np.isinf(weights)
    faults.add_values(bad, column, lambda x: f"a weight must be finite and not negative, found {quoted(x)}")
    return weights


def as_lists(column: pl.Series) -> pl.Series:
    """Text such as `[0.1, 0.9]` or `[0.1 0.9]` split into items; null where it is no list."""
    column = plain(column)
    if isinstance(column.dtype, pl.List):
        return column
    text = column.cast(pl.String).str.strip_chars()
    closed = (text.str.head(1) + text.str.tail(1)).is_in(["[]", "()"])
    inner = text.set(~closed.fill_null(False), None).str.slice(1).str.head(-1)
    if inner.str.starts_with("[").any():
        inner = inner.str.strip_prefix("[").str.strip_suffix("]")  # A batch of one row.
    has_commas = inner.str.contains(",", literal=True).fill_null(True)
    if has_commas.all():
        return inner.str.split(",")
    return inner.str.extract_all(r"[^\s,]+")


def flatten(lists: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """The items of a list column end to end, and how many each row has."""
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    with warnings.catch_warnings():
        # polars 1.44 wants to be told what an empty list gives, by an argument that 1.34 lacks. None is left.
        warnings.simplefilter("ignore", DeprecationWarning)
        return lists.filter(lengths > 0).explode(), lengths


def holds_lists(column: pl.Series) -> bool:
    column = plain(column)
    return column.str.contains(_LIST).any() if column.dtype == pl.String else column.dtype == pl.List


def list_width(column: pl.Series) -> int:
    """The commonest length."""
    width: int = max(as_lists(column).list.len().drop_nulls().mode(), default=0)
    return width


def list_matrix(column: pl.Series, width: int) -> tuple[Floats, NDArray[np.int64]]:
    """A matrix of `width` columns, with NaN for a list of another length; and each list's length."""
    items, lengths = flatten(as_lists(column))
    values, fits = to_floats(items), lengths == width
    if fits.all():
        return values.reshape(len(column), width), lengths
    matrix = np.full((len(column), width), np.nan, values.dtype)
    matrix[fits] = values[np.repeat(fits, lengths)].reshape(np.count_nonzero(fits), width)
    return matrix, lengths


def read_lists(column: pl.Series, width: int, faults: Faults) -> Floats:
    """A matrix of `width` columns."""
    matrix, lengths = list_matrix(column, width)

    def wrong_length(row: int) -> str:
        if as_lists(column[row : row + 1])[0] is not None:
            return f"expected a list of {width} scores, found {lengths[row]}"
        return "the value is missing" if column[row] is None else f"{quoted(column[row])} is not a whole list"

    def wrong_item(row: int) -> str:
        item = int(np.isnan(matrix[row]).argmax())
        return f"item {item + 1}: {not_a_number(as_lists(column[row : row + 1])[0][item])}"

    faults.add(lengths != width, column.name, wrong_length)
    faults.add(np.isnan(matrix).any(axis=1), column.name, wrong_item)
    return matrix
