"""A broken law, told as a message with code that reproduces it."""

import re
import textwrap
from dataclasses import dataclass

import numpy as np

from ._conventions import Tolerance
from ._laws import Law, first_call
from ._layouts import Array
from ._metrics import Case


def _literal(array: Array) -> str:
    """The values as nested lists, in the fewest digits that give the same array back."""
    if array.dtype.kind in "iu":
        return repr(array.tolist())
    short = np.array([float(str(value)) for value in array.flat]).reshape(array.shape)
    values = short if short.astype(array.dtype).tobytes() == array.tobytes() else array.astype(np.float64)
    return repr(values.tolist()).replace("inf", "np.inf")


def _assignment(name: str, array: Array) -> str:
    dtype = "ml_dtypes.bfloat16" if array.dtype.name == "bfloat16" else f"np.{array.dtype.name}"
    if array.size > 8 and array.tobytes() == array.flat[0].tobytes() * array.size:
        return f"{name} = np.full({array.shape}, {_literal(array.ravel()[:1])[1:-1]}, dtype={dtype})"
    line = f"{name} = np.array({_literal(array)}, dtype={dtype})"
    return textwrap.fill(line, 100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True)
class Failure:
    law: Law
    case: Case
    code: str
    tolerance: Tolerance
    expected: float | None = None
    given: float | None = None
    error: BaseException | None = None

    def reproducer(self) -> str:
        """A script that fails as the check did, once `fn` is the function under test."""
        lines = [_assignment(name, array) for name, array in self.case.arrays.items()]
        lines += [first_call(self.case), self.code] if self.code else [first_call(self.case)]
        if self.error is None:
            relative, absolute = self.tolerance
            lines.append(f"np.testing.assert_allclose(given, expected, rtol={relative!r}, atol={absolute!r})")
        body = "\n".join(lines)
        imports = {
            "ml_dtypes.": "import ml_dtypes",
            "np.": "import numpy as np",
            "with_layout(": "from infometrics.testing.strategies import with_layout",
        }
        return "\n".join([*(line for used, line in imports.items() if used in body), body])

    def message(self, seed: int) -> str:
        if self.error is None:
            assert self.expected is not None
            outcome = [
                f"expected: {self.expected!r} (give or take {self.tolerance.around(self.expected):.2g})",
                f"given:    {self.given!r}",
            ]
        else:
            # The text is the function's own: keep it to one line, and keep control codes off the terminal.
            text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", f"{type(self.error).__name__}: {self.error}")
            outcome = [f"raised:   {textwrap.shorten(text, 400)}"]
            if not self.code:
                outcome.insert(0, f"expected: {self.case.exact!r}")
        return "\n".join(
            [
                f'The law "{self.law.name}" fails for {self.case.task.metric}: {self.law.statement}.',
                *outcome,
                f"seed={seed} repeats this run. The smallest failing input found, with fn as your function:",
                "",
                self.reproducer(),
            ]
        )
