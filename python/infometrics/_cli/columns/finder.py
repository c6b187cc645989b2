"""Finding a log's layout: from the flags, and then from usual names."""

from dataclasses import replace

from .. import names
from ..errors import InputError, quoted
from ..labels import Label, is_fraction
from ..options import flag
from .forms import ScoreForm
from .forms.one import OneScore
from .layout import Layout
from .offers import classes_in, offers_for_missing_parts, score_flags, truth_offers
from .pool import Pool
from .score_finder import given_scores, is_named_logits, usual_scores
from .truth_finder import given_truth, usual_truth, why_no_truth


def find_layout(pool: Pool, joined_truth: str | None = None) -> Layout:
    """Takes the columns from the pool. A submission names its answers as the `joined_truth` is named."""
    options = pool.options
    if options.score and options.confidence:
        raise InputError("pass --score or --confidence, not both: scores give their own confidence")
    true = given_truth(pool)
    pred, confidence, weight, time = (
        pool.take(f"--{name}", getattr(options, name)) for name in ("pred", "confidence", "weight", "time")
    )
    by, on = (
        tuple(dict.fromkeys(pool.named(f"--{name}", column) for column in getattr(options, name)))
        for name in ("by", "on")
    )
    group = options.group and pool.named("--group", options.group)
    scores = given_scores(pool)
    pool.drop([*on, *(scores.columns if scores else ())])
    weight = weight or pool.take_only("weight", "the weight", pool.with_names(names.WEIGHT))
    if options.every and not time:
        time = pool.take_only("time", "the time", pool.with_names(names.TIME))
    if options.every and not time:
        raise pool.error("--every needs a column of times: pass --time COL")
    layout = Layout(true or usual_truth(pool), scores, pred, confidence, weight, time, by, on, group)
    if pred is not None and not _holds_decisions(pool, pred, layout):
        raise pool.error(f"column {quoted(pred)} holds scores, not decisions: pass it as --score")
    layout = _with_usual_answers(pool, layout, names.DECISION)
    if joined_truth and not (layout.pred or layout.scores):
        layout = _with_usual_answers(pool, layout, frozenset([names.fold(joined_truth)]))
    pool.drop(layout.columns)
    return layout


def _with_usual_answers(pool: Pool, layout: Layout, usual: frozenset[str]) -> Layout:
    """People call a probability "prediction" too, so the `usual` names serve decisions and scores alike."""
    found = [
        name for name in pool.with_names(usual) if not layout.pred and _holds_decisions(pool, name, layout)
    ]
    if len(found) > 1 and pool.options.is_for_rule and not pool.with_names(names.CONFIDENCE):
        pool.drop(found)  # The rule replaces them all.
    elif found:
        layout = replace(layout, pred=pool.take_only("pred", "the decision", found))
    pool.drop([*layout.by, layout.group])
    if layout.scores or layout.confidence:
        return layout
    classes = classes_in(pool, layout)
    forms = usual_scores(pool, classes, usual)
    if any(not isinstance(form, OneScore) for form in forms):
        return replace(layout, scores=_only(pool, layout, forms))
    forms += [OneScore(name, "", pool.options) for name in pool.with_names(names.CONFIDENCE)]
    if layout.pred:  # Decisions are whole without a confidence such as "high".
        forms = [form for form in forms if not pool.values.holds_words(form.name)]
    ranks = [_rank(form, classes) for form in forms]
    form = _only(pool, layout, [form for form, rank in zip(forms, ranks, strict=True) if rank == max(ranks)])
    if form and (
        names.is_one_of(form.name, names.CONFIDENCE) or names.is_confidence_in(form.name, layout.pred or "?")
    ):
        return replace(layout, confidence=form.name)
    return replace(layout, scores=form)


def _rank(form: ScoreForm, classes: set[Label]) -> int:
    """`probability` wins over `score`, which is often a margin, and both over `credit_score`."""
    if form.names_a_class(classes):
        return 2
    if not names.is_one_of(form.name, names.USUAL):
        return 0
    return 1 if names.fold(form.name) == "score" else 2


def _only(pool: Pool, layout: Layout, forms: list[ScoreForm]) -> ScoreForm | None:
    if len(forms) > 1:
        offers = [offer for form in forms for offer in score_flags(pool, layout, form.name, form.columns)]
        raise pool.tie([form.name for form in forms], "the scores", offers)
    return next(iter(forms), None)


def _holds_decisions(pool: Pool, name: str, layout: Layout) -> bool:
    if any(map(is_fraction, pool.values.counts(name))):
        return any(map(is_fraction, classes_in(pool, Layout(layout.true))))
    return not pool.values.is_packed(name)


def check_complete(pool: Pool, layout: Layout) -> None:
    """Stops where the names leave a part open, or give it to two columns."""
    options, true, scores = pool.options, layout.true, layout.scores
    if not true and not options.known:
        named = pool.with_names(names.TRUE | names.PROBABLY_TRUE)
        for problem in filter(None, (why_no_truth(pool, name) for name in named)):
            raise pool.error(f"{problem}. {truth_offers(pool, layout)}")
    if not layout.pred and not scores:
        problem = "found neither scores nor decisions"
        if layout.confidence:
            problem = f"the confidence {quoted(layout.confidence)} needs its decision"
        raise pool.error(". ".join([problem, *offers_for_missing_parts(pool, layout)]))
    if scores and is_named_logits(scores.name) and not options.names_a_scale:
        problem = f"{quoted(scores.name)} is named like logits, which are never guessed"
        hint = ", as its first rows suggest" if all(map(pool.values.is_share, scores.columns)) else ""
        raise pool.error(
            f"{problem}: pass --logits if it holds them, or --probabilities if it holds those{hint}"
        )
    if options.is_scored:
        _check_nothing_left(pool, layout)


def _check_nothing_left(pool: Pool, layout: Layout) -> None:
    """Weights or rejects would change every figure, and these names do not settle what a column is."""
    others = [name for name in pool.unused if name.strip() and not names.has_word(name, names.IDS)]
    if not layout.weight and len(others) == 1 and names.fold(name := others[0]) in names.PERHAPS_WEIGHT:
        raise pool.error(
            f"{quoted(name)} may be the row's weight. "
            f"Pass {flag('weight', name)} if so, or {flag('ignore', name)} if not"
        )
    for name in others if layout.true else ():
        is_named = names.fold(name).removeprefix("is") in names.REJECT_WORDS
        if is_named and set(pool.values.counts(name)) <= {0, 1}:
            raise pool.error(
                f"{quoted(name)} seems to mark rejects, which count only as a value among the decisions. "
                f"Pass {flag('ignore', name)} to score those rows as decided"
            )
