"""Running totals over a sliding window of time."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from infometrics._base.lock import LOCK
from infometrics._inputs.batch import Batch
from infometrics._inputs.entries import Array, Floats
from infometrics._inputs.timestamps import duration_seconds, unix_seconds, unix_seconds_array
from infometrics._totals.buckets import Buckets, Span
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.report import Report

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_PICKLE_VERSION = 2
_MOST_BUCKETS = 10_000
_SHORTEST_BUCKET = 1e-3
_LONGEST_WINDOW = 1e12
# The years 1 to 9999, which a datetime can hold.
_EARLIEST, _LATEST = -62_135_596_800.0, 253_402_300_800.0
# How far another machine's clock may run ahead of this one's, in seconds.
_CLOCK_SKEW = 300.0


class _Arrivals(NamedTuple):
    """The rows of one update, by bucket."""

    parts: dict[int, Evaluator]
    """Those written last are at the end."""
    dropped: Any = ()
    """The spans of the buckets that would not be kept."""
    n_dropped_late: int = 0


class WindowedEvaluator:
    """An `Evaluator` over the last `window` of time, kept as `buckets` equal slices of it.

    A row goes to the bucket of its own timestamp. No row of the window that ends at this machine's clock
    is ever dropped, nor one of the newest window of a replayed log. Of the other buckets, the 2 × `buckets`
    + 64 that were written last are kept too. So a clock that is put right, stray timestamps and two streams
    that interleave lose nothing. A report is whole, or it raises.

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
        labels: Iterable[Any] | int | None,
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
        self._buckets = Buckets(self._bucket_count)

    @property
    def n_too_old(self) -> int:
        """The rows, ever, that came over a window behind both the clock and the newest row before them."""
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
        One more than a window (at least five minutes) ahead of this machine's clock is a bad value, and so
        is a missing one. The usual cause of the first is milliseconds given for seconds.

        A naive `datetime` is local time, whereas NumPy's and pandas' naive times are UTC.
        """
        clock = time.time()
        latest, now = clock + max(self._window, _CLOCK_SKEW), self._index(clock)
        if timestamp is None or isinstance(timestamp, (float, int, datetime, np.generic)):
            seconds, index = clock, None
            if timestamp is not None:
                seconds = unix_seconds(timestamp, "timestamp")
            if _EARLIEST <= seconds <= latest:
                index = now if timestamp is None else self._index(seconds)
                with LOCK:
                    bucket = self._open_bucket(index, now)
                    if bucket is not None and bucket._state.add_row(
                        bucket._reader, y_true, y_score, y_pred, sample_weight, None, axis
                    ):
                        self._buckets.held.move_to_end(index)
                        return
            whole = self._empty.copy()
            whole.update(y_true, y_score, y_pred=y_pred, sample_weight=sample_weight, axis=axis)
            if index is None:
                self._refuse_unless_counting("timestamp", seconds)
                self._add(_Arrivals({}), whole._rows(), now)
            elif whole._rows():
                self._add(_Arrivals({index: whole}), 0, now)
        else:
            batch = self._empty._read(y_true, y_score, y_pred, sample_weight, axis)
            rows, times, left_out = self._timed_rows(batch, timestamp, latest)
            self._add(self._by_bucket(batch, rows, times, now), left_out, now)

    def report(self, now: datetime | float | None = None) -> Report:
        """The figures over the window that ends with the bucket of `now`, by default this machine's time.

        That bucket is still filling, so the rows span the window less up to one bucket. Buckets are aligned
        to the Unix epoch.

        Raises:
            ValueError: Some rows of that window are no longer kept. The message gives their span of time.
                Only the 1,024 largest gaps between such spans are remembered, so after a long, sparse stream
                an empty window far in the past may be refused too.
        """
        seconds = time.time() if now is None else unix_seconds(now, "now")
        if not _EARLIEST <= seconds <= _LATEST:
            raise ValueError(f"now is {now!r:.60}; it must be a datetime or Unix seconds, not milliseconds")
        last, total = self._index(seconds), self._empty.copy()
        with LOCK:
            if gone := self._buckets.gone_from(last):
                raise ValueError(
                    f"rows from {self._start_of(gone[0])} to {self._start_of(gone[1] + 1)} are no longer "
                    "kept, so this report would lack them. Report on a log while you replay it, or add that "
                    "span's rows to a new window"
                )
            for bucket in self._buckets.ending_at(last):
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
            parts = {index: bucket.copy() for index, bucket in other._buckets.held.items()}
            self._buckets.add(parts, other._buckets.gone)
            self._n_too_old += other._n_too_old
            self._n_bad_timestamps += other._n_bad_timestamps
            self._buckets.trim(self._index(time.time()))
        return self

    def _index(self, seconds: float) -> int:
        return math.floor(seconds * self._bucket_count / self._window)

    def _start_of(self, index: int) -> str:
        seconds = min(max(index * self._window / self._bucket_count, _EARLIEST), _LATEST - 1)
        return str(datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds))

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

    def _by_bucket(self, batch: Batch, rows: Array, times: Floats, now: int) -> _Arrivals:
        """A long log has many buckets that would be dropped at once, so their rows are only checked."""
        indices = np.floor(times * self._bucket_count / self._window).astype(np.int64)
        order = np.argsort(indices, kind="stable")
        buckets, starts, sizes = np.unique(indices[order], return_index=True, return_counts=True)
        rows, parts, is_scored = rows[order], dict[int, Evaluator](), np.zeros(len(buckets), bool)

        def score(at: int) -> None:
            is_scored[at] = True
            if (part := self._score(batch, rows[starts[at] : starts[at] + sizes[at]]))._rows():
                parts[int(buckets[at])] = part

        for at in reversed(range(len(buckets))):
            if parts and buckets[at] < self._buckets.first_sure(now, next(iter(parts))):
                break
            score(at)
        as_written, most = np.argsort(order[starts + sizes - 1]), len(parts) + self._buckets.spare
        for at in as_written[~is_scored[as_written]][::-1]:
            if len(parts) == most:
                break
            score(at)
        is_late = self._is_too_old(buckets, now)
        late, others = (
            self._score(batch, rows[np.repeat(~is_scored & kind, sizes)])._rows()
            for kind in (is_late, ~is_late)
        )
        written = buckets[as_written[is_scored[as_written]]].tolist()
        dropped = buckets[~is_scored, None].repeat(2, axis=1) if late or others else ()
        return _Arrivals({index: parts[index] for index in written if index in parts}, dropped, late)

    def _is_too_old(self, index: Any, now: int) -> Any:
        return (index < self._buckets.first_sure(now)) & (self._buckets.newest is not None)

    def _open_bucket(self, index: int, now: int) -> Evaluator | None:
        """The bucket of a row that is on time, if it has others."""
        is_late = index <= now - self._bucket_count and self._is_too_old(index, now)
        return None if is_late else self._buckets.held.get(index)

    def _add(self, arrivals: _Arrivals, bad_timestamps: int, now: int) -> None:
        with LOCK:
            late = sum(part._rows() for index, part in arrivals.parts.items() if self._is_too_old(index, now))
            self._buckets.add(arrivals.parts, arrivals.dropped)
            self._n_too_old += late + arrivals.n_dropped_late
            self._n_bad_timestamps += bad_timestamps
            self._buckets.trim(now)

    def __getstate__(self) -> dict[str, Any]:
        with LOCK:
            return {
                "version": _PICKLE_VERSION,
                "window": self._window,
                "bucket_count": self._bucket_count,
                "empty": self._empty,
                "buckets": {index: bucket.to_bytes() for index, bucket in self._buckets.held.items()},
                "gone": self._buckets.gone,
                "n_too_old": self._n_too_old,
                "n_bad_timestamps": self._n_bad_timestamps,
            }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["version"] not in (1, _PICKLE_VERSION):
            raise ValueError(
                f"this WindowedEvaluator has format version {stored['version']}, and this release reads "
                f"up to {_PICKLE_VERSION}. Upgrade infometrics"
            )
        self._window, self._bucket_count, self._empty = (
            stored["window"],
            stored["bucket_count"],
            stored["empty"],
        )
        self._buckets = Buckets(self._bucket_count)
        for held in (stored["buckets"], stored.get("aside", {})):
            # Merging into a copy shares the labels among the buckets.
            parts = {index: self._empty + Evaluator.from_bytes(data) for index, data in held.items()}
            self._buckets.add(parts)
        self._buckets.add({}, stored["gone"] if stored["version"] > 1 else self._gone_in_version_1(stored))
        self._n_too_old, self._n_bad_timestamps = stored["n_too_old"], stored["n_bad_timestamps"]

    def _gone_in_version_1(self, stored: dict[str, Any]) -> list[Span]:
        """It kept the windows of its last eight buckets, and no record of the others."""
        held, aside = list(stored["buckets"]), stored.get("aside", {})
        first = min(held[-8:], default=0) - self._bucket_count + 1
        # Rows that start later than any of their own gaps would explain are the start of the stream.
        if len(held) < 8 or not 0 <= min(held) - first < 3 * np.diff(sorted(held)).max() - 2:
            return []
        starts = [index + self._bucket_count for index in aside if index < first]
        start = max(starts, default=self._index(_EARLIEST))
        return [(start, first - 1)] if start < first else []

    def __repr__(self) -> str:
        try:
            figures = repr(self.report())
        except ValueError:
            figures = "some of its rows are gone"
        return (
            f"<WindowedEvaluator of {len(self._empty._classes)} classes over {self._window:g} s "
            f"in {self._bucket_count} buckets: {figures}>"
        )
