"""Test vectors as JSON, for implementations in other languages."""

import json
import math
from collections.abc import Iterable
from typing import Any

from ._laws import VALUE
from ._metrics import Case
from ._rounding import tolerance_of
from ._tasks import Task
from ._trials import for_each_drawn_case
from ._wide import wide_cases

# A reader of version 1 would take the padding's label for a class.
FORMAT_VERSION, PADDED_VERSION = 1, 2


def _strict(value: Any) -> Any:
    """JSON has no infinities, so they become the strings that most languages parse as such."""
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return {math.inf: "Infinity", -math.inf: "-Infinity"}.get(value, value)


def _vector(case: Case) -> dict[str, Any]:
    vector = {name: _strict(array.tolist()) for name, array in case.arrays.items()}
    if case.task.is_loss:
        vector["dtype"] = case.dtype
    tolerance = tolerance_of(VALUE, case).around(case.exact)
    return vector | {"expected": _strict(case.exact), "tolerance": tolerance}


def to_json(task: Task, cases: Iterable[Case], seed: int) -> str:
    """One vector a line, the shortest first, without repeats."""
    lines = sorted({json.dumps(_vector(case), allow_nan=False) for case in cases}, key=lambda s: (len(s), s))
    head = {
        "format": "infometrics-vectors",
        "version": FORMAT_VERSION,
        "metric": task.metric,
        "from_logits": task.from_logits,
        "seed": seed,
    }
    if task.ignore_index is not None:
        head |= {"version": PADDED_VERSION, "ignore_index": task.ignore_index}
    return json.dumps(head)[:-1] + ', "vectors": [\n' + ",\n".join(lines) + "\n]}\n"


def generate(task: Task, max_examples: int, seed: int, wide: bool = False) -> str:
    cases = list(wide_cases(task, seed)) if wide else []
    for_each_drawn_case(task, cases.append, max_examples, seed)
    return to_json(task, cases, seed)
