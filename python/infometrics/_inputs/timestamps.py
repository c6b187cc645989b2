"""Datetimes, durations and arrays of them as seconds."""

from __future__ import annotations

import math
from datetime import datetime, timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics._inputs.arrays import as_array, detached
from infometrics._inputs.entries import is_missing, mask_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


def duration_seconds(duration: object, name: str) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if isinstance(duration, np.timedelta64):
        return float(duration / np.timedelta64(1, "s"))
    if isinstance(duration, Real) and not isinstance(duration, bool):
        return _as_float(duration)
    raise TypeError(f"{name} is {duration!r:.60}; it must be a timedelta or a number of seconds")


def unix_seconds(moment: object, name: str) -> float:
    """One moment. A missing one is NaN."""
    if type(moment) is float:
        return moment
    if isinstance(moment, datetime):
        # pandas' NaT is a datetime that differs from itself.
        return _datetime_seconds(moment) if moment == moment else math.nan
    if isinstance(moment, np.datetime64):
        return float(_since_epoch(moment))
    if isinstance(moment, Real) and not isinstance(moment, (bool, np.timedelta64)):
        return _as_float(moment)
    if is_missing(moment):
        return math.nan
    raise TypeError(f"{name} holds {moment!r:.60}; it must be a datetime or Unix seconds")


def unix_seconds_array(moments: object, name: str) -> NDArray[np.float64]:
    """A moment for each row. Missing ones are NaN."""
    array = as_array(detached(moments, name), name)
    if array.dtype.kind == "M":
        seconds = _since_epoch(array)
    elif array.dtype.kind in "iuf":
        seconds = array.astype(np.float64)
    else:
        seconds = np.reshape([unix_seconds(moment, name) for moment in array.ravel()], array.shape)
    mask = mask_of(moments)
    return np.asarray(seconds if mask is None else np.where(mask, math.nan, seconds), np.float64)


def _datetime_seconds(moment: datetime) -> float:
    try:
        return moment.timestamp()
    except (OSError, OverflowError, ValueError):
        # The system cannot give the local offset of every naive date: Windows knows 1970 to 3000 alone.
        if moment.year == 1:
            return -math.inf  # `datetime.min` stands for "no time"
        nearest = min(max(moment, datetime(1970, 1, 5)), datetime(3000, 1, 1))
        return datetime.timestamp(nearest) + (moment - nearest).total_seconds()


def _since_epoch(moments: Any) -> Any:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _as_float(number: Real) -> float:
    try:
        return float(number)
    except OverflowError:
        return -math.inf if number < 0 else math.inf
