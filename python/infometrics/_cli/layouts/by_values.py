"""Checking the choices that names made against the values, and filling what no name filled."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .. import names
from .candidates import Candidate, classes, scores
from .evidence import Evidence, relation_to
from .forms.one import OneScore, is_plainly_confidence
from .layout import Layout
from .pool import Pool

_FEWEST_ROWS = 10
_CANDIDATES: dict[str, Callable[[Evidence], Iterator[Candidate]]] = {
    "true": classes.truths,
    "pred": classes.decisions,
    "scores": scores.scores,
}


def checked_by_values(pool: Pool, layout: Layout) -> tuple[Layout, list[Candidate]]:
    """The layout, and the candidates that it took. A flag always stands."""
    options = pool.options
    taken: list[Candidate] = []

    def fill(part: str, base: Layout) -> Layout | None:
        plain = [c for c in _CANDIDATES[part](Evidence(pool, base)) if c.is_plain]
        # A whole distribution wins over one number, and only that replaces what a name chose.
        whole = [c for c in plain if part != "scores" or not isinstance(c.choice, OneScore | str)]
        if len(plain := whole or plain * (base is layout)) != 1:
            return None
        pool.drop(plain[0].columns)
        taken.append(plain[0])
        return plain[0].fill(base)

    if answer := _as_answer(Evidence(pool, layout)):
        taken += answer
        layout = answer[1].fill(answer[0].fill(replace(layout, true=None, scores=None)))
    if layout.true and not options.true and not Evidence(pool, layout).is_consistent:
        layout = fill("true", replace(layout, true=None)) or layout
    if layout.pred and not options.pred and not Evidence(pool, replace(layout, scores=None)).is_consistent:
        layout = fill("pred", replace(layout, pred=None)) or layout
    if not options.score and not options.confidence and _has_only_a_confidence(Evidence(pool, layout)):
        layout = fill("scores", replace(layout, scores=None, confidence=None)) or layout
    # Each part that is found is evidence for the others.
    for _ in range(2):
        before = layout
        for part in ("true", "scores", "pred"):
            if getattr(layout, part) is None and not (part == "scores" and layout.confidence):
                layout = fill(part, layout) or layout
        if layout is before:
            break
    return layout, taken


def unused(evidence: Evidence) -> list[Candidate]:
    """For the parts that no flag has settled, nor for the truth a name that can mean nothing else."""
    options, true = evidence.options, evidence.layout.true
    is_settled = {
        "true": options.true or (true and names.is_one_of(true.name, names.TRUE)),
        "pred": options.pred or (options.is_for_rule and not evidence.layout.confidence),
        "scores": options.score or options.confidence,
    }
    return [c for part, find in _CANDIDATES.items() if not is_settled[part] for c in find(evidence)]


def _as_answer(evidence: Evidence) -> list[Candidate]:
    """`label` and `score` are also what many a model calls its decision and its confidence."""
    layout, options = evidence.layout, evidence.options
    true, scores = layout.true, layout.scores
    if options.true or options.score or options.logits or layout.pred or not isinstance(scores, OneScore):
        return []
    if not true or evidence.truth is None or not names.is_one_of(true.name, names.PERHAPS_DECISION):
        return []
    values, truths = evidence.values.numbers(scores.name), evidence.truths
    if len(truths) > 2:
        is_plain = len(values) >= _FEWEST_ROWS and bool(((values >= 1 / len(truths)) & (values <= 1)).all())
    else:
        is_plain = is_plainly_confidence(values, evidence.truth)
        # Where one class is common, its probability may never be below a half either. But that is about
        # as high as the class's share, or at least higher where the class is true.
        if is_plain and (seen := evidence.glimpse):
            gap = np.nanmean(values) - np.mean(evidence.truth == seen.classes[1])
            is_plain = gap > 0.15 and relation_to(seen, evidence.truth, truths).share < 0.65
    if not is_plain or any(candidate.is_plain for candidate in classes.decisions(evidence)):
        return []
    return [Candidate("pred", true.name, (true.name,)), Candidate("confidence", scores.name, (scores.name,))]


def _has_only_a_confidence(evidence: Evidence) -> bool:
    scores = evidence.layout.scores
    return (
        len(evidence.classes) > 2 if isinstance(scores, OneScore) else evidence.layout.confidence is not None
    )
