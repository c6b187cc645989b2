"""The unused columns that could be the truth or the decisions."""

from collections.abc import Iterator

from ... import names
from ..aliases import as_negative_and_positive
from ..evidence import Evidence
from ..forms.one import OneScore
from ..truth import OneHotLists, Truth
from ..truth_finder import one_hot_families
from ..values import CLEAR, FAINT
from . import Candidate

# Beside a truth that has another name, these are the model's answer.
_ANSWER_HINTS = frozenset({"label", "class"})


def truths(evidence: Evidence) -> Iterator[Candidate]:
    layout, pool, sample = evidence.layout, evidence.pool, evidence.values.sample
    for name, classes, labels in evidence.class_columns(evidence.model_classes or evidence.classes):
        is_answer = evidence.hints_decision(name)
        is_hinted = names.has_word(name, names.TRUTH_HINTS) and not is_answer
        is_answer |= not is_hinted and evidence.follows_scores(labels, classes)
        relation = evidence.to_model(labels, classes)
        if is_answer or evidence.is_copy(labels, classes) or not (is_hinted or relation.may_be_real):
            continue
        # Any feature may hold 0 and 1, but hardly the names of the classes.
        is_telling = bool(evidence.model_classes) and not as_negative_and_positive(classes)
        is_plain = relation.strength >= 0 if is_hinted else is_telling and relation.strength > FAINT
        yield Candidate("true", Truth(name), (name,), is_plain)
    if layout.true is None:
        found: list[Truth] = [OneHotLists(sample[c]) for c in pool.free if OneHotLists.holds(sample[c])]
        found += one_hot_families(pool, evidence.classes) if evidence.classes else []
        for truth in found:
            labels = evidence.values.as_spelt(evidence.values.labels_of(truth.read(sample)), evidence.classes)
            relation = evidence.to_model(labels, evidence.classes)
            is_hinted = names.has_word(truth.name, names.TRUTH_HINTS)
            if not evidence.hints_decision(truth.name) and (is_hinted or relation.may_be_real):
                is_own = evidence.is_copy(labels, set()) or evidence.follows_scores(labels, evidence.classes)
                yield Candidate(
                    "true", truth, (truth.name,), is_hinted or (relation.strength > FAINT and not is_own)
                )


def decisions(evidence: Evidence) -> Iterator[Candidate]:
    layout, options = evidence.layout, evidence.options
    for name, classes, labels in evidence.class_columns(evidence.classes):
        is_hinted = evidence.hints_decision(name) or options.reject in evidence.values.classes(name)
        is_hinted |= layout.true is not None and names.has_word(name, _ANSWER_HINTS)
        relations = evidence.to_truth(labels, classes), evidence.to_model(labels, classes)
        relation = max(relations, key=lambda each: (each.rows > 0, each.strength))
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
