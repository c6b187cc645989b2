"""From the options of a check with a reference, or of an accumulator, to its task."""

import contextlib
import inspect
import numbers
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from numpy.typing import DTypeLike

from ._conventions import Convention
from ._tasks import (
    BINARY_CROSS_ENTROPY,
    CROSS_ENTROPY,
    ENTROPY,
    NI,
    Reference,
    Stream,
    Task,
    make_task,
    require_one_of,
    whole_number,
)

_INPUTS = {
    "probabilities": CROSS_ENTROPY,
    "logits": CROSS_ENTROPY,
    "binary": BINARY_CROSS_ENTROPY,
    "decisions": NI,
}


def require_function(name: str, fn: object) -> None:
    if not callable(fn):
        raise TypeError(f"{name} must be a function, not {type(fn).__name__}")


def _bound(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def task_with_reference(
    reference: Callable[..., Any],
    inputs: str | None,
    *,
    rtol: float | None,
    atol: float,
    laws: Iterable[str],
    convention: str | Convention | None,
    dtypes: Iterable[DTypeLike] | None,
    max_classes: int,
    framework: str,
) -> Task:
    require_function("reference", reference)
    metric = _INPUTS[require_one_of("inputs", inputs, _INPUTS)]
    rtol, atol = _bound("rtol", rtol), _bound("atol", atol)
    if convention is None:
        convention = Convention(dtypes=("float32", "float64"))
    task = make_task(metric, convention, dtypes, max_classes, framework, from_logits=inputs == "logits")
    limits = replace(task.convention, rtol=rtol, atol=atol, information_rtol=rtol, ni_atol=atol)
    return replace(task, convention=limits, reference=Reference(reference, frozenset(laws), task.convention))


def streamed(task: Task, make: Callable[[int], Any], max_rows: int | None) -> Task:
    if max_rows is not None:
        max_rows = whole_number("max_rows", max_rows, 8, 1 << 40)
    merges = needs_labels = False
    with contextlib.suppress(Exception):  # the check itself reports a `make` that fails
        sample = make(2)
        merges = getattr(sample, "merge", None) is not None
        task = task.fitted_to(sample.update)
        parameters = list(inspect.signature(sample.update).parameters.values())
        second = parameters[1] if task.metric == ENTROPY and len(parameters) > 1 else None
        if second is not None and second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD):
            needs_labels = second.default is second.empty
    return replace(task, stream=Stream(max_rows, merges, needs_labels))
