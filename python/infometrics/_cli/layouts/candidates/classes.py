"""The unused columns that could be the truth or the decisions."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ... import names
from ..aliases import as_negative_and_positive
from ..evidence import Evidence
from ..forms.one import OneScore
from ..truth import OneHotLists, Truth
from ..truth_finder import one_hot_families
from ..values import CLEAR, FAINT, Relation
from . import Candidate


def truths(evidence: Evidence) -> Iterator[Candidate]:
    one_hot = [] if evidence.layout.true else list(_one_hot_truths(evidence))
    yield from one_hot
    is_lone = isinstance(evidence.layout.scores, OneScore) and len(evidence.classes) > 2
    for name, classes, labels in evidence.class_columns(
        evidence.model_classes or (set() if is_lone else evidence.classes)
    ):
        is_hinted, relation = evidence.hints_truth(name), evidence.relation(labels, classes)
        is_answer = evidence.hints_decision(name) or (
            not is_hinted and evidence.follows_scores(labels, classes)
        )
        if is_answer or evidence.is_copy(labels, classes) or not (is_hinted or relation.may_be_real):
            continue
        if any(name in candidate.columns for candidate in one_hot):
            continue
        # Any feature may hold 0 and 1, but hardly the names of the classes, and some logs have no features.
        is_telling = bool(evidence.model_classes) and not as_negative_and_positive(classes)
        least = 0 if is_hinted else FAINT if is_telling else CLEAR if _is_alone(evidence, name) else math.inf
        yield Candidate(
            "true", Truth(name), (name,), relation.strength >= least, beats=_beaten(evidence, relation)
        )


def _one_hot_truths(evidence: Evidence) -> Iterator[Candidate]:
    pool, values, classes = evidence.pool, evidence.values, evidence.classes
    found: list[Truth] = [
        OneHotLists(values.sample[c])
        for c in pool.judged
        if values.is_packed(c) and OneHotLists.holds(values.sample[c])
    ]
    for truth in found + (one_hot_families(pool, classes) if classes else []):
        labels = values.as_spelt(values.labels_of(truth.read(values.sample)), classes)
        is_hinted, relation = evidence.hints_truth(truth.name), evidence.relation(labels, classes)
        is_answer = evidence.is_copy(labels, set()) or evidence.follows_scores(labels, classes)
        if is_hinted or (relation.may_be_real and not is_answer and not evidence.hints_decision(truth.name)):
            yield Candidate("true", truth, (truth.name,), is_hinted or relation.strength > FAINT)


def _beaten(evidence: Evidence, relation: Relation) -> str | None:
    true = evidence.layout.true
    if true is None or evidence.truth is None:
        return None
    alone = Evidence(evidence.pool, replace(evidence.layout, true=None))
    return true.name if relation.beats(alone.relation(evidence.truth, evidence.classes)) else None


def _is_alone(evidence: Evidence, name: str) -> bool:
    """Whether every other unused column is an id or a constant."""
    values, others = evidence.values, (other for other in evidence.pool.free if other != name)
    return all(
        not values.has_fractions(other) and len(set(values.labels(other))) in (1, values.sample.height)
        for other in others
    )


def decisions(evidence: Evidence) -> Iterator[Candidate]:
    layout, options = evidence.layout, evidence.options
    for name, classes, labels in evidence.class_columns(evidence.classes):
        is_hinted = evidence.hints_decision(name) or options.reject in evidence.values.classes(name)
        is_hinted |= layout.true is not None and names.has_word(name, names.PERHAPS_DECISION)
        relation = evidence.relation(labels, classes)
        if evidence.is_copy(labels, classes) or not (is_hinted or relation.may_be_real):
            continue
        if layout.scores is None:
            is_plain = is_hinted or relation.strength > CLEAR
        elif isinstance(layout.scores, OneScore) and evidence.is_confidence(layout.scores.name, labels):
            is_plain = is_hinted
        else:
            is_plain = evidence.follows_scores(labels, classes, is_hinted=is_hinted)
        is_whole = options.reject_missing or None not in set(labels)
        yield Candidate("pred", name, (name,), is_plain and is_whole)
