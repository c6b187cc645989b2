"""The search for the smallest case that breaks each law, with gross failures ahead of rounding."""

import contextlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import hypothesis

from ._failures import Failure, FailureKind
from ._journal import Journal
from ._metrics import Case
from ._rounding import Rounding
from ._tasks import Task
from ._trials import BadReference, StopSearching, Trials, for_each_case, for_each_drawn_case, laws_of

MAX_EXAMPLES = 300
MAX_SHRINKS = 1000


class _Broken(Exception):
    """Tells Hypothesis that a case fails."""


def choose_seed(seed: int | None) -> int:
    return secrets.randbelow(1 << 32) if seed is None else seed


@dataclass
class Survey:
    """What one pass over the cases found."""

    trials: Trials
    # For each broken law, the first failure of its worst kind.
    broken: dict[str, Failure] = field(default_factory=dict)
    # For each dtype, the largest miss from rounding as a share of 1 + |value|.
    largest_miss: dict[str, float] = field(default_factory=dict)
    roundings: set[Rounding] = field(default_factory=set)
    refused_layouts: set[str] = field(default_factory=set)

    def add(self, failure: Failure) -> None:
        if failure.kind > self.broken.setdefault(failure.law.name, failure).kind:
            self.broken[failure.law.name] = failure
        if failure.refused_layout:
            self.refused_layouts.add(failure.refused_layout)
        if failure.rounding:
            self.roundings.add(failure.rounding)
        if failure.rounding and failure.rounding is not Rounding.OVERFLOW:
            miss = abs(failure.given - failure.expected) / (1 + abs(failure.expected))
            self.largest_miss[failure.case.dtype] = max(miss, self.largest_miss.get(failure.case.dtype, 0))

    @property
    def worst_first(self) -> list[Failure]:
        return sorted(self.broken.values(), key=lambda failure: -failure.kind)

    @property
    def gross(self) -> list[Failure]:
        return [failure for failure in self.broken.values() if failure.is_gross]


@dataclass(frozen=True)
class Search:
    fn: Callable[..., Any]
    task: Task
    max_examples: int
    seed: int
    journal: Journal

    def survey(self, until: Callable[[Failure], bool] = lambda failure: False) -> Survey:
        """Try every case, or stop at the first failure that `until` accepts."""
        survey, laws = Survey(Trials(self.fn, self.journal)), laws_of(self.task)

        def visit(case: Case) -> None:
            settled = [failure.law for failure in survey.gross]
            pending = [law for law in laws if law not in settled]
            for failure in survey.trials.failures(case, pending):
                survey.add(failure)
                if until(failure):
                    raise StopSearching

        try:
            with contextlib.suppress(StopSearching):
                for_each_case(self.task, visit, self.max_examples, self.seed)
        except BadReference as bad:
            raise ValueError(str(bad)) from bad.__cause__
        return survey

    def failures_to_show(self, survey: Survey) -> list[Failure]:
        """The smallest form of each broken law's failure, the worst first, but only one from rounding."""
        serious = sum(failure.kind > FailureKind.ROUNDING for failure in survey.broken.values())
        shown = [self.smallest(failure) for failure in survey.worst_first[: serious + 1]]
        for failure in shown:  # shrinking can come upon a worse kind
            survey.add(failure)
        return sorted(shown, key=lambda failure: -failure.kind)

    def smallest(self, first: Failure) -> Failure:
        """Draw the same cases again, and let Hypothesis shrink the one that breaks this law as badly."""
        if first.case.source:  # these come narrowest first
            return first
        trials, found, shrinks = Trials(self.fn, self.journal), [first], 0

        def visit(case: Case) -> None:
            nonlocal shrinks
            as_bad = (each for each in trials.failures(case, [first.law]) if each.kind >= first.kind)
            if failure := next(as_bad, None):
                found.append(failure)
            shrinks += len(found) > 1
            if shrinks > MAX_SHRINKS:
                raise StopSearching
            if failure:
                raise _Broken

        # A function with state or randomness fails only sometimes, which is no less a failure.
        with contextlib.suppress(_Broken, StopSearching, BadReference, hypothesis.errors.Flaky):
            for_each_drawn_case(self.task, visit, self.max_examples, self.seed)
        return min(reversed(found), key=lambda f: (-f.kind, sum(a.size for a in f.case.arrays.values())))
