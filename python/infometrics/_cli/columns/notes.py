"""The notes that tell which columns were chosen by their values, and which were left."""

from collections.abc import Iterable, Iterator, Sequence

from .. import names
from ..errors import listed, quoted
from .candidates import Candidate
from .evidence import Evidence
from .forms.one import OneScore, is_never_below_half
from .values import Values

_MOST_NOTES = 4
# With so many rows, it is no accident that scores are never below a half, or that they are always right.
_ROWS_FOR_CONFIDENCE, _ROWS_FOR_PERFECTION = 10, 100


def taken_note(candidate: Candidate) -> str:
    return (
        f"The {candidate.role} is read from {candidate.title}, as the values suggest. "
        "A flag overrules that, and --ignore leaves a column out."
    )


def unused_notes(candidates: Sequence[Candidate]) -> list[str]:
    """One for each column or set of columns, with those that stand out first."""
    roles: dict[tuple[str, ...], list[Candidate]] = {}
    for candidate in sorted(candidates, key=lambda c: (not c.beats, not c.is_plain)):
        roles.setdefault(candidate.columns, []).append(candidate)
    notes = list(map(_unused_note, roles.values()))
    if len(notes) > _MOST_NOTES:
        rest = [same[0].words[0] for same in roles.values()][_MOST_NOTES - 1 :]
        notes[_MOST_NOTES - 1 :] = [
            f"So could {listed(rest)}: name the right ones with --true, --pred and --score."
        ]
    return notes


def _unused_note(roles: Sequence[Candidate]) -> str:
    first = roles[0]
    if first.beats:
        return (
            f"Warning: the unused {first.title} looks more like the {first.role} than {quoted(first.beats)} "
            f"does. If it is, pass {first.flag}{first.remark}."
        )
    return (
        f"The unused {first.title} could be the {' or the '.join(each.role for each in roles)}. "
        f"If so, pass {' or '.join(each.flag + each.remark for each in roles)}."
    )


def doubts(evidence: Evidence, has_rivals: bool) -> Iterator[str]:
    """A model's own answer is often called `label`."""
    options, rows = evidence.options, evidence.values.sample.height
    true, scores = evidence.layout.true, evidence.layout.scores
    if not evidence.truth_may_be_answer or not true or not scores or evidence.truth is None:
        return
    if isinstance(scores, OneScore) and not options.score and not options.logits:
        values = evidence.values.numbers(scores.name)
        if rows >= _ROWS_FOR_CONFIDENCE and is_never_below_half(values):
            yield (
                f"Warning: {quoted(scores.name)} is never below 0.5, like a confidence. "
                f"If {quoted(true.name)} is the model's decision, these figures are wrong: pass it as "
                f"--pred, and {quoted(scores.name)} as --confidence."
            )
            return
    if (has_rivals or rows >= _ROWS_FOR_PERFECTION) and evidence.follows_scores(
        evidence.truth, evidence.classes
    ):
        yield (
            f"Warning: {quoted(true.name)} follows the scores in every row that was looked at. If it is the "
            "model's decision and not the true class, pass it as --pred."
        )


def weight_notes(unused: Iterable[str]) -> list[str]:
    return [
        f"Column {quoted(column)} is not used. To weight rows by it, pass --weight."
        for column in unused
        if names.fold(column) in names.PERHAPS_WEIGHT
    ]


def reject_notes(unused: Iterable[str], values: Values) -> list[str]:
    return [
        f"Column {quoted(column)} is not used. A reject must be a value in the column of decisions."
        for column in unused
        if names.has_word(column, names.REJECT_WORDS) and values.classes(column) == {0, 1}
    ]
