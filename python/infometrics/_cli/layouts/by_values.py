"""Checking the choices that names made against the values, and filling what no name filled."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from .. import names
from .candidates import Candidate, classes, scores
from .evidence import Evidence
from .forms.one import OneScore
from .layout import Layout
from .pool import Pool

_CANDIDATES: dict[str, Callable[[Evidence], Iterator[Candidate]]] = {
    "true": classes.truths,
    "pred": classes.decisions,
    "scores": scores.scores,
}


def checked_by_values(pool: Pool, layout: Layout) -> tuple[Layout, list[Candidate]]:
    """The layout, and the candidates that it took. A flag always stands."""
    options, taken = pool.options, []

    def fill(part: str, base: Layout) -> Layout | None:
        plain = [c for c in _CANDIDATES[part](Evidence(pool, base)) if c.is_plain]
        # A whole distribution wins over one number, and only that replaces what a name chose.
        whole = [c for c in plain if part != "scores" or not isinstance(c.choice, OneScore | str)]
        if len(plain := whole or plain * (base is layout)) != 1:
            return None
        pool.drop(plain[0].columns)
        taken.append(plain[0])
        return plain[0].fill(base)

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


def _has_only_a_confidence(evidence: Evidence) -> bool:
    scores = evidence.layout.scores
    return (
        len(evidence.classes) > 2 if isinstance(scores, OneScore) else evidence.layout.confidence is not None
    )
