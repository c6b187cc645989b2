"""Typed columns, in forms whose every value can be looked at."""

from datetime import datetime

import polars as pl
from polars.datatypes import DataTypeClass

from ..errors import InputError, quoted


class _LongInteger:
    """The kind of an integer that a float would round."""


# Python's dates, in days from 1970.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
_UNITS_A_DAY = {"ms": 86_400_000, "us": 86_400_000_000}
_TYPES: list[tuple[set[type], pl.DataType]] = [
    ({str}, pl.String()),
    ({bool}, pl.Boolean()),
    ({int, _LongInteger}, pl.Int64()),
    ({int, float}, pl.Float64()),
    ({datetime}, pl.Datetime("us")),
]


def or_nulls(column: pl.Series) -> pl.Series:
    """For the sample, which holds the columns that are not used too."""
    try:
        return _readable(column)
    except pl.exceptions.PolarsError:
        return pl.Series(column.name, [None] * len(column))


def readable(file_name: str, frame: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for column in frame:
        try:
            columns.append(_readable(column))
        except pl.exceptions.PolarsError:
            if column.dtype != pl.Binary:
                raise InputError(f"{file_name}, column {quoted(column.name)}: it is not UTF-8 text") from None
            columns.append(pl.Series(column.name, map(_text_or_hex, column), pl.String))
    return pl.DataFrame(columns)


def _text_or_hex(value: bytes | None) -> str | None:
    """An id such as a UUID is stored as raw bytes."""
    if value is None:
        return None
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()


def kind_of(value: object) -> type:
    if type(value) is int and abs(value) > 2**53:
        return _LongInteger if abs(value) < 2**63 else object
    return type(value)


def common_type(kinds: set[type]) -> pl.DataType | None:
    """The type that holds values of all these kinds as they are, if there is one."""
    return next((dtype for held, dtype in _TYPES if kinds - {type(None)} <= held), None)


def _readable(column: pl.Series) -> pl.Series:
    """Bytes as text, times in UTC, and null for a date that Python cannot hold."""
    dtype = column.dtype
    if dtype == pl.Date or isinstance(dtype, pl.Datetime):
        counts = column.to_physical()
        if unit := _UNITS_A_DAY.get(dtype.time_unit) if isinstance(dtype, pl.Datetime) else 1:
            counts = counts.set(~(counts // unit).is_between(_FIRST_DAY, _LAST_DAY).fill_null(True), None)
        return counts.cast(_plain_type(dtype))
    plain_type = _plain_type(dtype)
    return column if plain_type == dtype else column.cast(plain_type)


def _plain_type(dtype: pl.DataType | DataTypeClass) -> pl.DataType | DataTypeClass:
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return pl.Datetime(dtype.time_unit, "UTC")
    if isinstance(dtype, pl.List):
        return pl.List(_plain_type(dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_plain_type(dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _plain_type(field.dtype) for field in dtype.fields})
    return pl.String if dtype == pl.Binary else dtype
