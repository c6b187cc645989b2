"""The classes of a log, their order and the reject marker, settled before any row is scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from .. import names
from ..cells.classes import MOST_CLASSES, labels_in
from ..errors import InputError, listed, quoted
from ..labels import Label, in_order, label_of, look_alikes, lowered
from ..options import LogOptions
from ..tables import LogFile
from .aliases import aliases, by_position
from .forms import Seen
from .inputs import Inputs
from .layout import Layout

_MOST_ALIASES_SHOWN = 3
# In more rows than this, one decision may be that which a reader fetched from further on.
_FEW_ROWS = 20


@dataclass(frozen=True)
class Scheme:
    layout: Layout
    labels: list[Label]  # As `label_of` gives them, so perhaps of mixed types.
    reject_values: list[Label]  # The decisions that mean "abstained".
    aliases: dict[Label, Label]  # Other spellings of the classes.
    notes: list[str]
    is_pred_sparse: bool  # If so, the highest score decides where the decision is missing.


def find_scheme(inputs: Inputs, options: LogOptions) -> Scheme:
    layout, form, values = inputs.layout, inputs.layout.scores, inputs.values
    seen = Seen(inputs.first, values, layout.pred, _file_classes(inputs.first))
    first_truths = set(values.labels_of(layout.true.read(values.sample))) - {None} if layout.true else set()
    seen.truths = set(options.known if options.is_for_rule else first_truths or options.known)
    seen.decisions = values.classes(layout.pred) if layout.pred else set()
    seen.is_pred_sparse = _is_sparse(inputs, options)
    given = options.labels
    # Names for what the file calls 0, 1, 2 are no help in reading it.
    if given is None and seen.in_file is not None and (not seen.truths or seen.truths & set(seen.in_file)):
        given = seen.in_file
    if given is None and options.is_for_rule and (form is None or form.has_class_cells):
        given = list(options.known)
    if form.needs_survey(given) if form else given is None:
        _survey(inputs, seen)
    seen.truths -= set(options.missing)
    seen.decisions -= set(options.missing)

    spellings = aliases(seen.scored, given or seen.truths) or by_position(seen.scored, given)
    seen.scored = {spellings.get(label, label) for label in seen.scored}
    named = (form.classes(seen, given) if form else None) or given
    labels = named or in_order(seen.truths | seen.scored)
    for spelt in (first_truths, seen.decided(labels)):
        spellings |= aliases(spelt, labels) or by_position(spelt, given and (seen.in_file or given))
    seen.decisions = {spellings.get(label, label) for label in seen.decisions}
    rejects, notes = _reject_values(labels, options), _alias_notes(spellings)
    if named is None and not options.is_for_rule:
        labels = in_order({*labels, *(seen.decisions - set(rejects))})
        notes += _doubts(labels, seen)
    if not labels and not (form and form.is_binary()):
        raise InputError(f"no rows to score: {inputs.first.name} holds neither a true class nor a decision")
    settled = form.settle(seen, given, labels) if form else labels
    if form and settled is None:
        layout = replace(layout, scores=None, confidence=form.name)
    return Scheme(layout, settled or labels, rejects, spellings, notes, seen.is_pred_sparse)


def _is_sparse(inputs: Inputs, options: LogOptions) -> bool:
    """Whether the column of decisions starts late, or marks only the rejects."""
    layout = inputs.layout
    if not layout.pred or not layout.scores or options.reject_missing:
        return False
    first = inputs.first_values
    labels = first.labels(layout.pred)
    decided = sum(label is not None and not first.is_reject(label) for label in labels)
    return None in set(labels) and decided <= (len(labels) > _FEW_ROWS)


def _alias_notes(spellings: dict[Label, Label]) -> list[str]:
    pairs = [f"{quoted(alias)} as {quoted(spellings[alias])}" for alias in in_order(spellings)]
    more = ", and so on" * (len(pairs) > _MOST_ALIASES_SHOWN)
    return [
        f"The classes are spelt in two ways: read {', '.join(pairs[:_MOST_ALIASES_SHOWN])}{more}."
    ] * bool(pairs)


def _file_classes(file: LogFile) -> list[Label] | None:
    if (names_ := file.class_names) is None:
        return None
    texts = (name.decode(errors="replace") if isinstance(name, bytes) else name for name in names_)
    labels = [label for label in map(label_of, texts) if label is not None]
    if len(set(labels)) < len(names_):
        raise InputError(f"{file.name}: its list of classes has an empty or repeated name")
    return labels


def _survey(inputs: Inputs, seen: Seen) -> None:
    """A first pass over the columns that name classes."""
    true, pred, form = inputs.layout.true, inputs.layout.pred, inputs.layout.scores
    # For each part: its columns, how to find the classes in a chunk, and where they go.
    parts: list[tuple[tuple[str, ...], Callable[[pl.DataFrame], set[Label]], set[Label]]] = []
    if true:
        parts.append((true.columns, lambda frame: labels_in(true.read(frame)), seen.truths))
    if pred:
        parts.append(((pred,), lambda frame: labels_in(frame[pred]), seen.decisions))
    if form and form.has_class_cells:
        parts.append((form.columns, form.survey, seen.scored))
    columns = [name for part in parts for name in part[0]]
    for chunk in inputs.chunks(columns, "Finding the classes") if columns else ():
        for (name, *_), classes_in, found in parts:
            found |= classes_in(chunk.frame)
            if len(found) > MOST_CLASSES:
                raise InputError(
                    f"column {quoted(name)} has over {MOST_CLASSES:,} classes: is it the right column?"
                )


def _reject_values(labels: list[Label], options: LogOptions) -> list[Label]:
    if options.reject is not None:
        if options.reject in labels:
            raise InputError(f"--reject {quoted(options.reject)} is a class too: the marker may not be one")
        return [options.reject]
    usual: list[Label] = [
        case(word) for word in sorted(names.REJECT_WORDS) for case in (str, str.title, str.upper)
    ]
    taken = set(map(lowered, labels))
    return [value for value in [*usual, -1] if lowered(value) not in taken]


def _doubts(labels: list[Label], seen: Seen) -> list[str]:
    """Classes that may be something else."""
    notes = []
    words = [label for label in labels if isinstance(label, str)]
    if vague := [word for word in words if word.lower() in names.MISSING_WORDS]:
        notes.append(f"Read as a class: {listed(vague)}. If it means a missing value, pass it as --missing.")
    if alike := look_alikes(labels):
        notes.append(f"Read as different classes: {listed(alike)}.")
    never_true = seen.decisions - seen.truths - seen.scored - set(vague) - set(alike)
    strays = [label for label in labels if label in never_true]
    if not seen.truths:
        return notes + ["If a decision means 'abstained', pass it as --reject."] * (
            len(strays) > 2 and seen.decisions <= set(labels)
        )
    if len(strays) > 1 and seen.truths.isdisjoint(seen.decisions):
        advice = "If one column numbers the other's classes, pass --labels in the order of their numbers"
        notes.append(
            f"Warning: no decision ({listed(strays, 3)}) is one of the true classes "
            f"({listed(in_order(seen.truths), 3)}), so every one counts as an error. {advice}."
        )
    elif strays:
        notes.append(
            f"Decided but never true, and counted as errors: {listed(strays, 5)}. "
            "If one means 'abstained', pass it as --reject."
        )
    return notes
