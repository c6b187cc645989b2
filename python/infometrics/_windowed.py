"""Running totals over a sliding window of time."""

from __future__ import annotations

import bisect
import itertools
import math
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics._evaluator import Evaluator
from infometrics._inputs.batch import Batch
from infometrics._inputs.entries import Array
from infometrics._inputs.timestamps import duration_seconds, unix_seconds, unix_seconds_array
from infometrics._lock import LOCK
from infometrics._report import Report

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_PICKLE_VERSION = 1
_MOST_BUCKETS = 10_000
_SHORTEST_BUCKET = 1e-3
_LONGEST_WINDOW = 1e12
# The years 1 to 9999, which a datetime can hold.
_EARLIEST, _LATEST = -62_135_596_800.0, 253_402_300_800.0
# How far another machine's clock may run ahead of this one's, in seconds.
_CLOCK_SKEW = 300.0
# Rows in this many buckets, each far from the last, are a sparse stream and not a few wild timestamps.
_SPARSE_STREAM = 16


class WindowedEvaluator:
    """An `Evaluator` over the last `window` of time, kept as `buckets` equal slices of it.

    A row goes to the bucket of its own timestamp, however late it comes. Old buckets are dropped as
    the timestamps move on, so replaying a log works too, and a few wild timestamps drop nothing.
    It pickles, threads may share it, and it works after `fork()`.

    Args:
        labels: The classes in column order, or a number K for 0 to K-1.
        window: A timedelta, or seconds.
        buckets: The window moves in this many steps; at most 10,000, of at least a millisecond.
        **evaluator_options: `reject`, `from_logits` and the other options of `Evaluator`.

    Examples:
        >>> import infometrics as im
        >>> recent = im.WindowedEvaluator(2, window=3600)
        >>> recent.update([0, 1], [0.2, 0.9], timestamp=1_700_000_000)
        >>> recent.report(now=1_700_000_060).n, recent.report(now=1_700_007_200).n
        (2, 0)

    See Also:
        - [`infometrics.Evaluator`][]: Totals that never expire.
    """

    def __init__(
        self,
        labels: Iterable[Any] | int,
        *,
        window: timedelta | float,
        buckets: int = 60,
        **evaluator_options: Any,
    ) -> None:
        if isinstance(buckets, bool) or not isinstance(buckets, (int, np.integer)):
            raise TypeError(f"buckets is {buckets!r:.60}; it must be an integer")
        if not 1 <= buckets <= _MOST_BUCKETS:
            raise ValueError(f"buckets is {buckets}; it must be from 1 to {_MOST_BUCKETS}")
        self._window, self._bucket_count = duration_seconds(window, "window"), int(buckets)
        if not _SHORTEST_BUCKET <= self._window / buckets <= self._window <= _LONGEST_WINDOW:
            raise ValueError(
                f"window is {window!r:.60}; it must be a millisecond or more for each of the {buckets} "
                f"buckets, and at most {_LONGEST_WINDOW:g} seconds"
            )
        self._empty = Evaluator(labels, **evaluator_options)
        self._buckets: dict[int, Evaluator] = {}
        # The bucket that the stream is known to have reached. The window that ends there is kept.
        self._reached: int | None = None
        self._n_too_old = self._n_bad_timestamps = 0

    @property
    def n_too_old(self) -> int:
        """The rows, ever, that came after their bucket had been dropped."""
        return self._n_too_old

    @property
    def n_bad_timestamps(self) -> int:
        """The rows, ever, left out under `on_invalid="count"` for a missing or future timestamp."""
        return self._n_bad_timestamps

    def update(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        y_pred: Any = None,
        sample_weight: ArrayLike | None = None,
        timestamp: Any = None,
    ) -> None:
        """Add rows as `Evaluator.update` does. It is all or nothing.

        `timestamp` is a datetime or Unix seconds, for all the rows or one for each; None means now.
        One more than a window (at least five minutes) ahead of this machine's clock is a bad value.

        A naive `datetime` is local time, whereas NumPy's and pandas' naive times are UTC.
        """
        clock, batch = time.time(), self._empty._read(y_true, y_score, y_pred, sample_weight)
        latest = clock + max(self._window, _CLOCK_SKEW)
        if timestamp is None or isinstance(timestamp, (float, int, datetime, np.generic)):
            seconds = clock if timestamp is None else unix_seconds(timestamp, "timestamp")
            whole = self._score(batch)
            if _EARLIEST <= seconds <= latest:
                parts, left_out = {self._index(seconds): whole}, 0
            else:
                self._refuse_unless_counting("timestamp", seconds)
                parts, left_out = {}, whole._rows()
        else:
            parts, left_out = self._split(batch, timestamp, latest)
        with LOCK:
            self._add(parts, clock)
            self._n_bad_timestamps += left_out

    def report(self, now: datetime | float | None = None) -> Report:
        """The figures over the window that ends with the bucket of `now`, by default this machine's time.

        That bucket is still filling, so the rows span the window less up to one bucket.

        Buckets are aligned to the Unix epoch. An earlier `now` finds only the buckets that are still kept.
        """
        seconds = time.time() if now is None else unix_seconds(now, "now")
        if not _EARLIEST <= seconds <= _LATEST:
            raise ValueError(f"now is {now!r:.60}; it must be a datetime or Unix seconds, not milliseconds")
        last, total = self._index(seconds), self._empty.copy()
        with LOCK:
            for index, bucket in self._buckets.items():
                if last - self._bucket_count < index <= last:
                    total.merge(bucket)
        return total.report()

    def merge(self, other: WindowedEvaluator) -> WindowedEvaluator:
        """Add the buckets of another window with the same settings, and return this one."""
        if not isinstance(other, WindowedEvaluator):
            raise TypeError(f"cannot merge a {type(other).__name__} into a WindowedEvaluator")
        if (self._window, self._bucket_count) != (other._window, other._bucket_count):
            raise ValueError(
                f"cannot merge a window of {other._window:g} s in {other._bucket_count} buckets "
                f"into one of {self._window:g} s in {self._bucket_count}"
            )
        self._empty.copy().merge(other._empty)
        with LOCK:
            self._buckets = self._buckets | {
                index: self._buckets.get(index, self._empty) + bucket
                for index, bucket in other._buckets.items()
            }
            self._n_too_old += other._n_too_old
            self._n_bad_timestamps += other._n_bad_timestamps
            self._reached = min(
                (each for each in (self._reached, other._reached) if each is not None), default=None
            )
            self._advance(time.time())
        return self

    def _index(self, seconds: float) -> int:
        return math.floor(seconds * self._bucket_count / self._window)

    def _refuse_unless_counting(self, where: str, seconds: float) -> None:
        if self._empty._settings().count_invalid:
            return
        fix = "it is ahead of this machine's clock" if seconds > 0 else "it is not a time"
        raise ValueError(f"{where} is {seconds!r}: {fix}. Pass a datetime or Unix seconds, not milliseconds")

    def _score(self, batch: Batch, rows: Array | None = None) -> Evaluator:
        part = self._empty.copy()
        try:
            part._add(batch if rows is None else batch.take(rows))
        except ValueError:
            if rows is None:
                raise
            # Only the whole batch knows which bad row comes first, and its number.
            self._score(batch)
            raise
        return part

    def _split(self, batch: Batch, timestamps: object, latest: float) -> tuple[dict[int, Evaluator], int]:
        """The totals of each bucket's rows, and the number of rows whose timestamp is bad."""
        self._empty._check_shapes(batch)
        truth, seconds = batch.truth.numbers, unix_seconds_array(timestamps, "timestamp")
        if seconds.ndim == 0:
            seconds = np.broadcast_to(seconds, truth.shape)
        if seconds.squeeze().shape != truth.squeeze().shape:
            raise ValueError(f"timestamp has shape {seconds.shape}, but y_true calls for shape {truth.shape}")
        seconds = seconds.reshape(-1)
        usable = (seconds >= _EARLIEST) & (seconds <= latest)
        # An ignored row's timestamp does not matter, so the error is for the first row that counts.
        left_out = self._score(batch, bad)._rows() if len(bad := np.flatnonzero(~usable)) else 0
        if left_out:
            while len(bad) > 1:
                first, second = np.array_split(bad, 2)
                bad = first if self._score(batch, first)._rows() else second
            self._refuse_unless_counting(f"timestamp: row {bad[0]}", float(seconds[bad[0]]))
        rows = np.flatnonzero(usable)
        indices = np.floor(seconds[rows] * self._bucket_count / self._window)
        order = np.argsort(indices)
        distinct, starts = np.unique(indices[order], return_index=True)
        groups = zip(distinct, np.split(rows[order], starts[1:]), strict=False)
        return {int(index): self._score(batch, group) for index, group in groups}, left_out

    def _add(self, parts: dict[int, Evaluator], clock: float) -> None:
        known = len(self._buckets)
        for index, part in parts.items():
            if self._reached is not None and index <= self._reached - self._bucket_count:
                self._n_too_old += part._rows()
            elif index in self._buckets:
                self._buckets[index].merge(part)
            elif part._rows():
                self._buckets[index] = part
        if len(self._buckets) > known:
            self._advance(clock)

    def _advance(self, clock: float) -> None:
        """Drop the old buckets. The stream has reached a bucket only once later rows bear it out."""
        if not (indices := sorted(self._buckets)):
            return
        now, count = self._index(clock), self._bucket_count
        rows = [0, *itertools.accumulate(self._buckets[index]._rows() for index in indices)]
        candidates = [index for index, later in itertools.pairwise(indices) if later - index <= count]
        if len(indices) >= _SPARSE_STREAM:
            candidates.append(indices[-_SPARSE_STREAM])
        if rows[1] > 1 or indices[0] > now - count:
            candidates.append(indices[0])
        # A few strays may bear each other out, so they must also outnumber the rows that they would drop.
        is_crowded = len(indices) > 2 * count + _SPARSE_STREAM
        reached = [
            index
            for index in (min(candidate, now) for candidate in candidates)
            if is_crowded or 2 * rows[bisect.bisect_right(indices, index - count)] <= rows[-1]
        ]
        self._reached = max(reached + ([] if self._reached is None else [self._reached]), default=None)
        for index in indices:
            if self._reached is not None and index <= self._reached - count:
                del self._buckets[index]

    def __getstate__(self) -> dict[str, Any]:
        with LOCK:
            return {
                "version": _PICKLE_VERSION,
                "window": self._window,
                "bucket_count": self._bucket_count,
                "empty": self._empty,
                "buckets": {index: self._buckets[index].to_bytes() for index in sorted(self._buckets)},
                "reached": self._reached,
                "n_too_old": self._n_too_old,
                "n_bad_timestamps": self._n_bad_timestamps,
            }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["version"] != _PICKLE_VERSION:
            raise ValueError(
                f"this WindowedEvaluator has format version {stored['version']}, and this release reads "
                f"up to {_PICKLE_VERSION}. Upgrade infometrics"
            )
        self._window, self._bucket_count, self._empty = (
            stored["window"],
            stored["bucket_count"],
            stored["empty"],
        )
        # Merging into a copy shares the labels among the buckets.
        self._buckets = {
            index: self._empty + Evaluator.from_bytes(data) for index, data in stored["buckets"].items()
        }
        self._reached = stored["reached"]
        self._n_too_old, self._n_bad_timestamps = stored["n_too_old"], stored["n_bad_timestamps"]

    def __repr__(self) -> str:
        return (
            f"<WindowedEvaluator of {len(self._empty._classes)} classes over {self._window:g} s "
            f"in {self._bucket_count} buckets: {self.report()!r}>"
        )
