"""Which convention a function that fails would pass. None is named without a run that shows it."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ._conventions import NAMED, Convention, loss_tolerance
from ._failures import Failure
from ._frameworks import JAX, NUMPY
from ._metrics import Case
from ._rounding import Rounding
from ._search import Search, Survey
from ._tasks import NI, Task
from ._trials import Trials

MODEST_LOGIT = 1000.0
HEADROOM = 3  # so that the tolerance serves other seeds too
USELESS_TOLERANCE = 1.0


def advice(search: Search, survey: Survey) -> str:
    """A sentence or two about a survey that found failures, or nothing."""
    name = next((name for name, task in _named_tasks(search.task) if _passes(search, survey, task)), None)
    option = f'convention="{name}" (--convention {name})'
    if survey.gross:
        because = "which allows for this result or does not try this input"
        return f"It passes with {option}, {because}. Use that only if it is deliberate." if name else ""
    passing = option if name else _looser_options(search, survey)
    verdict = f"It passes with {passing}." if passing else "No tolerance that is of any use would pass it."
    return f"No result in this run is off by more than rounding. {verdict}"


def _named_tasks(task: Task) -> Iterator[tuple[str, Task]]:
    """The stricter first. None brings new kinds of input, which could crash the function."""
    if task.convention == NAMED["torch"] and task.framework is not NUMPY and not task.reference:
        yield "jax", replace(task, convention=NAMED["jax"])
    if task.convention == NAMED["exact"] and not task.reference:
        names = ["torch", "sklearn"] if task.is_loss else ["sklearn", "torch"]
        for name in ["jax"] if task.framework is JAX else names:
            if (other := replace(task, convention=NAMED[name])).widest == task.widest:
                yield name, other


def _passes(search: Search, survey: Survey, task: Task) -> bool:
    # Another convention draws other cases, and might miss a rare fault by luck.
    if not all(_excuses(search, task, failure) for failure in survey.gross):
        return False
    return not replace(search, task=task).survey(until=lambda failure: True).broken


def _excuses(search: Search, task: Task, failure: Failure) -> bool:
    def fails(case: Case) -> bool:
        return any(Trials(search.fn, search.journal).failures(case, [failure.law]))

    if not fails(failure.case):
        return False
    if not _admits(task, failure.case) or (task.every_class and failure.error is not None):
        return True
    layouts = tuple(layout for layout in failure.case.layouts if layout in task.layouts)
    return not fails(replace(failure.case, task=task, layouts=layouts))


def _admits(task: Task, case: Case) -> bool:
    if not task.is_loss:
        return True
    if replace(case, task=task).headroom < 1:
        return False
    largest = max(np.abs(case.arrays[name].astype(np.float64)).max() for name in case.score_names)
    return case.dtype in [dtype.name for dtype in task.dtypes] and largest <= task.convention.max_logit


def _looser_options(search: Search, survey: Survey) -> str | None:
    task, changes = search.task, dict[str, Any]()
    if survey.refused_layouts:
        accepted = tuple(name for name in task.convention.layouts if name not in survey.refused_layouts)
        changes["layouts"] = accepted or ("c",)
    if survey.roundings & {Rounding.LARGE_LOGITS, Rounding.OVERFLOW}:
        # No tolerance covers these, so the input must be tamer.
        if task.from_logits:
            changes["max_logit"] = min(MODEST_LOGIT, task.convention.max_logit)
        wide = tuple(dtype.name for dtype in task.dtypes if dtype.itemsize > 2)
        if task.chosen_dtypes is None and wide and survey.largest_miss.keys() - set(wide):
            changes["dtypes"] = wide
        tamer = replace(search, task=replace(task, convention=replace(task.convention, **changes)))
        survey = tamer.survey(until=lambda failure: failure.is_gross)
        if survey.gross or Rounding.OVERFLOW in survey.roundings:
            return None

    needed = {dtype: _power_of_ten_above(HEADROOM * miss) for dtype, miss in survey.largest_miss.items()}
    if max(needed.values(), default=0) >= USELESS_TOLERANCE:
        return None
    if task.reference:
        relative, absolute = (
            max([bound, *needed.values()]) for bound in loss_tolerance(task.convention, "float64")
        )
        limits = f", convention={_written(task.reference.convention, changes)}" if changes else ""
        return f"rtol={relative!r}, atol={absolute!r}{limits}"
    return f"convention={_written(task.convention, changes | _tolerances(task, needed))}"


def _power_of_ten_above(miss: float) -> float:
    """No less than 1e-15, since another seed will find a miss of an epsilon where this one found less."""
    return float(f"1e{math.ceil(math.log10(max(miss, 1e-15)))}")


def _tolerances(task: Task, needed: dict[str, float]) -> dict[str, Any]:
    convention = task.convention
    if not task.is_loss:
        names = ("information_rtol", "ni_atol" if task.metric == NI else "information_atol")
        return {name: max([getattr(convention, name), *needed.values()]) for name in names}
    changes = {}
    for place, name in enumerate(("rtol", "atol")):
        own = {dtype.name: loss_tolerance(convention, dtype.name)[place] for dtype in task.dtypes}
        wider = {dtype: share for dtype, share in needed.items() if share > own[dtype]}
        if wider:
            changes[name] = wider if getattr(convention, name) is None else own | wider
    return changes


def _written(convention: Convention, changes: dict[str, Any]) -> str:
    """The changed convention as Python."""
    name = next((name for name, named in NAMED.items() if named == convention), "exact")
    changed = replace(convention, **changes)
    options = ", ".join(
        f"{field.name}={getattr(changed, field.name)!r}"
        for field in fields(changed)
        if getattr(changed, field.name) != getattr(NAMED[name], field.name)
    )
    if name == "exact":
        return f"Convention({options})"
    return f'dataclasses.replace(Convention.named("{name}"), {options})'
