"""The search for the smallest case that breaks each law."""

import contextlib
import math
import secrets
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import hypothesis
import numpy as np

from ._conventions import Tolerance
from ._failures import Failure
from ._laws import LAWS, NO_EXCEPTION, Law, first_call
from ._layouts import with_layout
from ._metrics import Case, Task, cases

MAX_EXAMPLES = 300
MAX_SHRINKS = 1000


class _Broken(Exception):
    """Tells Hypothesis that a case fails."""


class _Enough(BaseException):
    """Ends the shrinking. Hypothesis would take an Exception for one more failure."""


def choose_seed(seed: int | None) -> int:
    return secrets.randbelow(1 << 32) if seed is None else seed


def for_each_case(task: Task, visit: Callable[[Case], None], max_examples: int, seed: int) -> None:
    """Run Hypothesis with settings that no profile of the caller's alters."""
    if max_examples < 1:
        raise ValueError(f"max_examples must be at least 1, not {max_examples}")

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=max_examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(cases(task))
    def run(case: Case) -> None:
        visit(case)

    run()


def _execute(code: str, case: Case, **names: Any) -> tuple[dict[str, Any], BaseException | None]:
    """Run a law's lines on fresh copies of the arrays; give the names they set, and what they raised."""
    names |= {"np": np, "with_layout": with_layout} | {name: a.copy() for name, a in case.arrays.items()}
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            exec(code, names)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in an extension is not an Exception
        return names, error
    return names, None


def _agree(given: float, expected: float, tolerance: Tolerance) -> bool:
    # NaN beside NaN is for the laws of value and range to report.
    both_nan = math.isnan(given) and math.isnan(expected)
    return both_nan or given == expected or abs(given - expected) <= tolerance.around(expected)


class Search:
    """Tries a function against the laws of its task. `tried` counts the cases that each law has held on."""

    def __init__(
        self,
        fn: Callable[..., Any],
        task: Task,
        max_examples: int,
        seed: int | None,
        max_shrinks: int = MAX_SHRINKS,
    ) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be a function, not {type(fn).__name__}")
        self.fn, self.task, self.max_examples, self.max_shrinks = fn, task, max_examples, max_shrinks
        self.seed = choose_seed(seed)
        self.laws = [law for law in LAWS if law.applies(task)]
        self.tried: Counter[str] = Counter()

    def failures(self) -> Iterator[Failure]:
        """One failure for each broken law, found as it is asked for."""
        pending = list(self.laws)
        while pending and (failure := self._smallest_failure(pending)):
            pending.remove(failure.law)
            yield failure

    def _smallest_failure(self, laws: list[Law]) -> Failure | None:
        found: list[Failure] = []
        shrinks = 0
        self.tried.clear()

        def visit(case: Case) -> None:
            nonlocal shrinks
            # Once a law is broken, stay with it: shrinking would otherwise wander between faults.
            failure = self._try(case, [found[0].law] if found else laws)
            if failure:
                found.append(failure)
            shrinks += bool(found)
            if shrinks > self.max_shrinks:
                raise _Enough
            if failure:
                raise _Broken

        # A function with state or randomness fails only sometimes, which is no less a failure.
        with contextlib.suppress(_Broken, _Enough, hypothesis.errors.Flaky):
            for_each_case(self.task, visit, self.max_examples, self.seed)
        return min(reversed(found), key=lambda f: sum(a.size for a in f.case.arrays.values()), default=None)

    def _try(self, case: Case, laws: list[Law]) -> Failure | None:
        first, error = _execute(first_call(case), case, fn=self.fn)
        if error is not None:
            return (
                Failure(NO_EXCEPTION, case, "", case.tolerance, error=error) if NO_EXCEPTION in laws else None
            )
        for law in laws:
            scripts = list(law.code(case))
            for code in filter(None, scripts):
                tolerance = Tolerance(*(law.slack * bound for bound in case.tolerance))
                names, error = _execute(code, case, fn=self.fn, result=first["result"])
                if error is not None:
                    return Failure(law, case, code, tolerance, error=error)
                expected, given = float(names["expected"]), float(names["given"])
                if not _agree(given, expected, tolerance):
                    return Failure(law, case, code, tolerance, expected, given)
            self.tried[law.name] += bool(scripts)
        return None
