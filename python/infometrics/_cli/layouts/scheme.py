"""The classes of a log, their order and the reject marker, settled before any row is scored."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from .. import names
from ..cells.classes import MOST_CLASSES, labels_in
from ..cells.pairs import read_pairs
from ..errors import InputError, listed, quoted
from ..labels import Label, in_order, label_of, look_alikes, same_but_for_spelling
from . import one_score, score_order
from .finder import Form, Layout, Scores
from .inputs import Inputs

_MISSING_WORDS = {"na", "n/a", "nan", "none", "null", "<na>", "\\n", "#n/a", "?"}


@dataclass(frozen=True)
class Scheme:
    layout: Layout
    labels: list[Label]  # As `label_of` gives them, so perhaps of mixed types.
    reject_values: list[Label]  # The decisions that mean "abstained".
    score_order: list[int] | None  # For each class, which of the score columns is its own.
    is_top_k: bool  # The pairs leave out classes, so that they give only a decision and its confidence.
    from_headers: bool  # The classes are spelt by column names, which people recase freely.
    notes: list[str]


@dataclass
class _Seen:
    """What the label columns hold."""

    truths: set[Label] = field(default_factory=set)
    decisions: set[Label] = field(default_factory=set)
    paired: set[Label] = field(default_factory=set)
    most_pairs: int = 0
    least_pair_sum: float = 1.0


def find_scheme(inputs: Inputs, options: Namespace) -> Scheme:
    layout = inputs.layout
    form = layout.scores.form if layout.scores else None
    file_classes = _file_classes(inputs)
    given = _given_labels(inputs, options, file_classes)
    needs_survey = form is Form.PAIRS or (given is None and form not in (Form.COLUMNS, Form.LIST))
    seen = _survey(inputs) if needs_survey else _seen_in_sample(inputs)
    seen.truths -= set(options.missing)
    seen.decisions -= set(options.missing)
    notes: list[str] = []
    lists_every_class = form is Form.PAIRS and seen.most_pairs >= max(2, len(given or seen.paired))
    is_top_k = (
        form is Form.PAIRS and not lists_every_class and (options.logits or seen.least_pair_sum < 0.999)
    )

    order = None
    scores = layout.scores
    if scores and scores.form is Form.COLUMNS:
        labels = given or _column_classes(scores, seen)
        if given:
            order = score_order.of_columns(scores, given, file_classes)
    elif scores and scores.form is Form.LIST:
        labels = _list_classes(scores, given, seen)
        if given and scores.width > 1:
            order = score_order.of_list(given, file_classes)
    elif lists_every_class:
        labels = given or in_order(seen.paired)
    else:
        labels = given or in_order(seen.truths | seen.paired)
    rejects = _reject_values(labels, options)
    if needs_survey and given is None and not lists_every_class:
        labels = in_order({*labels, *(seen.decisions - set(rejects))})
        notes += _doubts(labels, seen)
    if not labels:
        raise InputError(f"no rows to score: column {quoted(layout.true)} holds no true class")

    if scores and scores.form is Form.ONE:
        is_guessed = not options.score and layout.pred is not None
        if is_guessed and one_score.is_confidence(inputs, scores, given or seen.truths):
            layout = replace(layout, scores=None, confidence=scores.name)
        else:
            labels = one_score.two_classes(scores, given, labels)
            if is_guessed:
                one_score.check_decisions_follow(inputs, scores, labels, options)
    return Scheme(layout, labels, rejects, order, is_top_k, form is Form.COLUMNS, notes)


def _file_classes(inputs: Inputs) -> list[Label] | None:
    if inputs.first.class_names is None:
        return None
    names_ = [
        name.decode(errors="replace") if isinstance(name, bytes) else name
        for name in inputs.first.class_names
    ]
    labels = [label for label in map(label_of, names_) if label is not None]
    if len(set(labels)) < len(names_):
        raise InputError(f"{inputs.first.source.name}: its list of classes has an empty or repeated name")
    return labels


def _given_labels(inputs: Inputs, options: Namespace, file_classes: list[Label] | None) -> list[Label] | None:
    if options.labels is not None:
        return list(options.labels)
    if file_classes is None:
        return None
    # Names for what the file calls 0, 1, 2 are no help in reading it.
    truths = _seen_in_sample(inputs).truths
    return file_classes if not truths or truths & set(file_classes) else None


def _seen_in_sample(inputs: Inputs) -> _Seen:
    return _Seen(truths=labels_in(inputs.first.sample()[inputs.layout.true]))


def _survey(inputs: Inputs) -> _Seen:
    """A first pass over the label columns alone."""
    layout = inputs.layout
    pairs_column = layout.scores.name if layout.scores and layout.scores.form is Form.PAIRS else None
    seen = _Seen()
    columns = [name for name in (layout.true, layout.pred, pairs_column) if name is not None]
    for batch in inputs.batches(columns, "Finding the classes"):
        seen.truths |= labels_in(batch.frame[layout.true])
        if layout.pred:
            seen.decisions |= labels_in(batch.frame[layout.pred])
        if pairs_column and len((pairs := read_pairs(batch.frame[pairs_column])).rows):
            seen.paired |= labels_in(pairs.labels)
            lengths = np.bincount(pairs.rows)
            seen.most_pairs = max(seen.most_pairs, int(lengths.max()))
            sums = np.bincount(pairs.rows, pairs.scores)[lengths > 0]
            seen.least_pair_sum = float(np.fmin.reduce(sums, initial=seen.least_pair_sum))
        for name, found in (
            (layout.true, seen.truths),
            (layout.pred, seen.decisions),
            (pairs_column, seen.paired),
        ):
            if len(found) > MOST_CLASSES:
                raise InputError(
                    f"column {quoted(name)} has over {MOST_CLASSES:,} classes: is it the right column?"
                )
    return seen


def _column_classes(scores: Scores, seen: _Seen) -> list[Label]:
    # The rows spell a class better than a header does, unless the header tells two spellings apart.
    spelt = [same_but_for_spelling(label, seen.truths) for label in scores.classes]
    copies = Counter(spelt)
    return [new if new and copies[new] == 1 else old for old, new in zip(scores.classes, spelt, strict=True)]


def _list_classes(scores: Scores, given: list[Label] | None, seen: _Seen) -> list[Label]:
    count = max(scores.width, 2)  # A list of one is the positive class's score.
    if given is not None and len(given) != count:
        raise InputError(
            f"{len(given)} classes are named, but the lists in {quoted(scores.name)} score {count}"
        )
    if given is None and seen.truths and all(isinstance(label, str) for label in seen.truths):
        raise InputError(
            f"the lists in {quoted(scores.name)} do not say which score belongs to which of "
            f"{listed(in_order(seen.truths))}: pass --labels in the lists' order"
        )
    return given or list(range(count))


def _reject_values(labels: list[Label], options: Namespace) -> list[Label]:
    if options.reject is not None:
        if options.reject in labels:
            raise InputError(f"--reject {quoted(options.reject)} is a class too: the marker may not be one")
        return [options.reject]
    usual: list[Label] = [
        case(word) for word in sorted(names.REJECT_WORDS) for case in (str, str.title, str.upper)
    ]
    taken = {label.lower() if isinstance(label, str) else label for label in labels}
    return [
        value for value in [*usual, -1] if (value.lower() if isinstance(value, str) else value) not in taken
    ]


def _doubts(labels: list[Label], seen: _Seen) -> list[str]:
    """Classes that may be something else."""
    notes = []
    words = [label for label in labels if isinstance(label, str)]
    if vague := [word for word in words if word.lower() in _MISSING_WORDS]:
        notes.append(f"Read as a class: {listed(vague)}. If it means a missing value, pass it as --missing.")
    if alike := look_alikes(labels):
        notes.append(f"Read as different classes: {listed(alike)}.")
    never_true = seen.decisions - seen.truths - seen.paired - set(vague) - set(alike)
    if strays := [label for label in labels if label in never_true]:
        notes.append(
            f"Decided but never true, and counted as errors: {listed(strays, 5)}. "
            "If one means 'abstained', pass it as --reject."
        )
    return notes
