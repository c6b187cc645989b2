"""The classes of a log, their order and the reject marker, settled before any row is scored."""

from collections import Counter
from dataclasses import dataclass, replace

from .. import names
from ..cells.classes import MOST_CLASSES, count_labels
from ..errors import InputError, quoted
from ..labels import Label, in_order, label_of, lowered
from ..options import LogOptions, flag
from ..tables import LogFile
from .aliases import aliases, by_position
from .forms import KnownClasses, UnnamedClasses
from .forms.one import OneScore
from .forms.pairs import ScorePairs
from .inputs import Inputs
from .layout import Layout
from .odd_classes import check_classes, check_named_classes
from .offers import naming_flags
from .truth import Truth

_MOST_ALIASES_SHOWN = 3


@dataclass(frozen=True)
class Classes:
    labels: list[Label]  # As `label_of` gives them, so perhaps of mixed types.
    reject_values: list[Label]  # The decisions that mean "abstained".
    aliases: dict[Label, Label]  # Other spellings of the classes.
    notes: list[str]


def find_classes(inputs: Inputs, options: LogOptions) -> tuple[Layout, Classes]:
    """With the layout, in which a lone score has become the confidence if there are over two classes."""
    layout, form = inputs.layout, inputs.layout.scores
    known = KnownClasses(options.labels, _file_classes(inputs.first))
    truths, decisions = _count_classes(inputs, known, options)
    given, known.truths = known.given, set(options.known if options.is_for_rule else truths or options.known)
    known.decided = {label for label in decisions if label in known.truths or not options.is_reject(label)}

    spellings = aliases(known.scored, given or known.truths) or by_position(known.scored, given)
    known.scored = {spellings.get(label, label) for label in known.scored}
    named = given if isinstance(form, OneScore) else _of_scores(inputs, known) or given
    labels = named or in_order(known.truths | known.scored)
    classes = set(labels)
    for spelt in (set(truths), known.decided | (classes & set(decisions))):
        spellings |= aliases(spelt, classes) or by_position(spelt, given and (known.in_file or given))
    truths, decisions = (_respelt(counts, spellings) for counts in (truths, decisions))
    rejects, notes = _reject_values(labels, options), _alias_notes(spellings)
    decisions -= Counter({marker: decisions[marker] for marker in rejects})
    if named is None and not options.is_for_rule:
        notes += check_classes(inputs.pool, layout, truths, decisions, known.scored)
        labels = in_order(classes | set(decisions))
    elif not isinstance(form, OneScore | ScorePairs) and not options.labels and not options.known:
        check_named_classes(inputs.pool, layout, truths, labels)
    if isinstance(form, OneScore):
        is_beside_decision = layout.pred and not options.score and not form.names_a_class(labels)
        if is_beside_decision and len(given or known.truths or labels) > 2:
            layout = replace(layout, scores=None, confidence=form.name)
        else:
            labels = _of_scores(inputs, replace(known, truths=set(labels), decided=set())) or labels
    if not labels:
        raise InputError(f"no rows to score: {inputs.first.name} holds neither a true class nor a decision")
    return layout, Classes(labels, rejects, spellings, notes)


def _count_classes(inputs: Inputs, known: KnownClasses, options: LogOptions) -> list[Counter[Label]]:
    """The truths and the decisions of the first rows, or of all rows where nothing else names the classes."""
    layout, form, sample = inputs.layout, inputs.layout.scores, inputs.pool.values.sample
    parts = [layout.true, Truth(layout.pred) if layout.pred else None]
    counts = [count_labels(part.read(sample)) if part else Counter() for part in parts]
    pairs = form if isinstance(form, ScorePairs) else None
    # Names for what the file calls 0, 1, 2 are no help in reading it.
    if known.given is None and known.in_file and (not counts[0] or counts[0].keys() & known.in_file):
        known.given = known.in_file
    if known.given is None and options.is_for_rule and (form is None or pairs):
        known.given = list(options.known)
    is_open = known.given is None and not options.is_for_rule and (form is None or isinstance(form, OneScore))
    if form and not layout.pred and not options.skip_invalid and len(counts[0]) == 2:
        # A lone score has no third class, so the pass that scores the rows will stop at one.
        is_open &= any(names.means_missing(label) or label in options.missing for label in counts[0])
    columns = [name for part in (*parts, pairs) if part for name in part.columns]
    if columns and (pairs or is_open):
        counts = [Counter(), Counter()]
        for chunk in inputs.chunks(columns, "Finding the classes"):
            known.scored |= pairs.survey(chunk.frame) if pairs else set()
            for part, found in zip(parts, counts, strict=True):
                found.update(count_labels(part.read(chunk.frame)) if part else ())
            for source, classes in zip((*parts, pairs), (*counts, known.scored), strict=True):
                if source and len(classes) > MOST_CLASSES:
                    problem = f"has over {MOST_CLASSES:,} classes: is it the right column?"
                    raise InputError(f"column {quoted(source.name)} {problem}")
    return [Counter({x: rows for x, rows in found.items() if x not in options.missing}) for found in counts]


def _of_scores(inputs: Inputs, known: KnownClasses) -> list[Label] | None:
    layout, pool = inputs.layout, inputs.pool
    try:
        return layout.scores.classes(known) if layout.scores else None
    except UnnamedClasses as error:
        assert layout.scores is not None
        column = layout.true or Truth(layout.pred or layout.scores.name)
        flags = naming_flags(pool, layout.scores, column, known.given or known.truths or known.decided)
        advice = f"Pass {flags} if the scores are for those classes, in that order"
        if layout.scores.is_lone:
            advice = f"Pass {flags} if it is about the second of those"
            if layout.pred and not pool.options.score:
                advice += f", or {flag('confidence', layout.scores.name)} if it is about the decision"
        raise InputError(f"{error}. {advice}") from None


def _respelt(counts: Counter[Label], spellings: dict[Label, Label]) -> Counter[Label]:
    return Counter({spellings.get(label, label): rows for label, rows in counts.items()})


def _alias_notes(spellings: dict[Label, Label]) -> list[str]:
    pairs = [f"{quoted(alias)} as {quoted(spellings[alias])}" for alias in in_order(spellings)]
    if len(pairs) > _MOST_ALIASES_SHOWN:
        pairs[_MOST_ALIASES_SHOWN:] = ["and so on"]
    return [f"The classes are spelt in two ways: read {', '.join(pairs)}."] if pairs else []


def _file_classes(file: LogFile) -> list[Label] | None:
    if (class_names := file.class_names) is None:
        return None
    texts = (name.decode(errors="replace") if isinstance(name, bytes) else name for name in class_names)
    labels = [label for label in map(label_of, texts) if label is not None]
    if len(set(labels)) < len(class_names):
        raise InputError(f"{file.name}: its list of classes has an empty or repeated name")
    return labels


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
