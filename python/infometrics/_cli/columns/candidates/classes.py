"""The unused columns that could be the truth or the decisions."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from ... import names
from ...labels import Label
from ..aliases import as_negative_and_positive
from ..evidence import Evidence
from ..forms.one import OneScore, is_never_below_half
from ..truth import OneHotLists, Truth
from ..truth_finder import one_hot_families
from ..values import CLEAR, FAINT, Labels, Relation
from . import Candidate

_FEWEST_ROWS = 5


def truths(evidence: Evidence) -> Iterator[Candidate]:
    one_hot = [] if evidence.layout.true else list(_one_hot_truths(evidence))
    yield from one_hot
    found = [c for c in _plain_truths(evidence) if not any(c[0].words[0] in each.columns for each in one_hot)]
    for candidate, relation in found:
        # A hint counts for nothing beside a column that fits clearly better.
        is_beaten = any(other.beats(relation) for _, other in found)
        yield replace(candidate, is_plain=candidate.is_plain and not is_beaten)


def _plain_truths(evidence: Evidence) -> Iterator[tuple[Candidate, Relation]]:
    layout, options = evidence.layout, evidence.options
    known = set(options.labels or ()) or evidence.model_classes or evidence.classes
    if isinstance(layout.scores, OneScore) and not layout.pred and evidence.glimpse is None:
        known = set()  # The truth's classes are none that this score could be about.
    for name, classes, labels in evidence.class_columns(known):
        is_hinted, relation = evidence.hints_truth(name), evidence.relation(labels, classes)
        # Any feature may hold 0 and 1, but hardly the names of the classes.
        is_telling = bool(evidence.model_classes) and _are_telling(classes)
        is_answer = evidence.is_copy(labels, classes) or (
            not is_hinted and evidence.follows_scores(labels, classes)
        )
        if evidence.hints_decision(name) or (is_answer and layout.true):
            continue
        if is_hinted:
            is_plain = relation.may_be_real and relation.strength >= 0
        elif is_telling or relation.may_be_real:
            is_plain = not is_answer and relation.strength >= (FAINT if is_telling else CLEAR)
            is_plain &= is_telling or _is_alone(evidence, name)
        else:
            continue
        yield Candidate("true", Truth(name), (name,), is_plain, beats=_beaten(evidence, relation)), relation


def _are_telling(classes: set[Label]) -> bool:
    return not as_negative_and_positive(classes) and not all(isinstance(label, int) for label in classes)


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
    if true is None or evidence.truth is None or len(evidence.truths) < 2:
        return None
    alone = Evidence(evidence.pool, replace(evidence.layout, true=None))
    own = alone.relation(evidence.truth, evidence.classes)
    return true.name if own.rows >= _FEWEST_ROWS and relation.beats(own) else None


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
        is_named = evidence.hints_decision(name) or options.reject in evidence.values.classes(name)
        may_be_answer = names.has_word(name, names.ANSWER_HINTS) and not names.has_word(
            name, names.SURE_TRUTH_HINTS
        )
        is_hinted = is_named or (layout.true is not None and may_be_answer)
        relation = evidence.relation(labels, classes)
        # A perfect model's decisions copy the truth too.
        may_copy = not layout.pred and (is_named or (is_hinted and _may_be_confidence(evidence)))
        if (evidence.is_copy(labels, classes) and not may_copy) or not (is_hinted or relation.may_be_real):
            continue
        is_whole = options.reject_missing or None not in set(labels)
        has_stray_number = any(
            isinstance(x, int) and not evidence.values.is_reject(x) for x in set(labels) - classes
        )
        is_fit = is_whole and not has_stray_number and not names.has_word(name, names.RIVAL_HINTS)
        is_plain = is_fit and _is_plainly_decided(evidence, labels, classes, is_hinted, relation)
        # Beside decisions that do not follow it, a lone score would be doubted.
        form, is_doubted = layout.scores, not options.score and not _may_be_confidence(evidence)
        is_doubted &= not evidence.follows_scores(labels, classes, is_hinted=True)
        remark = f" --score {shlex.quote(form.name)}" if isinstance(form, OneScore) and is_doubted else ""
        yield Candidate("pred", name, (name,), is_plain, remark)


def _is_plainly_decided(
    evidence: Evidence, labels: Labels, classes: set[Label], is_hinted: bool, relation: Relation
) -> bool:
    if evidence.layout.scores is None:
        # Agreement does not tell which of two columns is the truth.
        return is_hinted or (relation.strength > CLEAR and not evidence.truth_may_be_answer)
    if is_hinted and _may_be_confidence(evidence):
        return True
    # A flag of 0 and 1 may cut the scores for some other purpose, such as marking the highest tenth.
    return (is_hinted or _are_telling(classes)) and evidence.follows_scores(
        labels, classes, is_hinted=is_hinted
    )


def _may_be_confidence(evidence: Evidence) -> bool:
    form, options = evidence.layout.scores, evidence.options
    if not isinstance(form, OneScore) or options.score or options.logits:
        return False
    scores = evidence.values.numbers(form.name)
    return len(evidence.classes) > 2 or (len(scores) >= _FEWEST_ROWS and is_never_below_half(scores))
