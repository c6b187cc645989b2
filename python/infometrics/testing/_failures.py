"""A broken law, told as a message with code that reproduces it."""

import math
import re
import textwrap
from dataclasses import dataclass
from enum import IntEnum

from ._conventions import Tolerance
from ._frameworks import NUMPY
from ._laws import NO_EXCEPTION, Law
from ._metrics import Case
from ._rounding import Rounding
from ._source import first_call, inputs, legend, with_imports


def described(error: BaseException) -> str:
    """The text is the function's own: keep it to one line, and keep control codes off the terminal."""
    return textwrap.shorten(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", f"{type(error).__name__}: {error}"), 400)


class FailureKind(IntEnum):
    """The worst comes last."""

    ROUNDING = 0
    REFUSAL = 1
    GROSS = 2

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Failure:
    law: Law
    case: Case
    code: str
    tolerance: Tolerance
    expected: float = 0.0
    given: float = 0.0
    error: BaseException | None = None
    rounding: Rounding | None = None

    @property
    def kind(self) -> FailureKind:
        if self.refused_layout:
            return FailureKind.REFUSAL
        return FailureKind.ROUNDING if self.rounding else FailureKind.GROSS

    @property
    def is_gross(self) -> bool:
        return self.kind is FailureKind.GROSS

    @property
    def refused_layout(self) -> str | None:
        if self.law.name != "layout" or self.error is None:
            return None
        return next(layout for layout in self.case.layouts if repr(layout) in self.code)

    def reproducer(self) -> str:
        """A script that fails as the check did, once `fn` or `make` is what was under test."""
        lines = [inputs(self.case), first_call(self.case), self.code]
        if self.error is None:
            relative, absolute = self.tolerance
            lines.append(f"np.testing.assert_allclose(given, expected, rtol={relative!r}, atol={absolute!r})")
        return with_imports("\n".join(filter(None, lines)))

    def _outcome(self) -> list[str]:
        if self.error is not None:
            expected = [] if self.code else [f"expected: {self.case.exact!r}"]
            return [*expected, f"raised:   {described(self.error)}"]
        return [
            f"expected: {self.expected!r} (give or take {self.tolerance.around(self.expected):.2g})",
            f"given:    {self.given!r}",
        ]

    def _reason_for_kind(self) -> str:
        if self.error is not None:
            return (
                f"of the layout {self.refused_layout!r}" if self.refused_layout else "an error on valid input"
            )
        if math.isnan(miss := abs(self.given - self.expected)):
            return "a result is NaN"
        if math.isinf(miss) and not self.rounding:
            return "one result is infinite"
        why = self.rounding.value if self.rounding else "more than the precision of the floats explains"
        return f"off by {miss:.2g}, {why}"

    def _hint(self) -> str:
        """What to do if the failure came of being called in the wrong way."""
        task = self.case.task
        speaks_of_numpy = re.search("ndarray|numpy array", str(self.error))
        is_of_types = self.law is NO_EXCEPTION and isinstance(self.error, TypeError | AttributeError)
        if task.framework is NUMPY and (speaks_of_numpy or is_of_types):
            return (
                'It was handed NumPy arrays. For a function of tensors, pass framework="torch" '
                '(--framework torch) or framework="jax", and convert nothing yourself.'
            )
        if speaks_of_numpy:
            return f"It was handed the arrays of {task.framework.name}, so convert nothing yourself."
        if task.truth_last is None and self.is_gross and "y_true" in self.case.arrays:
            return (
                "The names of its parameters do not say which is the truth, so it was handed y_true first. "
                "If it takes that second, name them as in `lambda logits, target: fn(logits, target)`."
            )
        return ""

    def message(self, seed: int, advice: str = "") -> str:
        task = self.case.task
        subject = "against the reference" if task.reference else f"for {task.metric}"
        lines = [
            f'The law "{self.law.name}" fails {subject}: {self.law.statement}.',
            *self._outcome(),
            f"kind:     {self.kind!s} ({self._reason_for_kind()})",
            self._hint(),
            advice,
            f"seed={seed} repeats this run. The smallest failing input found, {legend(self.case)}:",
        ]
        return "\n".join([*filter(None, lines), "", self.reproducer()])
