"""A window's evaluators by bucket, and the rule for which of them are kept."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

from infometrics._totals.evaluator import Evaluator

# The windows that end at this many of the last buckets written to are kept.
RECENT = 8


class Buckets:
    """Keeps the windows that end at the clock or later, at the newest bucket, and at the `RECENT` ones.

    So no stray timestamp, and no few of them, can push out the rows of the stream around it.
    """

    def __init__(self, per_window: int) -> None:
        self._per_window = per_window
        self._held: dict[int, Evaluator] = {}
        # Written first and cut last, so that an interrupt can leave it only with an index too many.
        self._ascending: list[int] = []
        self.recent: list[int] = []

    def between(self, after: float, last: float) -> Iterator[tuple[int, Evaluator]]:
        """The buckets after one index and up to another, newest first."""
        start, end = (bisect.bisect_right(self._ascending, index) for index in (after, last))
        indices = (self._ascending[place] for place in reversed(range(start, end)))
        return ((index, self._held[index]) for index in indices if index in self._held)

    def as_written(self) -> dict[int, Evaluator]:
        """Every bucket, in an order that makes the same ones recent when they are added."""
        indices = [*(index for index in self._ascending if index not in self.recent), *self.recent]
        return {index: self._held[index] for index in indices if index in self._held}

    def latest(self, index: int) -> Evaluator | None:
        """This bucket, if it was the last written to. Adding to it then changes nothing else."""
        return self._held[index] if self.recent and self.recent[-1] == index else None

    def add(self, parts: Mapping[int, Evaluator]) -> None:
        """Takes the parts over. Whatever can fail or take long is done before a total changes."""
        sums = {index: self._held[index] + parts[index] for index in parts if index in self._held}
        for index in parts:
            place = bisect.bisect_left(self._ascending, index)
            if self._ascending[place : place + 1] != [index]:
                self._ascending.insert(place, index)
        self._held.update({**parts, **sums})
        self.recent = [*(index for index in self.recent if index not in parts), *parts][-RECENT:]

    def merge(self, other: Buckets, now: int) -> None:
        own_recent = self.recent
        self.add({index: bucket.copy() for index, bucket in other.as_written().items()})
        self.trim(now, own_recent)

    def trim(self, now: int, more_ends: Iterable[int] = ()) -> None:
        ends = {*self.recent, *more_ends, *self._ascending[-1:]}
        kept_ends = sorted({now, *(end for end in ends if end < now)})
        for earlier, end in itertools.pairwise([-math.inf, *kept_ends]):
            start, stop = (
                bisect.bisect_right(self._ascending, at) for at in (earlier, end - self._per_window)
            )
            for index in self._ascending[start:stop]:
                self._held.pop(index, None)
            del self._ascending[start:stop]
