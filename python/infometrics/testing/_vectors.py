"""Test vectors as JSON, for implementations in other languages."""

import json
import math
from collections.abc import Iterable
from typing import Any

from ._metrics import Case
from ._tasks import Task
from ._trials import for_each_drawn_case
from ._wide import wide_cases

FORMAT_VERSION = 1


def _strict(value: Any) -> Any:
    """JSON has no infinities, so they become the strings that most languages parse as such."""
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return {math.inf: "Infinity", -math.inf: "-Infinity"}.get(value, value)


def _vector(case: Case) -> dict[str, Any]:
    vector = {name: _strict(array.tolist()) for name, array in case.arrays.items()}
    if case.task.is_loss:
        vector["dtype"] = case.dtype
    return vector | {"expected": _strict(case.exact), "tolerance": case.tolerance.around(case.exact)}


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
    return json.dumps(head)[:-1] + ', "vectors": [\n' + ",\n".join(lines) + "\n]}\n"


def generate(task: Task, max_examples: int, seed: int, wide: bool = False) -> str:
    cases = list(wide_cases(task, seed)) if wide else []
    for_each_drawn_case(task, cases.append, max_examples, seed)
    return to_json(task, cases, seed)
