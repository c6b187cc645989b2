"""Columns of times, cut into periods. A time without a zone is taken as UTC."""

import itertools
import re

import numpy as np
import polars as pl

from ..errors import InputError, quoted
from ..tables import Chunk, LogFile
from .faults import Faults
from .floats import Floats, plain, to_floats

_TIME = pl.Datetime("us")

_DAY_FIRST = ["%d/%m/%Y", "%d-%m-%Y"]
_MONTH_FIRST = ["%m/%d/%Y", "%m-%d-%Y"]
_PLAIN_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d %Y", "%a %d %B %Y"]
_CLOCKS = [" %H:%M:%S%.f", " %H:%M:%S%.f%#z", "", " %H:%M", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p"]

# Unix times from 1989 to 2103, in seconds. Below lie spreadsheet days and dates such as 20240131.
_UNIX_RANGE = (6e8, 4.2e9)
_EXCEL_UNIX_DAY = 25569
# A date and a time written as one number, by the range of those of recent decades. As Unix times, the first
# two lie after 2032.
_STAMPS = {
    "%Y%m%d%H": (1970e6, 2100e6),
    "%y%m%d%H%M": (20e8, 42e8),
    "%Y%m%d%H%M": (1970e8, 2100e8),
    "%Y%m%d%H%M%S": (1970e10, 2100e10),
}


class Periods:
    """Reads the time column of one chunk after another, and remembers whether days or months came first."""

    def __init__(self, every: str, time_format: str | None) -> None:
        self._every = every
        self._format = time_format
        self._order: list[str] | None = None
        self._files_without_stamps: set[LogFile] = set()

    def starts(self, chunk: Chunk, name: str, faults: Faults) -> pl.Series:
        column = plain(chunk.frame[name])
        times = self._read(column, chunk)

        def describe(row: int) -> str:
            if column[row] is None:
                return "the time is missing"
            return (
                f"cannot read {quoted(column[row])} as a time. Pass --time-format with a pattern "
                "such as '%d/%m/%y %H:%M' or '%Y%m%d', or 'unix' for seconds since 1970, "
                "or 'excel' for spreadsheet days"
            )

        faults.add(times.is_null().to_numpy(), name, describe)
        return times.dt.truncate(self._every)

    def _read(self, column: pl.Series, chunk: Chunk) -> pl.Series:
        if column.dtype in (pl.Datetime, pl.Date):
            return _in_utc(column)
        if self._format == "unix":
            return _from_seconds(to_floats(column).astype(np.float64))
        if self._format == "excel":
            # Spreadsheets keep milliseconds, and 10:00 may be stored as 09:59:59.9999997.
            days = to_floats(column).astype(np.float64) - _EXCEL_UNIX_DAY
            return _from_seconds(np.round(days * 86400, 3))
        if self._format:
            try:
                return _parse(_as_written(column), self._format)
            except pl.exceptions.PolarsError as error:
                raise InputError(
                    f"--time-format {quoted(self._format)}: {str(error).splitlines()[0]}"
                ) from None
        self._refuse_stamps(column, chunk)
        if column.dtype != pl.String:
            return _from_unix(column)

        text = _tidy(column)
        times = _first_that_reads(text, _PLAIN_DATES)
        if times.null_count() > column.null_count():
            times = times.fill_null(_from_unix(text))
        if times.null_count() > column.null_count():
            times = times.fill_null(self._day_and_month(text.set(times.is_not_null(), None), chunk))
        return times

    def _refuse_stamps(self, column: pl.Series, chunk: Chunk) -> None:
        """Few Unix times read as a month, a day and an hour by chance, so nearly all of them must."""
        if chunk.file in self._files_without_stamps or column.null_count() == len(column):
            return
        values = to_floats(column).astype(np.float64)
        rows = np.flatnonzero(values >= _UNIX_RANGE[0])
        text, values = _as_written(column.gather(rows)), values[rows]
        for pattern, (low, high) in _STAMPS.items() if len(rows) else ():
            fits = _parse(text, pattern).is_not_null().to_numpy() & (values >= low) & (values < high)
            if fits.mean() >= 0.9:
                first = int(fits.argmax())
                or_unix = ", or 'unix' if it counts seconds since 1970" if high <= _UNIX_RANGE[1] else ""
                raise InputError(
                    f"{chunk.where(rows[first])}, column {quoted(column.name)}: {text[first]} looks like a "
                    f"date and a time run together. Pass --time-format '{pattern}'{or_unix}"
                )
        self._files_without_stamps.add(chunk.file)

    def _day_and_month(self, text: pl.Series, chunk: Chunk) -> pl.Series:
        if self._order is not None:
            return _first_that_reads(text, self._order)
        day_first, month_first = _first_that_reads(text, _DAY_FIRST), _first_that_reads(text, _MONTH_FIRST)
        if day_first.null_count() != month_first.null_count():
            self._order = _DAY_FIRST if day_first.null_count() < month_first.null_count() else _MONTH_FIRST
            return day_first if self._order is _DAY_FIRST else month_first
        for row in day_first.ne_missing(month_first).arg_true().head(1):
            raise InputError(
                f"{chunk.where(row)}, column {quoted(text.name)}: {quoted(text[row])} may have the day or "
                "the month first. Pass --time-format, such as '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'"
            )
        return day_first


def _as_written(column: pl.Series) -> pl.Series:
    """A stamp such as 2024030523 is stored as a float in a column that has gaps."""
    return column.cast(pl.String, strict=False).str.strip_chars().str.replace(r"^(\d{6,14})\.0$", "$1")


def _tidy(column: pl.Series) -> pl.Series:
    """One spelling for the marks between date, clock and zone."""
    text = column.str.strip_chars().str.replace_all(", ", " ", literal=True)
    text = text.str.replace_many({" UTC": "", " GMT": "", " +": "+", "Z": "", ",": "."})
    return text.str.replace(r"(\d)T(\d)", "$1 $2") if text.str.contains("T", literal=True).any() else text


def _first_that_reads(text: pl.Series, dates: list[str]) -> pl.Series:
    """Each time by the first of these dates, with any clock, that fits it."""
    times = pl.Series(text.name, [], _TIME).extend_constant(None, len(text))
    for date, clock in itertools.product(dates, _CLOCKS):
        unread = (times.is_null() & text.is_not_null()).arg_true()
        if unread.is_empty():
            break
        found = _parse(text.gather(unread), date + clock)
        # `%Y` takes the 24 of 01/02/24 for the year 24.
        times.scatter(unread, pl.select(pl.when(found.dt.year() >= 1000).then(found)).to_series())
    return times


def _parse(text: pl.Series, pattern: str) -> pl.Series:
    if re.search("%[HI]", pattern) and not re.search("%[MRT]", pattern):
        text, pattern = text + " 00", f"{pattern} %M"  # polars takes no hour without its minute.
    return _in_utc(text.str.to_datetime(pattern, time_unit="us", strict=False))


def _in_utc(times: pl.Series) -> pl.Series:
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(_TIME)


def _from_unix(column: pl.Series) -> pl.Series:
    """Seconds, or their thousandths, millionths or billionths: the ranges do not overlap."""
    values = to_floats(column).astype(np.float64)
    seconds = np.full(len(values), np.nan)
    for scale in (1, 1e3, 1e6, 1e9):
        fits = (values >= _UNIX_RANGE[0] * scale) & (values < _UNIX_RANGE[1] * scale)
        seconds[fits] = values[fits] / scale
    return _from_seconds(seconds)


def _from_seconds(seconds: Floats) -> pl.Series:
    # Periods are whole seconds, and Python's dates end with the year 9999.
    whole = np.where((seconds > -6e10) & (seconds < 2.5e11), np.floor(seconds), np.nan)
    return (pl.Series(whole, nan_to_null=True).cast(pl.Int64) * 1_000_000).cast(_TIME)
