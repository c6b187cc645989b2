"""The flags to paste for a part that no name gave: every unused column that has the shape for it.

Offers come from the first 1,000 rows, and the outer 300 columns on each side.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy

import numpy as np

from ..._figures.fit import better_order
from .. import names
from ..cells.classes import Encoder, count_labels
from ..cells.faults import Faults
from ..errors import InputError, quoted
from ..labels import Label, Spellings, are_indices, in_order, is_fraction
from ..options import MOST_LABELS_SHOWN, flag, labels_flag
from ..tables.log_file import SAMPLE_ROWS
from .aliases import aliases, by_position
from .forms import KnownClasses, ScoreForm, UnnamedClasses
from .forms.columns import ScoreColumns
from .forms.one import OneScore
from .forms.pairs import ScorePairs
from .layout import Layout
from .pool import Pool
from .score_finder import distributions, is_named_logits, possible_logits
from .truth import OneHotLists, Truth
from .truth_finder import one_hot_families

_MOST_OFFERS = 30


def classes_in(pool: Pool, layout: Layout) -> set[Label]:
    """Those that a flag gives, or else that the first rows of the truth and the decisions show."""
    options, values = pool.options, pool.values
    truths = count_labels(layout.true.read(values.sample)) if layout.true else ()
    found = {label for label in truths if label not in options.missing and not names.means_missing(label)}
    if len(found) < 2 and layout.pred:
        found.update(label for label in values.counts(layout.pred) if not options.is_reject(label))
    return set(options.labels or options.known) or found


def offers_for_missing_parts(pool: Pool, layout: Layout) -> list[str]:
    sentences = [] if layout.true or pool.options.known else [truth_offers(pool, layout)]
    sentences.append(_sentence(decision_flags(pool, layout), "--pred COL", "the decision"))
    return [*sentences, _sentence(scores_left(pool, layout), "--score COL", "the scores")]


def other_columns(pool: Pool, layout: Layout) -> list[str]:
    """For an error whose cause may be that a usual name chose the wrong column."""
    options, flags = pool.options, []
    if not options.true and (layout.true or not options.known):
        flags += truth_flags(pool, layout)[:_MOST_OFFERS]
    if layout.pred and not options.pred:
        flags += decision_flags(pool, layout)[:_MOST_OFFERS]
    if layout.scores and not options.score:
        flags += scores_left(pool, layout)[:_MOST_OFFERS]
    return [f"Pass {' or '.join(flags)} to read another column"] if flags else []


def notes_on_unused(pool: Pool, layout: Layout) -> Iterator[str]:
    if not layout.scores and not layout.confidence and (flags := scores_left(pool, layout)):
        yield f"No scores were found. {_sentence(flags, '', 'them')}."
    for name in () if layout.weight else pool.with_names(names.PERHAPS_WEIGHT):
        yield f"Column {quoted(name)} is not used. Pass {flag('weight', name)} to weight the rows by it."


def truth_offers(pool: Pool, layout: Layout) -> str:
    return _sentence(truth_flags(pool, layout), "--true COL", "the true class")


def _sentence(flags: Sequence[str], otherwise: str, role: str) -> str:
    return f"Pass {' or '.join(flags[:_MOST_OFFERS]) or otherwise} to name {role}"


def truth_flags(pool: Pool, layout: Layout) -> list[str]:
    form, values = layout.scores, pool.values
    model = Layout(None, form, layout.pred)
    classes = set(form.spelt) if isinstance(form, ScoreColumns) else classes_in(pool, model)
    one_hot = dict(one_hot_families(pool, classes))
    lists = (
        name for name in pool.unused if values.is_packed(name) and OneHotLists.holds(values.sample[name])
    )
    globs = (glob for glob, parts in one_hot.items() if _is_exact(pool, glob, parts))
    flags = [flag("true", name) for name in (*globs, *lists)]
    found = dict(_class_columns(pool, classes, 2 if form and form.is_lone else None))
    # A model's columns are often named after what it predicts.
    words = frozenset(word for name in model.columns[:3] for word in names.words(name)) - names.USUAL
    likely = sorted(found, key=lambda name: not names.has_word(name, words | names.PROBABLY_TRUE))
    for name in sorted(likely, key=names.suggests_truth, reverse=True):
        if len(classes) > 2 and any(name in parts for parts in one_hot.values()):
            continue
        own = set(values.counts(name)) - set(found[name])
        extras = [flag("missing", stray) for stray in found[name]]
        if form and len(own) > 1 and not _knows_classes(form, own):
            extras.append(naming_flags(pool, form, Truth(name), own))
        flags.append(" ".join([flag("true", name), *extras]))
    return flags


def decision_flags(pool: Pool, layout: Layout) -> list[str]:
    found = dict(_class_columns(pool, classes_in(pool, Layout(layout.true)), None))
    flags = [
        flag("pred", name) for name in sorted(found, key=lambda c: not names.has_word(c, names.DECISION))
    ]
    true = layout.true and layout.true.name
    if not true or pool.options.true or layout.pred or not names.has_word(true, names.PERHAPS_DECISION):
        return flags
    # `label` is what many a model calls its decision.
    swaps = [f"{flag('true', name)} {flag('pred', true)}" for name in found]
    is_swapped = any(map(names.suggests_truth, found))
    return [*swaps, *flags] if is_swapped else [*flags, *swaps] or [flag("pred", true)]


def _class_columns(pool: Pool, classes: set[Label], count: int | None) -> Iterator[tuple[str, list[Label]]]:
    """The unused columns that hold the classes, or `count` of their own; each with its stray values."""
    values, spellings = pool.values, Spellings(classes)
    for name in pool.unused:
        if values.is_packed(name) or values.is_continuous(name):
            continue
        counts = values.counts(name)
        strays = [label for label in counts if names.means_missing(label) and spellings.find(label) is None]
        own = Counter({label: rows for label, rows in counts.items() if label not in strays})
        wanted, shared = count or len(classes), sum(spellings.find(label) is not None for label in own)
        if wanted and len(own) == wanted + 1 and 5 * min(own.values()) < own.total() and (count or shared):
            strays += [own.most_common()[-1][0]] if count else []
            fits = True
        elif wanted:
            fits = len(own) == wanted or (not count and 3 * shared >= len(own) > 0)
        else:
            fits = 1 < len(own) < own.total()
        # The first rows of a long log may show one class, or none.
        is_unshown = len(own) < 2 and (values.sample.height >= SAMPLE_ROWS or names.suggests_truth(name))
        if (fits and sum(map(is_fraction, own)) <= 1) or is_unshown:
            yield name, strays


def scores_left(pool: Pool, layout: Layout) -> list[str]:
    values, flags, lone = pool.values, [], dict.fromkeys(pool.unused)
    classes = classes_in(pool, layout)
    for glob, parts in (dict(distributions(pool, classes)) or dict(possible_logits(pool, classes))).items():
        flags += score_flags(pool, layout, glob, tuple(parts))
        lone = {name: None for name in lone if name not in parts}
    usual = names.SCORE | names.DECISION | names.CONFIDENCE
    for name in sorted(lone, key=lambda column: not names.has_word(column, usual)):
        is_named = values.has_fractions(name) and (names.has_word(name, names.SCORE) or not layout.pred)
        is_list = values.holds_several_scores(name) and not OneHotLists.holds(values.sample[name])
        if values.is_share(name) or is_named or is_list:
            flags += score_flags(pool, layout, name, (name,))
    if layout.confidence and not layout.pred and (values.numbers(layout.confidence) < 0.5).any():
        flags.insert(0, flag("score", layout.confidence))
    return flags


def score_flags(pool: Pool, layout: Layout, name: str, columns: Sequence[str]) -> list[str]:
    """`name` stands for all the `columns`."""
    values, scale = pool.values, " --logits" if is_named_logits(name) and not pool.options.logits else ""
    if len(columns) > 1:
        if not pool.options.logits and any((values.numbers(column) < -0.001).any() for column in columns):
            scale = " --logits"
        return [(flag("score", name) if _is_exact(pool, name, columns) else flag("score", *columns)) + scale]
    is_number = not values.is_packed(name)
    if is_number and layout.pred and len(classes_in(pool, layout)) > 2:
        return [flag("confidence", name)]
    # The likelier of two classes has a probability of a half or more.
    if is_number and not (values.numbers(name) < 0.5).any():
        return [flag("confidence", name), flag("score", name)]
    return [flag("score", name) + scale]


def _is_exact(pool: Pool, glob: str, columns: Collection[str]) -> bool:
    return glob != "*" and list(names.match_glob(glob, pool.free)) == list(columns)


def _knows_classes(form: ScoreForm, classes: set[Label]) -> bool:
    if isinstance(form, ScorePairs):
        return True
    with suppress(InputError, UnnamedClasses):
        named = copy(form).classes(KnownClasses(form.options.labels, truths=classes)) or ()
        return classes <= set(named) or bool(aliases(classes, named))
    return False


def naming_flags(pool: Pool, form: ScoreForm, column: Truth, classes: Collection[Label]) -> str:
    """Says which score is for which class: in their sorted order, unless `column` clearly fits another."""
    labels, sample = in_order(classes), pool.values.sample
    encoder = Encoder(labels)
    scores = form.read(sample, encoder, Faults(pool.first_rows)).scores
    if scores is None or len(labels) != (2 if scores.ndim == 1 else scores.shape[1]):
        return "--labels NEGATIVE,POSITIVE" if form.is_lone else "--labels A,B,..."
    order = better_order(scores, encoder.encode(column.read(sample)))
    return order_flags(form, [labels[code] for code in order] if order else labels)


def numbering_flag(pool: Pool, numbered: Truth, named: Truth, classes: Collection[Label]) -> str:
    """For a column that numbers the other's classes: in their sorted order, unless the rows show another."""
    labels, sample = in_order(classes), pool.values.sample
    numbers = by_position(set(count_labels(numbered.read(sample))), labels)
    encoder = Encoder(labels, aliases=numbers)
    places, codes = (encoder.encode(column.read(sample)) for column in (numbered, named))
    is_short = len(labels) <= MOST_LABELS_SHOWN
    order = better_order(np.eye(len(labels))[places[places >= 0]], codes[places >= 0]) if is_short else None
    return labels_flag([labels[code] for code in order] if order else labels)


def order_flags(form: ScoreForm, labels: list[Label]) -> str:
    """For these classes, in the order in which the file has their scores."""
    if isinstance(form, OneScore) and form.side == 0:
        return labels_flag(labels[::-1])
    if not isinstance(form, ScoreColumns):
        return labels_flag(labels)
    if are_indices(form.spelt):
        return labels_flag(label for _, label in sorted(zip(form.spelt, labels, strict=True)))
    return f"{flag('score', *form.columns)} {labels_flag(labels)}"
