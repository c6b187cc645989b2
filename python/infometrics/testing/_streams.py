"""The laws of an accumulator. Each writes a short program of updates and merges over a case's rows."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from ._drawn import fitting
from ._laws import LAWS, NO_EXCEPTION, Law
from ._metrics import Case, Run
from ._source import assignment, literal, new_accumulator, update, variables
from ._tasks import BINARY_CROSS_ENTROPY, CROSS_ENTROPY, ENTROPY, KL_DIVERGENCE, Task
from ._wide import built_case

# Adding 1 to a float32 does nothing from 2²⁴ on. Each update can then lose 2⁻²⁴ of the total at most, so it
# takes many for the loss to stand clear of ordinary rounding.
SINGLE_UPDATES = 1 << 15
LONG_STREAM = (1 << 24) + SINGLE_UPDATES
LARGE_BATCH = 1 << 16
STREAM_THAT_IS_KEPT = 1 << 14


class _Program:
    """Lines that drive accumulators, and the rows that each accumulator has had."""

    def __init__(self, case: Case, purpose: str, names: str = "a") -> None:
        self.case, self.rng = case, Random(f"{purpose} {case.program}")
        self.lines = [f"{name} = {new_accumulator(case)}" for name in names]
        self.held: dict[str, list[Run]] = {name: [] for name in names}

    def update(self, name: str, start: int, stop: int) -> None:
        self.lines.append(update(self.case, name, f"{{}}[{start}:{stop}]"))
        if stop > start:
            self.held[name].append(Run(start, stop))

    def update_with_all(self, name: str) -> None:
        self.update(name, 0, self.case.rows)

    def update_at_random(self, name: str, batches: int = 1) -> None:
        """Shares of the rows are drawn, so that a program stays the same while its case shrinks."""
        for _ in range(batches):
            start = int(self.rng.random() * self.case.rows)
            more = int(self.rng.choice([0, self.rng.random()]) * (self.case.rows - start))
            self.update(name, start, start + 1 + more)

    def update_repeatedly(self, name: str, row: int, batch: int, updates: int) -> None:
        batches = variables(self.case, f"np.repeat({{}}[{row}:{row + 1}], {batch}, axis=0)")
        if updates and batch:
            self.lines += [
                f"{variables(self.case, '{}_batch')} = {batches}",
                f"for _ in range({updates}):",
                f"    {update(self.case, name, '{}_batch')}",
            ]
            self.held[name].append(Run(row, row + 1, batch * updates))

    def merge(self, name: str, other: str) -> None:
        self.lines.append(f"{name}.merge({other})")
        self.held[name] += self.held[other]

    def checked(self, name: str) -> Iterator[str]:
        """The program so far, ending in a test of one accumulator, unless its value is undefined."""
        if self.held[name] and not math.isnan(exact := self.case.exact_of(self.held[name])):
            yield "\n".join([*self.lines, f"expected = {literal(exact)}", f"given = float({name}.compute())"])


def _separate_instances(case: Case) -> Iterator[str]:
    program = _Program(case, "instances", "ab")
    program.update_with_all("a")
    program.update("b", 0, 1)
    yield "\n".join(
        [*program.lines, f"c = {new_accumulator(case)}", "expected = result", "given = float(a.compute())"]
    )


def _batching(case: Case) -> Iterator[str]:
    program = _Program(case, "batching")
    program.update_with_all("a")
    program.update("a", 0, 1)
    yield from program.checked("a")
    program = _Program(case, "batching")
    program.update_at_random("a", program.rng.randint(2, 8))
    yield from program.checked("a")


def _empty_batches(case: Case) -> Iterator[str]:
    program = _Program(case, "empty")
    for _ in range(2):
        program.update("a", 0, 0)
        program.update_with_all("a")
    program.update("a", 0, 0)
    yield from program.checked("a")


def _repeated_compute(case: Case) -> Iterator[str]:
    program = _Program(case, "compute")
    program.update_with_all("a")
    program.lines += ["a.compute()"] * 2
    yield from program.checked("a")
    program.update_at_random("a")
    yield from program.checked("a")


def _merging(case: Case) -> Iterator[str]:
    """A plain merge, one after `compute()`, and then a random tree of them, whose leaves may be empty."""
    for computes in (0, 1):
        program = _Program(case, "merging", "ab")
        program.update_with_all("a")
        program.lines += ["a.compute()"] * computes
        program.update("b", 0, 1)
        program.merge("a", "b")
        yield from program.checked("a")

    names = list("abcde"[: 2 + case.program % 4])
    program = _Program(case, "merging", "".join(names))
    program.update_with_all("a")
    for name in names[1:]:
        program.update_at_random(name, program.rng.randrange(3))
    while len(names) > 1:
        program.rng.shuffle(names)
        program.merge(names[0], names.pop())
    yield from program.checked(names[0])
    program.update_at_random(names[0])
    yield from program.checked(names[0])


def _merged_argument(case: Case) -> Iterator[str]:
    """An empty accumulator may be tempted to take over the other's arrays, so both kinds are tried."""
    for batches in (1, 0):
        program = _Program(case, "argument", "ab")
        program.update_at_random("a", batches)
        program.update_with_all("b")
        program.merge("a", "b")
        yield from program.checked("b")
        program.update("a", 0, 1)
        program.update("b", case.rows - 1, case.rows)
        yield from program.checked("b")
        yield from program.checked("a")


