"""Goes through a task's cases, and tries a function against the laws on each."""

import contextlib
import gc
import math
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import hypothesis
import numpy as np

from ._conventions import Tolerance
from ._drawn import cases
from ._failures import Failure, described
from ._journal import Journal
from ._laws import LAWS, NO_EXCEPTION, Law
from ._layouts import with_layout
from ._metrics import Case, Run
from ._rounding import rounding_behind, tolerance_of
from ._source import call_of_reference, first_call, inputs, with_imports
from ._streams import LARGE_BATCH, LONG_STREAM, STREAM_LAWS, STREAM_THAT_IS_KEPT, large_batches, plain_case
from ._tasks import Task
from ._wide import wide_cases


def laws_of(task: Task) -> list[Law]:
    laws = [law for law in (STREAM_LAWS if task.stream else LAWS) if law.applies(task)]
    return [law for law in laws if law.name in task.reference.laws] if task.reference else laws


def for_each_drawn_case(task: Task, visit: Callable[[Case], None], max_examples: int, seed: int) -> None:
    """Run Hypothesis with settings that no profile of the caller's alters."""

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=max_examples,
        backend="hypothesis",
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
        if case.headroom >= 1:
            visit(case)

    run()


def for_each_case(task: Task, visit: Callable[[Case], None], max_examples: int, seed: int) -> None:
    """The cheapest first, since a gross failure may end the search."""
    if task.stream:
        visit(plain_case(task, seed))
    for_each_drawn_case(task, visit, max_examples, seed)
    for case in wide_cases(task, seed):
        visit(case)
    if task.stream:
        visit(plain_case(task, seed, task.stream.max_rows or LONG_STREAM))


class StopSearching(BaseException):
    """Ends a run of Hypothesis, which would take an Exception for a failure to shrink."""


class BadReference(BaseException):
    """Carries a message out through Hypothesis."""


def _agree(given: float, expected: float, tolerance: Tolerance) -> bool:
    # NaN beside NaN is for the laws of value and range to report.
    both_nan = math.isnan(given) and math.isnan(expected)
    return both_nan or given == expected or abs(given - expected) <= tolerance.around(expected)


def _bytes_in_tensors() -> int:
    """PyTorch and its like have allocators of their own, which `tracemalloc` does not see."""
    objects, total = gc.get_objects(), 0
    tensor_types = {kind for kind in set(map(type, objects)) if hasattr(kind, "__dlpack__")}
    for tensor in (each for each in objects if type(each) in tensor_types):
        with contextlib.suppress(Exception):  # a sparse one, say, will not tell
            total += int(tensor.nbytes)
    return total


class Trials:
    """For each law, `held` counts the cases that it has held on, and `widest` is the widest one tried."""

    def __init__(self, fn: Callable[..., Any], journal: Journal) -> None:
        self.fn, self.journal = fn, journal
        self.held: Counter[str] = Counter()
        self.widest: Counter[str] = Counter()

    def failures(self, case: Case, laws: Iterable[Law]) -> Iterator[Failure]:
        """Every way in which the case breaks these laws, found as it is asked for."""
        if case.task.reference and not case.reference:
            case = replace(case, reference=partial(self._ask, case.task.reference.function, case))
            if math.isnan(case.exact):
                return
        if case.stream_rows and case.task.stream and not case.task.stream.max_rows and self._keeps_rows(case):
            case = replace(case, stream_rows=STREAM_THAT_IS_KEPT)
        setup = first_call(case)
        first, error = self._execute(case, setup, {"make" if case.task.stream else "fn": self.fn})
        if error is not None:
            if NO_EXCEPTION in laws:
                self._note_width(NO_EXCEPTION, case)
                yield Failure(NO_EXCEPTION, case, "", case.tolerance, error=error)
            return
        known: dict[str, Any] = {name: first[name] for name in ("make", "fn", "result") if name in first}
        for law in laws:
            scripts, holds = list(law.code(case)), True
            if scripts:
                self._note_width(law, case)
            for code in filter(None, scripts):
                if failure := self._failure(law, case, code, known, setup):
                    holds = False
                    yield failure
            self.held[law.name] += bool(scripts) and holds

    def _note_width(self, law: Law, case: Case) -> None:
        self.widest[law.name] = max(self.widest[law.name], case.width)

    def _failure(self, law: Law, case: Case, code: str, known: dict[str, Any], setup: str) -> Failure | None:
        tolerance = tolerance_of(law, case)
        names, error = self._execute(case, code, known, f"{setup}\n")
        if error is not None:
            return Failure(law, case, code, tolerance, error=error)
        expected, given = float(names["expected"]), float(names["given"])
        if _agree(given, expected, tolerance):
            return None
        rounding = rounding_behind(law, case, expected, given)
        return Failure(law, case, code, tolerance, expected, given, rounding=rounding)

    def _keeps_rows(self, case: Case) -> bool:
        """Such an accumulator has no counter to stall, and may copy all its rows at every update."""

        def memory_after(batches: int) -> int:
            _names_keep_it_alive = self._execute(case, large_batches(case, batches), {"make": self.fn})
            gc.collect(1)
            return tracemalloc.get_traced_memory()[0] + _bytes_in_tensors()

        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        try:
            few = memory_after(1)
            return memory_after(3) - few > 4 * LARGE_BATCH
        finally:
            if not was_tracing:
                tracemalloc.stop()

    def _ask(self, reference: Callable[..., Any], case: Case, runs: list[Run] | None) -> float:
        choice, each = "", "{}"
        if runs:
            parts = (f"np.arange({run.start}, {run.stop}).repeat({run.times})" for run in runs)
            choice, each = f"rows = np.concatenate([{', '.join(parts)}])\n", "{}[rows]"
        errors = []
        for arrays in case.task.framework.for_a_reference:
            code = f"{choice}expected = {call_of_reference(case, reference, arrays, each)}"
            names, error = self._execute(case, code, {"reference": reference})
            if error is None:
                return float(names["expected"])
            errors.append((error, code))
        raised = ", and on the other kind of array ".join(described(error) for error, _ in errors)
        error, code = errors[0]
        script = with_imports(f"{inputs(case)}\n{code}")
        raise BadReference(
            f"the reference raised {raised}. It must give a number, or NaN to pass over an input such as "
            f"this:\n\n{script}"
        ) from error

    def _execute(
        self, case: Case, code: str, known: dict[str, Any], earlier: str = ""
    ) -> tuple[dict[str, Any], BaseException | None]:
        """Run lines on fresh copies of the arrays; give the names they set, and what they raised."""
        framework = case.task.framework
        names = {"np": np, framework.alias: framework.load(), "with_layout": with_layout, **known}
        names |= {name: array.copy() for name, array in case.arrays.items()}
        self.journal.record(case, earlier + code)
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                exec(compile(code, self.journal.label, "exec"), names)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in an extension is not an Exception
            return names, error
        return names, None
