"""Running totals over a sliding window of time."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from infometrics._base.lock import LOCK
from infometrics._inputs.batch import Batch
from infometrics._inputs.entries import Array, Floats
from infometrics._inputs.timestamps import duration_seconds, unix_seconds, unix_seconds_array
from infometrics._totals.buckets import RECENT, Buckets
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.report import Report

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


class WindowedEvaluator:
    """An `Evaluator` over the last `window` of time, kept as `buckets` equal slices of it.

    A row goes to the bucket of its own timestamp. A bucket is dropped only when it lies in none of the
    windows that end at this machine's clock or later, at the newest bucket, or at one of the last eight
    buckets that rows went to. So a replayed log, a wrong clock and a few wild timestamps all work.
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
        self._n_too_old = self._n_bad_timestamps = 0
        self._start()

    def _start(self) -> None:
        self._buckets = Buckets(self._bucket_count)
        # The bucket of the stream's time, which says what is too old.
        self._reached = -math.inf
        self._clear_aside()

    def _clear_aside(self) -> None:
        """Rows that are too old wait here, in case it turns out that the stream has gone back to them."""
        self._aside, self._n_aside = Buckets(self._bucket_count), 0

    @property
    def n_too_old(self) -> int:
        """The rows, ever, that came more than a window behind the rows before them.

        If as many of them come in a row as that window holds, the stream has gone back in time. They are
        then kept, and are no longer counted here.
        """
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
        axis: int = -1,
    ) -> None:
        """Add rows as `Evaluator.update` does. It is all or nothing.

        `timestamp` is a datetime or Unix seconds, for all the rows or one for each; None means now.
        One more than a window (at least five minutes) ahead of this machine's clock is a bad value.

        A naive `datetime` is local time, whereas NumPy's and pandas' naive times are UTC.
        """
        clock, left_out, passed_over = time.time(), 0, 0
        latest, now = clock + max(self._window, _CLOCK_SKEW), self._index(clock)
        if timestamp is None or isinstance(timestamp, (float, int, datetime, np.generic)):
            seconds = clock if timestamp is None else unix_seconds(timestamp, "timestamp")
            index = self._index(seconds) if _EARLIEST <= seconds <= latest else None
            if index is not None and (type(y_true) is str or type(y_true) is int) and axis == -1:
                with LOCK:
                    bucket = self._open_bucket(index)
                    if bucket is not None and bucket._add_row(y_true, y_score, y_pred, sample_weight):
                        return
            whole = self._empty.copy()
            whole.update(y_true, y_score, y_pred=y_pred, sample_weight=sample_weight, axis=axis)
            if index is None:
                self._refuse_unless_counting("timestamp", seconds)
                parts, left_out = {}, whole._rows()
            else:
                parts = {index: whole} if whole._rows() else {}
        else:
            batch = self._empty._read(y_true, y_score, y_pred, sample_weight, axis)
            rows, times, left_out = self._timed_rows(batch, timestamp, latest)
            parts, passed_over = self._by_bucket(batch, rows, times, now)
        with LOCK:
            self._add(parts, passed_over, now)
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
            for buckets in (self._buckets, self._aside):
                for _, bucket in buckets.between(last - self._bucket_count, last):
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
            now = self._index(time.time())
            self._buckets.merge(other._buckets, now)
            self._aside.merge(other._aside, now)
            self._n_aside += other._n_aside
            self._n_too_old += other._n_too_old
            self._n_bad_timestamps += other._n_bad_timestamps
            self._reached = min({self._reached, other._reached} - {-math.inf}, default=-math.inf)
        return self

    def _index(self, seconds: float) -> int:
        return math.floor(seconds * self._bucket_count / self._window)

    def _refuse_unless_counting(self, where: str, seconds: float) -> None:
        if self._empty._settings().count_invalid:
            return
        fix = "it is ahead of this machine's clock" if seconds > 0 else "it is not a time"
        raise ValueError(f"{where} is {seconds!r}: {fix}. Pass a datetime or Unix seconds, not milliseconds")

    def _score(self, batch: Batch, rows: Array) -> Evaluator:
        part = self._empty.copy()
        try:
            if len(rows):
                part._add(batch.take(rows))
        except ValueError:
            # Only the whole batch knows which bad row comes first, and its number.
            part._add(batch)
            raise
        return part

    def _timed_rows(self, batch: Batch, timestamps: object, latest: float) -> tuple[Array, Floats, int]:
        """The rows whose timestamp is good, their times, and the number of others that would count."""
        self._empty._check_shapes(batch)
        truth, seconds = batch.truth.numbers, unix_seconds_array(timestamps, "timestamp")
        if seconds.ndim == 0:
            seconds = np.broadcast_to(seconds, truth.shape)
        if seconds.squeeze().shape != truth.squeeze().shape:
            raise ValueError(f"timestamp has shape {seconds.shape}, but y_true calls for shape {truth.shape}")
        seconds = seconds.reshape(-1)
        usable = (seconds >= _EARLIEST) & (seconds <= latest)
        # An ignored row's timestamp does not matter, so the error is for the first row that counts.
        left_out = self._score(batch, bad := np.flatnonzero(~usable))._rows()
        if left_out and not self._empty._settings().count_invalid:
            while len(bad) > 1:
                first, second = np.array_split(bad, 2)
                bad = first if self._score(batch, first)._rows() else second
            self._refuse_unless_counting(f"timestamp: row {bad[0]}", float(seconds[bad[0]]))
        return np.flatnonzero(usable), seconds[usable], left_out

    def _by_bucket(
        self, batch: Batch, rows: Array, times: Floats, now: int
    ) -> tuple[dict[int, Evaluator], int]:
        """The totals of the buckets that could be kept, and how many of the other rows are too old.

        They come by rising time, but with the last rows' buckets last: that is where the stream is.
        """
        indices = np.floor(times * self._bucket_count / self._window).astype(np.int64)
        order = np.argsort(indices, kind="stable")
        rows, ascending, tail = rows[order], indices[order], set(indices[-RECENT // 2 :].tolist())
        parts: dict[int, Evaluator] = {}
        is_scored = np.zeros(len(rows), bool)

        def score_buckets(end: int, after: float) -> None:
            """Goes back from row `end` to bucket `after`, or else to a window before the `RECENT`th."""
            while end and (index := int(ascending[end - 1])) > after:
                start = int(ascending.searchsorted(index))
                if not is_scored[start] and (part := self._score(batch, rows[start:end]))._rows():
                    parts[index] = part
                    if len(parts) == RECENT and after == -math.inf:
                        after = min(index, now) - self._bucket_count
                is_scored[start:end], end = True, start

        score_buckets(len(rows), -math.inf)
        for last in tail:
            score_buckets(int(ascending.searchsorted(last, "right")), last - self._bucket_count)
        # The rest would be dropped at once, so they are only checked, and counted if they are too old.
        is_old = ascending <= self._last_too_old(now)
        self._score(batch, rows[~is_scored & ~is_old])
        old = self._score(batch, rows[~is_scored & is_old])
        return dict(sorted(parts.items(), key=lambda part: (part[0] in tail, part[0]))), old._rows()

    def _last_too_old(self, now: int) -> float:
        return min(self._reached, now) - self._bucket_count

    def _open_bucket(self, index: int) -> Evaluator | None:
        """The short way for rows that go where the last ones did, while none are set aside."""
        return self._buckets.latest(index) if index == self._reached and not self._n_aside else None

    def _add(self, parts: dict[int, Evaluator], passed_over: int, now: int) -> None:
        last_too_old = self._last_too_old(now)
        if on_time := {index: part for index, part in parts.items() if index > last_too_old}:
            self._buckets.add(on_time)
            self._follow(on_time)
            if self._n_aside:
                self._clear_aside()
        if len(on_time) < len(parts) or passed_over:
            self._set_aside(
                {index: parts[index] for index in parts if index not in on_time}, passed_over, now
            )
        self._buckets.trim(now)

    def _follow(self, indices: Iterable[int]) -> None:
        """Moves the stream's time on. It leaps more than a window only when rows no longer come to it."""
        for index in sorted(indices):
            if self._reached < index <= self._reached + self._bucket_count:
                self._reached = index
        if self._reached not in self._buckets.recent:
            self._reached = max(self._buckets.recent, default=-math.inf)

    def _set_aside(self, parts: dict[int, Evaluator], passed_over: int, now: int) -> None:
        rows = passed_over + sum(part._rows() for part in parts.values())
        self._aside.add(parts)
        self._n_aside, self._n_too_old = self._n_aside + rows, self._n_too_old + rows
        self._aside.trim(now)
        window = self._buckets.between(self._last_too_old(now), self._reached)
        if all(
            held <= self._n_aside for held in itertools.accumulate(bucket._rows() for _, bucket in window)
        ):
            aside = self._aside.as_written()
            self._buckets.add(aside)
            self._reached = max(aside, default=self._reached)
            self._n_too_old -= self._n_aside
            self._clear_aside()

    def __getstate__(self) -> dict[str, Any]:
        with LOCK:
            return {
                "version": _PICKLE_VERSION,
                "window": self._window,
                "bucket_count": self._bucket_count,
                "empty": self._empty,
                "buckets": _as_bytes(self._buckets),
                "aside": _as_bytes(self._aside),
                "n_aside": self._n_aside,
                "reached": None if self._reached == -math.inf else self._reached,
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
        self._start()
        for buckets, held in ((self._buckets, stored["buckets"]), (self._aside, stored.get("aside", {}))):
            # Merging into a copy shares the labels among the buckets.
            buckets.add({index: self._empty + Evaluator.from_bytes(data) for index, data in held.items()})
        self._n_aside = stored.get("n_aside", 0)
        self._reached = -math.inf if stored["reached"] is None else stored["reached"]
        self._follow(stored["buckets"])
        self._n_too_old, self._n_bad_timestamps = stored["n_too_old"], stored["n_bad_timestamps"]

    def __repr__(self) -> str:
        return (
            f"<WindowedEvaluator of {len(self._empty._classes)} classes over {self._window:g} s "
            f"in {self._bucket_count} buckets: {self.report()!r}>"
        )


def _as_bytes(buckets: Buckets) -> dict[int, bytes]:
    return {index: bucket.to_bytes() for index, bucket in buckets.as_written().items()}
