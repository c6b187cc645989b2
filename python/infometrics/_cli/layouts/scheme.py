"""The classes of a log, their order and the reject marker, settled before any row is scored."""

from dataclasses import dataclass, replace

from .. import names
from ..cells.classes import MOST_CLASSES, labels_in
from ..errors import InputError, listed, quoted
from ..labels import Label, in_order, label_of, look_alikes, lowered
from ..options import LogOptions
from ..readers import LogFile
from .columns import Layout
from .forms import Seen
from .inputs import Inputs

_MISSING_WORDS = {"na", "n/a", "nan", "none", "null", "<na>", "\\n", "#n/a", "?"}


@dataclass(frozen=True)
class Scheme:
    layout: Layout
    labels: list[Label]  # As `label_of` gives them, so perhaps of mixed types.
    reject_values: list[Label]  # The decisions that mean "abstained".
    notes: list[str]


def find_scheme(inputs: Inputs, options: LogOptions) -> Scheme:
    layout, form = inputs.layout, inputs.layout.scores
    seen = Seen(inputs.first, layout.pred, _file_classes(inputs.first))
    seen.truths = labels_in(inputs.first.sample()[layout.true])
    given = options.labels
    # Names for what the file calls 0, 1, 2 are no help in reading it.
    if given is None and seen.in_file is not None and (not seen.truths or seen.truths & set(seen.in_file)):
        given = seen.in_file
    if form.needs_survey(given) if form else given is None:
        _survey(inputs, seen)
    seen.truths -= set(options.missing)
    seen.decisions -= set(options.missing)

    named = (form.classes(seen, given) if form else None) or given
    labels = named or in_order(seen.truths | seen.scored)
    rejects, notes = _reject_values(labels, options), []
    if named is None:
        labels = in_order({*labels, *(seen.decisions - set(rejects))})
        notes = _doubts(labels, seen)
    if not labels:
        raise InputError(f"no rows to score: column {quoted(layout.true)} holds no true class")
    settled = form.settle(seen, given, labels) if form else labels
    if form and settled is None:
        layout = replace(layout, scores=None, confidence=form.name)
    return Scheme(layout, settled or labels, rejects, notes)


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
    layout = inputs.layout
    form = layout.scores if layout.scores and layout.scores.has_class_cells else None
    plain = {layout.true: seen.truths} | ({layout.pred: seen.decisions} if layout.pred else {})
    columns = plain | dict.fromkeys(form.columns if form else (), seen.scored)
    for chunk in inputs.chunks(list(columns), "Finding the classes"):
        for name, found in columns.items():
            found |= (form.survey if form and name not in plain else labels_in)(chunk.frame[name])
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
    if vague := [word for word in words if word.lower() in _MISSING_WORDS]:
        notes.append(f"Read as a class: {listed(vague)}. If it means a missing value, pass it as --missing.")
    if alike := look_alikes(labels):
        notes.append(f"Read as different classes: {listed(alike)}.")
    never_true = seen.decisions - seen.truths - seen.scored - set(vague) - set(alike)
    if strays := [label for label in labels if label in never_true]:
        notes.append(
            f"Decided but never true, and counted as errors: {listed(strays, 5)}. "
            "If one means 'abstained', pass it as --reject."
        )
    return notes
