"""Typed columns, in forms whose every value can be looked at."""

from datetime import datetime

import polars as pl

# Python's dates, in days from 1970.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
_UNITS_A_DAY = {"ms": 86_400_000, "us": 86_400_000_000}


class _LongInteger:
    """The kind of an integer that a float would round."""


_TYPES: list[tuple[set[type], pl.DataType]] = [
    ({str}, pl.String()),
    ({bool}, pl.Boolean()),
    ({int, _LongInteger}, pl.Int64()),
    ({int, float}, pl.Float64()),
    ({datetime}, pl.Datetime("us")),
]


def kind_of(value: object) -> type:
    if type(value) is int and abs(value) > 2**53:
        return _LongInteger if abs(value) < 2**63 else object
    return type(value)


def common_type(kinds: set[type]) -> pl.DataType:
    """The type that holds values of all these kinds as they are."""
    return next((dtype for held, dtype in _TYPES if kinds - {type(None)} <= held), pl.Object())


def readable(column: pl.Series) -> pl.Series:
    """Bytes as text, and null for a date that Python cannot hold."""
    dtype = column.dtype
    if dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:  # An id such as a UUID is stored as raw bytes.
            return pl.Series(column.name, map(_text_or_hex, column), pl.String)
    if unit := _UNITS_A_DAY.get(dtype.time_unit) if isinstance(dtype, pl.Datetime) else int(dtype == pl.Date):
        counts = column.to_physical()
        is_held = (counts // unit).is_between(_FIRST_DAY, _LAST_DAY).fill_null(True)
        return counts.set(~is_held, None).cast(dtype)
    return column


def _text_or_hex(value: bytes | None) -> str | None:
    if value is None:
        return None
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()
