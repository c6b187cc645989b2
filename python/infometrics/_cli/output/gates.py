"""Holding what a command found to its gates."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

from ..._figures.gates import Gate, failures_of
from ..._figures.named import Figures
from ..errors import InputError, as_input_error
from ..labels import Label
from ..log.segments import Segment
from .document import Note, visible

MOST_FAILURES = 10


class Gates:
    def __init__(
        self, options: Namespace, names: Callable[[bool], list[str]], labels: Sequence[Label]
    ) -> None:
        """`names` gives those of a segment's figures, or of the overall ones."""

        def checked(flag: str, of_segment: bool = False) -> list[Gate]:
            tests = getattr(options, flag[2:].replace("-", "_"), None) or []
            with as_input_error(f"{flag} "):
                return [Gate(test, names(of_segment), labels, flag) for test in tests]

        self.overall = [*checked("--min-ni"), *checked("--max-cross-entropy"), *checked("--require")]
        self.each = checked("--require-each", of_segment=True)
        if self.each and not (options.every or options.by):
            raise InputError("--require-each tests segments: pass --by or --every too, or use --require")

    def failures(self, figures: Figures, segments: Sequence[Segment]) -> list[str]:
        return [*failures_of(self.overall, figures), *self._segment_failures(segments)]

    def _segment_failures(self, segments: Sequence[Segment]) -> Iterator[str]:
        for gate in self.each:
            failed = [f"in {s.title}, {failure}" for s in segments if (failure := gate.failure(s.figures))]
            yield from failed[:MOST_FAILURES]
            if len(failed) > MOST_FAILURES:
                yield f"{gate.title} fails in {len(failed) - MOST_FAILURES:,} more segments"


def passes_on_ni(gates: Sequence[Gate], figures: Figures) -> bool:
    return any(gate.is_floor_on_ni and not gate.failure(figures) for gate in gates)


def as_notes(failures: Sequence[str]) -> list[Note]:
    return [Note(f"Gate failed: {failure}.") for failure in failures]


def verdict(warnings: Sequence[str], failures: Sequence[str]) -> int:
    """On standard error, where a pipeline that keeps the output to itself still shows them."""
    sys.stdout.flush()
    for line in [*warnings, *(f"gate failed: {failure}" for failure in failures)]:
        print(f"infometrics: {visible(line)}", file=sys.stderr)
    return 1 if failures else 0
