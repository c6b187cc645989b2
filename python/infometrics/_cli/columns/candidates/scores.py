"""The unused columns that could be the scores or a confidence."""

from collections.abc import Collection, Iterator

import numpy as np

from ... import names
from ..columns import match_glob
from ..evidence import Evidence, highest, margins, relation_either_way, relation_to
from ..families import families, names_classes
from ..forms import Glimpse, ScoreForm
from ..forms.one import is_never_below_half
from ..score_finder import ScoreFinder
from ..truth import OneHotLists
from ..values import ALIKE, CLEAR, Labels, Relation, in_step
from . import Candidate

# A number with no more values than this may be a decile or a band.
_STEPS = 11


def scores(evidence: Evidence) -> Iterator[Candidate]:
    values, free, in_use = evidence.values, evidence.pool.free, evidence.layout.scores
    finder, judged = ScoreFinder(evidence), evidence.pool.judged
    numeric = dict.fromkeys(name for name in free if values.has_fractions(name))
    # A class that is never likely has a column of zeros.
    zeros = [name for name in free if numeric and name not in numeric and (values.numbers(name) == 0).all()]
    for form, candidate in _column_sets(evidence, finder, [*numeric, *zeros]):
        for name in form.columns:
            numeric.pop(name, None)
        if not _repeats(evidence.glimpse_of(form, evidence.classes), evidence.glimpse):
            yield candidate
    for name in filter(values.is_packed, judged):
        yield from _packed(evidence, finder.one_column(name))
    if in_use is None or in_use.is_binary() or len(evidence.classes) <= 2:
        for name in filter(numeric.__contains__, judged):
            yield from _lone(evidence, finder.one_column(name), is_only=len(numeric) == 1)


def _column_sets(
    evidence: Evidence, finder: ScoreFinder, columns: list[str]
) -> Iterator[tuple[ScoreForm, Candidate]]:
    values, classes, logits = evidence.values, evidence.classes, evidence.options.logits

    def are_a_distribution(members: Collection[str]) -> bool:
        is_whole = values.sum_to_one(members, 1) or values.sum_to_one(members, 100)
        return is_whole or (logits and len(members) == len(classes))

    for glob, parts in families(columns, evidence.any_classes, are_a_distribution):
        is_named = names_classes(parts.values(), classes)
        if is_named or len(parts) >= len(classes):
            words = (glob,) if is_named and match_glob(glob, evidence.pool.free) == parts else tuple(parts)
            form = finder.columns(" ".join(words), parts if is_named else {name: name for name in parts})
            is_plain = is_named and values.sum_to_one(parts) != logits and _are_the_models(evidence, form)
            remark = ", and --labels in their order" * (not is_named or len(words) > 1)
            remark += ", with --percent" * (values.sum_to_one(parts, 100) and not evidence.options.percent)
            yield form, Candidate("scores", form, words, is_plain, remark)


def _packed(evidence: Evidence, form: ScoreForm) -> Iterator[Candidate]:
    classes = evidence.classes
    seen = None if form.is_binary() else evidence.glimpse_of(form, classes)
    if (
        seen is None
        or _repeats(seen, evidence.glimpse)
        or OneHotLists.holds(evidence.values.sample[form.name])
    ):
        return
    with np.errstate(invalid="ignore", over="ignore"):
        sums = seen.scores.sum(axis=1)
    if form.has_class_cells:  # Pairs may list only the likeliest classes.
        fits = ((sums > 0) & (sums < 1.01)).mean() > 0.9 and not (
            classes and classes.isdisjoint(seen.classes)
        )
    else:
        fits = (abs(sums - 1) < 0.01).mean() > 0.9 and len(seen.classes) >= len(classes)
    if fits:
        is_plain = _are_the_models(evidence, form) and not evidence.options.logits
        yield Candidate("scores", form, (form.name,), is_plain)
    elif evidence.layout.scores is None and _to_truth(evidence, seen).strength > CLEAR:
        remark = ", with --logits if it holds logits" * (not evidence.options.logits)
        yield Candidate("scores", form, (form.name,), evidence.options.logits, remark)


