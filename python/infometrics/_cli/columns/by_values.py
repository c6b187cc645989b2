"""Checking the choices that names made against the values, and filling what no name filled."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import names
from .candidates import Candidate, classes, scores
from .evidence import Evidence, relation_to
from .forms.one import OneScore, is_plainly_confidence
from .layout import Layout
from .pool import Pool
from .values import CLEAR

_FEWEST_ROWS = 10
_CANDIDATES: dict[str, Callable[[Evidence], Iterator[Candidate]]] = {
    "true": classes.truths,
    "pred": classes.decisions,
    "scores": scores.scores,
}


class ByValues:
    """Changes a layout only where the values leave no doubt. A flag always stands."""

    def __init__(self, pool: Pool, layout: Layout) -> None:
        self._pool, self._options, self.layout = pool, pool.options, layout
        self.taken: list[Candidate] = []
        self._demote_label()
        self._replace_misfits()
        # Each part that is found is evidence for the others.
        for _ in range(2):
            before = self.layout
            for part in ("true", "scores", "pred"):
                if getattr(self.layout, part) is None and not (part == "scores" and self.layout.confidence):
                    self._fill(part)
            if self.layout is before:
                break
            self._replace_misfits()

    def _fill(self, part: str, **emptied: Any) -> bool:
        """With the one plain candidate, if there is just one. It may replace the `emptied` parts."""
        base = replace(self.layout, **emptied)
        released = [name for name in self.layout.columns if name not in base.columns]
        with self._pool.lent(released if part == "scores" else []):
            plain = [c for c in _CANDIDATES[part](Evidence(self._pool, base)) if c.is_plain]
        # A whole distribution wins over one number, and only that replaces the scores that a name chose.
        whole = [c for c in plain if part != "scores" or not isinstance(c.choice, OneScore | str)]
        if len(plain := whole or plain * (not emptied)) != 1:
            return False
        self._take(base, plain[0])
        return True

    def _take(self, base: Layout, *candidates: Candidate) -> None:
        self.layout = base
        for candidate in candidates:
            self._pool.drop(candidate.columns)
            self.layout = candidate.fill(self.layout)
        self.taken = [c for c in self.taken if getattr(self.layout, c.part) is c.choice] + list(candidates)

    def _replace_misfits(self) -> None:
        pool, options = self._pool, self._options
        if not options.score and not options.confidence and _lacks_classes(Evidence(pool, self.layout)):
            self._fill("scores", scores=None, confidence=None)
        if self.layout.true and not options.true and not Evidence(pool, self.layout).is_consistent:
            self._fill("true", true=None)
        without_scores = Evidence(pool, replace(self.layout, scores=None))
        if self.layout.pred and not options.pred and not without_scores.is_consistent:
            self._fill("pred", pred=None)

    def _demote_label(self) -> None:
        """`label` is also what many a model calls its decision, with `score` for its confidence."""
        layout, evidence = self.layout, Evidence(self._pool, self.layout)
        if not evidence.truth_may_be_answer or any(c.is_plain for c in classes.decisions(evidence)):
            return
        assert layout.true is not None
        assert evidence.truth is not None
        decision = Candidate("pred", layout.true.name, (layout.true.name,))
        if isinstance(layout.scores, OneScore) and _is_its_confidence(evidence, layout.scores.name):
            confidence = Candidate("confidence", layout.scores.name, (layout.scores.name,))
            self._take(replace(layout, true=None, scores=None), decision, confidence)
        elif layout.scores is None or evidence.follows_scores(evidence.truth, evidence.classes):
            rivals = [
                c for c in classes.truths(evidence) if names.has_word(c.words[0], names.SURE_TRUTH_HINTS)
            ]
            if len(rivals) == 1:
                self._take(layout, decision, rivals[0])


def unused(evidence: Evidence) -> list[Candidate]:
    """For the parts that no flag has settled, nor for the truth a name that can mean nothing else."""
    options, true = evidence.options, evidence.layout.true
    is_settled = {
        "true": options.true or (true and names.is_one_of(true.name, names.TRUE)),
        "pred": options.pred or (options.is_for_rule and not evidence.layout.confidence),
        "scores": options.score or options.confidence,
    }
    return [c for part, find in _CANDIDATES.items() if not is_settled[part] for c in find(evidence)]


def _is_its_confidence(evidence: Evidence, name: str) -> bool:
    """Whether a lone score is plainly about the column that was taken for the truth."""
    assert evidence.truth is not None
    values, truths = evidence.values.numbers(name), evidence.truths
    if evidence.options.score or evidence.options.logits:
        return False
    if len(truths) > 2:
        return len(values) >= _FEWEST_ROWS and bool(((values >= 1 / len(truths)) & (values <= 1)).all())
    if not is_plainly_confidence(values, evidence.truth):
        return False
    if not (seen := evidence.glimpse):
        return True
    # A probability may never be below a half either, if its class is common or the log keeps only the likely
    # rows. But it is about as high as the class's share, or at least higher where the class is true.
    gap = np.nanmean(values) - np.mean(evidence.truth == seen.classes[1])
    relation = relation_to(seen, evidence.truth, truths)
    if gap <= 0.15:
        return False
    if any(rival.beats for rival in classes.truths(evidence)):
        return True
    is_enough = len(values) >= 10 * _FEWEST_ROWS or all(isinstance(label, str) for label in truths)
    return is_enough and relation.share < 0.65 and (relation.share < 0.55 or relation.strength < CLEAR)


def _lacks_classes(evidence: Evidence) -> bool:
    """Whether what a name chose cannot be the whole of the scores."""
    form, values = evidence.layout.scores, evidence.values
    if form is None:
        return evidence.layout.confidence is not None
    if isinstance(form, OneScore):
        return len(evidence.classes) not in (1, 2)
    is_probabilities = form.has_number_cells and not evidence.options.logits
    return is_probabilities and not values.sum_to_one(form.columns)
