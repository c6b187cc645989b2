"""Stopping where the classes in the rows speak against the way in which they would be read."""

from collections import Counter
from collections.abc import Iterable, Iterator

from .. import names
from ..errors import InputError, listed, quoted
from ..labels import Label, Spellings, in_order, is_fraction, look_alikes
from ..options import flag, labels_flag
from .forms.one import OneScore
from .layout import Layout
from .offers import decision_flags, naming_flags, numbering_flag, other_columns
from .pool import Pool
from .truth import Truth

# In fewer rows, each may have a class of its own, and no decision may be right.
_FEWEST_ROWS = 20
# A decision that is this common and never true may be no class at all.
_OFTEN = 5


def check_classes(
    pool: Pool, layout: Layout, truths: Counter[Label], decisions: Counter[Label], scored: set[Label]
) -> list[str]:
    """For classes that only the rows name. It returns notes on what is odd but sound."""
    every, used = in_order({*truths, *decisions, *scored}), set(decisions) | scored
    never_true = [label for label in every if label not in truths and label not in scored]
    serves_two = isinstance(layout.scores, OneScore) and not layout.pred
    doubts = [*_odd_truths(pool, truths, used), *_odd_decisions(pool, layout, truths, decisions, never_true)]
    if serves_two and len(truths) > 2:
        doubts.append(_too_many_for_one_score(pool, layout, truths))
    for problem, remedies in doubts:
        if not serves_two or len(every) == 2:
            remedies.append(f"{labels_flag(every)} to read the classes as they stand")
        advice = f"Pass {', or '.join(remedies) or '--true COL to name another column'}"
        raise InputError(". ".join([f"{pool.file.name}: {problem}", advice, *other_columns(pool, layout)]))
    notes = []
    if alike := look_alikes(every):
        notes.append(f"Read as different classes: {listed(alike)}.")
    if vague := list(filter(names.means_missing, every)):
        notes.append(f"Read as a class, as the model uses it too: {listed(vague)}. --missing says otherwise.")
    if truths and never_true:
        notes.append(f"Decided but never true, and counted as errors: {listed(never_true, 5)}.")
    return notes


def _odd_truths(pool: Pool, truths: Counter[Label], used: set[Label]) -> Iterator[tuple[str, list[str]]]:
    """Each problem with its remedies."""
    every = {*truths, *used}
    markers = {-1, -100} if {0, 1} <= every else set()
    if vague := [x for x in in_order(set(truths) - used) if names.means_missing(x) or x in markers]:
        yield f"the model never uses the true class {listed(vague)}", [_as_missing(vague)]
    if len(truths) == truths.total() >= max(_FEWEST_ROWS, 4 * len(used)) and not pool.options.true:
        yield "every row has a true class of its own, as if it were an id", []
    alike = look_alikes(in_order(every))
    if truths and not set(alike) <= used & set(truths):
        rarest_first = sorted(in_order(every), key=truths.__getitem__)
        commonest = {names.fold(x) if isinstance(x, str) else x: x for x in rarest_first}.values()
        yield f"{listed(alike)} differ only in spelling", [f"{labels_flag(in_order(commonest))} to join them"]


def _odd_decisions(
    pool: Pool, layout: Layout, truths: Counter[Label], decisions: Counter[Label], never_true: list[Label]
) -> Iterator[tuple[str, list[str]]]:
    are_unlike = _are_numbered(truths) != _are_numbered(decisions)
    if truths and len(never_true) == len(decisions) > 1 and (are_unlike or truths.total() >= _FEWEST_ROWS):
        problem = f"no decision ({listed(never_true, 3)}) is a true class ({listed(in_order(truths), 3)})"
        sides = [(layout.true, truths), (layout.pred and Truth(layout.pred), decisions)]
        (named, words), (numbered, numbers) = sides if _are_numbered(decisions) else sides[::-1]
        if named and numbered and _are_numbered(numbers):
            yield (
                problem,
                [f"{numbering_flag(pool, numbered, named, words)} if the numbers count those from 0"],
            )
        yield problem, []
    if all(type(label) is int for label in truths) and {int(label) + 1 for label in truths} == set(decisions):
        for label in never_true:
            problem = (
                f"each decision is one above a true class: number the two alike, unless {label} is a reject"
            )
            yield problem, [f"{flag('reject', label)} if it is"]
    for label in never_true:
        is_odd = names.means_unsure(label) or names.means_missing(label) or is_fraction(label)
        is_odd_one = len(never_true) == 1 and len(truths) > 1 and (are_unlike or decisions[label] >= _OFTEN)
        if is_odd or is_odd_one:
            remedy = f"{flag('reject', label)} if it means that the model abstained"
            yield f"{quoted(label)} is decided but never true", [remedy]


def _too_many_for_one_score(pool: Pool, layout: Layout, truths: Counter[Label]) -> tuple[str, list[str]]:
    problem = f"one score serves two classes, but there are {len(truths):,}: {listed(in_order(truths))}"
    (stray, rows), *others = truths.most_common()[2:]
    remedies = [_as_missing([stray])] if not others and 5 * rows < truths.total() else []
    flags = " or ".join(decision_flags(pool, layout)) or "--pred COL"
    return problem, [*remedies, f"{flags} if the score is the confidence in that decision"]


def check_named_classes(pool: Pool, layout: Layout, truths: Counter[Label], labels: list[Label]) -> None:
    """Stops where the truth has the classes of the scores under other names. A stray is only a bad row."""
    true, form, spellings = layout.true, layout.scores, Spellings(labels)
    own = {label for label in truths if not names.means_missing(label)}
    strangers = [label for label in in_order(own) if spellings.find(label) is None]
    rows = sum(truths[label] for label in strangers)
    # Numbers that are off by one may show in a rare class alone.
    are_many = rows > 1 and (4 * rows > truths.total() or (_are_numbered(own) and strangers != [-1]))
    if true and form and len(own) <= len(labels) and are_many:
        problem = f"{quoted(strangers[0])} in {quoted(true.name)} is not one of the classes {listed(labels)}"
        advice = f"Pass {naming_flags(pool, form, true, own)} if the scores are for those, in that order"
        raise InputError(". ".join([f"{pool.file.name}: {problem}", advice, *other_columns(pool, layout)]))


def _as_missing(labels: Iterable[Label]) -> str:
    return f"{' '.join(flag('missing', label) for label in labels)} if that means a missing label"


def _are_numbered(labels: Iterable[Label]) -> bool:
    return all(str(label)[-1].isdigit() or isinstance(label, bool) for label in labels)