def _lone(evidence: Evidence, form: ScoreForm, *, is_only: bool) -> Iterator[Candidate]:
    name, layout, logits, in_use = form.name, evidence.layout, evidence.options.logits, evidence.glimpse
    numbers, is_share = evidence.values.numbers(name), evidence.values.is_share(name)
    is_hinted = names.has_word(name, names.SCORE_HINTS) or evidence.pool.is_named_as_joined_truth(name)
    is_whole, beats = not np.isnan(numbers).any(), None
    if len(numbers) > 1 and (numbers == numbers[0]).all():
        return
    if len(evidence.classes) > 2 or (
        evidence.decisions is not None and evidence.is_confidence(name, evidence.decisions)
    ):
        is_wanted = layout.pred and layout.scores is None and layout.confidence is None
        if is_wanted and is_share and (is_hinted or len(evidence.classes) == 2):
            yield Candidate("confidence", name, (name,), is_whole and is_hinted)
        return
    relation = _lone_to_truth(evidence, form)
    is_related = relation._replace(strength=abs(relation.strength)).may_be_real
    if is_share and not (is_hinted or is_related):
        return
    # Many a feature is related to the truth, so a number on another scale needs more to speak for it.
    if not is_share and not ((is_hinted or layout.scores is None) and (logits or relation.strength > CLEAR)):
        return
    remark = ", with --logits if it holds log-odds" * (not is_share and not logits)
    if remark and not ((numbers < 0) | (numbers > 100)).any():
        remark = ", with --percent if it holds percentages"
    if layout.scores and in_use and len(in_use.classes) == 2:
        if in_step(numbers, margins(in_use)) or in_step(numbers, np.abs(margins(in_use))):
            return
        beats = layout.scores.name if relation.beats(_to_truth(evidence, in_use)) else None
    if evidence.decisions is None:
        is_models = is_hinted or (is_only and relation.strength > CLEAR)
        # It may be the confidence in a decision that has not been found.
        is_models &= not is_never_below_half(numbers) or relation.share > 0.75
    else:
        is_models = evidence.with_scores(form).follows_scores(
            evidence.decisions, evidence.classes, is_hinted=is_hinted
        )
        is_models &= not is_never_below_half(numbers) and (is_hinted or len(np.unique(numbers)) > _STEPS)
    yield Candidate("scores", form, (name,), is_models and is_whole and is_share != logits, remark, beats)


def _are_the_models(evidence: Evidence, form: ScoreForm) -> bool:
    """Topics, votes and smoothed labels add up to 1 too. Beside decisions, a log is whole without scores."""
    name, decisions = form.columns[0], evidence.decisions
    is_hinted = names.has_word(name, names.SCORE_HINTS) and not names.has_word(name, names.RIVAL_HINTS)
    if decisions is None:
        return is_hinted or not names.has_word(name, names.SURE_TRUTH_HINTS)
    if any(evidence.values.sample[column].has_nulls() for column in form.columns):
        return False
    seen = evidence.glimpse_of(form, evidence.classes)
    if is_hinted and seen is not None and relation_to(seen, decisions, evidence.classes).share >= 0.9:
        return True
    is_truths = names.has_word(name, names.TRUTH_HINTS)
    return not is_truths and evidence.with_scores(form).follows_scores(decisions, evidence.classes)


def _reference(evidence: Evidence) -> Labels | None:
    """The truth, or for want of it the decisions."""
    return evidence.truth if evidence.truths else evidence.decisions


def _to_truth(evidence: Evidence, seen: Glimpse) -> Relation:
    labels = _reference(evidence)
    return Relation() if labels is None else relation_to(seen, labels, evidence.classes)


def _lone_to_truth(evidence: Evidence, form: ScoreForm) -> Relation:
    if seen := evidence.glimpse_of(form, evidence.classes):
        return _to_truth(evidence, seen)
    numbers, labels = evidence.values.numbers(form.name), _reference(evidence)
    return Relation() if labels is None else relation_either_way(numbers, labels, evidence.classes)


def _repeats(seen: Glimpse | None, in_use: Glimpse | None) -> bool:
    """As logits do beside their probabilities."""
    if seen is None or in_use is None or seen.scores.shape != in_use.scores.shape:
        return False
    if len(seen.classes) == 2:
        return in_step(margins(seen), margins(in_use))
    return bool((highest(seen) == highest(in_use)).mean() >= ALIKE)
