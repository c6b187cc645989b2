"""A window's evaluators by bucket, the rule for which of them are kept, and a record of the others."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from infometrics._totals.evaluator import Evaluator

# The first and the last index of some buckets.
Span = tuple[int, int]

_MOST_SPANS = 1024


class Buckets:
    """Keeps every bucket of the clock's window or later, and the `spare` others that were written last.

    Where the newest bucket lies behind the clock, as in a replay, its window counts as the clock's.
    """

    def __init__(self, per_window: int) -> None:
        self._per_window, self.spare = per_window, 2 * per_window + 64
        # Those written last are at the end.
        self.held: OrderedDict[int, Evaluator] = OrderedDict()
        # The spans in which rows have been dropped, in order.
        self.gone: list[Span] = []
        self.newest: int | None = None
        self._size_to_trim = self.spare

    def first_sure(self, now: int, newest: int | None = None) -> int:
        """The first bucket that is sure to be kept, once a row has gone to `newest` as well."""
        known = [index for index in (self.newest, newest) if index is not None]
        return min(max(known, default=now), now) - self._per_window + 1

    def add(self, parts: Mapping[int, Evaluator], gone: Any = ()) -> None:
        """Takes the parts over. Whatever can fail or take long is done before a total changes."""
        sums = {index: self.held[index] + parts[index] for index in parts if index in self.held}
        self._note_gone(gone)
        self.held.update({**parts, **sums})
        for index in parts:
            self.held.move_to_end(index)
            self.newest = index if self.newest is None else max(self.newest, index)

    def trim(self, now: int) -> None:
        """It looks at every bucket, so it waits until a few have come."""
        if len(self.held) > self._size_to_trim:
            first = self.first_sure(now)
            dropped = [index for index in self.held if index < first][: -self.spare]
            self._note_gone([(index, index) for index in dropped])
            for index in dropped:
                del self.held[index]
            self._size_to_trim = len(self.held) + self._per_window // 16

    def ending_at(self, last: int) -> Iterable[Evaluator]:
        indices = range(last - self._per_window + 1, last + 1)
        return [self.held[index] for index in indices if index in self.held]

    def gone_from(self, last: int) -> Span | None:
        """The part of the window that ends at this bucket in which rows have been dropped."""
        first = last - self._per_window + 1
        met = [(start, end) for start, end in self.gone if start <= last and first <= end]
        return (max(met[0][0], first), min(met[-1][1], last)) if met else None

    def _note_gone(self, spans: Any) -> None:
        """Spans are joined where no window fits between them, and past a limit where they are closest."""
        if not len(spans):
            return
        every = np.concatenate([np.array(part, np.int64).reshape(-1, 2) for part in (self.gone, spans)])
        starts, ends = every[np.argsort(every[:, 0])].T
        ends = np.maximum.accumulate(ends)
        gaps, least = starts[1:] - ends[:-1], self._per_window
        if len(gaps) >= _MOST_SPANS:
            least = max(least, np.partition(gaps, -_MOST_SPANS)[-_MOST_SPANS])
        starts, ends = starts[np.append(True, gaps > least)], ends[np.append(gaps > least, True)]
        self.gone = list(zip(starts.tolist(), ends.tolist(), strict=True))