def _long_stream(case: Case) -> Iterator[str]:
    """Large batches of the first row fill the totals, and then single rows must still count."""
    if not case.stream_rows:
        return
    singles = min(SINGLE_UPDATES, case.stream_rows // 2)
    bulk = case.stream_rows - singles
    # A table has a counter for each cell, so there the single rows go to the full one.
    filled, single = ({0: bulk}, 1) if case.task.is_loss else ({0: bulk, 1: bulk // 4, 2: bulk // 2}, 0)
    program = _Program(case, "long")
    for row, rows in filled.items():
        program.update_repeatedly("a", row, LARGE_BATCH, rows // LARGE_BATCH)
        program.update_repeatedly("a", row, rows % LARGE_BATCH, 1)
    program.update_repeatedly("a", single, 1, singles)
    yield from program.checked("a")


def large_batches(case: Case, count: int) -> str:
    """Lines that give an accumulator fresh arrays, which stay in memory only if it keeps them."""
    batch = f"np.repeat({{}}[:1], {LARGE_BATCH}, axis=0)"
    return f"a = {new_accumulator(case)}\nfor _ in range({count}):\n    {update(case, 'a', batch)}"


def _merges(task: Task) -> bool:
    return task.stream is not None and task.stream.merges


# Shared state spoils every later result, so it is looked for first.
STREAM_LAWS = (
    NO_EXCEPTION,
    Law("separate instances", "accumulators share no state", _separate_instances),
    *(law for law in LAWS if law.name in ("value", "range", "no side effects", "layout")),
    Law("batching", "every row counts equally, whatever the size of its batch", _batching, slack=1),
    Law("empty batches", "a batch of no rows changes nothing", _empty_batches, slack=1),
    Law("repeated compute", "compute() changes nothing, and later rows count", _repeated_compute, slack=1),
    Law("merging", "merges in any order give the value of all the rows", _merging, _merges, slack=1),
    Law(
        "merged argument",
        "merge leaves its argument unchanged and separate",
        _merged_argument,
        _merges,
        slack=1,
    ),
    Law("long stream", "a row still counts after millions of others", _long_stream, slack=1),
)

# The second row's loss is about 0.4 of the first's, so a stalled sum or count shows, and so do both.
# Both classes occur, since a caller's own metric may be undefined for one.
_PLAIN_ROWS: dict[str, dict[str, list[Any]]] = {
    CROSS_ENTROPY: {"y_score": [[0.75, 0.25], [0.5625, 0.4375]]},
    BINARY_CROSS_ENTROPY: {"y_score": [0.25, 0.4375]},
    ENTROPY: {"p": [[0.5, 0.5], [0.921875, 0.078125]]},
    KL_DIVERGENCE: {"p": [[0.875, 0.125], [0.625, 0.375]], "q": [[0.25, 0.75], [0.25, 0.75]]},
}


def plain_case(task: Task, seed: int, stream_rows: int = 0) -> Case:
    """A few ordinary rows of two classes, in float32 where that is tried, since totals may take its type."""
    labels = fitting(task, task.convention.label_dtypes[0], 2)
    if task.is_loss:
        dtype = np.dtype(np.float32) if np.float32 in task.dtypes else task.dtypes[0]
        y_true = np.array([1, 0], dtype if task.has_float_targets else labels)
        arrays = {"y_true": y_true} if "y_score" in _PLAIN_ROWS[task.metric] else {}
        for name, rows in _PLAIN_ROWS[task.metric].items():
            values = np.array(rows)
            if task.from_logits:
                values = np.log(values / (1 - values)) if values.ndim == 1 else np.log(values)
                values = np.clip(values, -task.convention.max_logit, task.convention.max_logit)
            arrays[name] = values.astype(dtype)
    else:
        arrays = {"y_true": np.array([0, 1, 1], labels), "y_pred": np.array([0, 0, 1], labels)}
    lines = [assignment(name, array) for name, array in arrays.items()]
    return built_case(task, Random(str(seed)), lines, stream_rows)
