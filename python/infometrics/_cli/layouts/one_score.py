"""What a lone score is about: one of two classes, or the decision beside it."""

import re
from argparse import Namespace
from collections.abc import Collection

import numpy as np

from ..cells.classes import Encoder
from ..cells.floats import Floats, to_floats
from ..errors import InputError, listed, quoted
from ..labels import Label, same_but_for_spelling
from .finder import Scores
from .inputs import Inputs

_NEGATIVE_AND_POSITIVE: list[tuple[Label, Label]] = [
    (0, 1),
    (-1, 1),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("negative", "positive"),
]
# Without `y`, which in `y_score` is no class.
_SIDES = {word: side for pair in _NEGATIVE_AND_POSITIVE if "y" not in pair for side, word in enumerate(pair)}
_NEGATIONS = {"not", "non", "no", "n", "neg", "negative", "false", "0"}
# Short of 1, as a few decisions may have been overruled.
_LEAST_AGREEMENT = 0.95


def is_confidence(inputs: Inputs, scores: Scores, labels: Collection[Label]) -> bool:
    """Whether one number beside a decision is about that decision, rather than about the positive class."""
    if _named(scores, labels) is not None:
        return False
    if len(labels) > 2:
        return True
    values = to_floats(inputs.first.sample()[scores.name])
    if _side(scores) is None and not (values < 0.5).any() and not (values > 1).any():
        raise _may_be_confidence(inputs, scores, "is never below 0.5")
    return False


def check_decisions_follow(inputs: Inputs, scores: Scores, labels: list[Label], options: Namespace) -> None:
    """The second class's score is low where the first is decided. A confidence is high there too."""
    if inputs.layout.pred is None or _named(scores, labels) is not None or _side(scores) is not None:
        return
    sample = inputs.first.sample()
    values = to_floats(sample[scores.name])
    decisions = Encoder(labels, options.missing, any_spelling=False).encode(sample[inputs.layout.pred])
    low, high = (np.sort(values[(decisions == code) & ~np.isnan(values)]) for code in (0, 1))
    middle = 0.0 if options.logits else _middle_of_scale(values)
    if not len(low) or (not len(high) and middle != 0.5 and not options.logits):
        raise _may_be_confidence(inputs, scores, "has no decisions for both classes beside it")
    if middle is not None and low[len(low) // 2] > middle:
        raise _may_be_confidence(inputs, scores, f"is mostly high where {quoted(labels[0])} is decided")
    if len(high) and _share_in_order(low, high) < _LEAST_AGREEMENT:
        raise _may_be_confidence(inputs, scores, f"disagrees with {quoted(inputs.layout.pred)}")


def two_classes(scores: Scores, given: list[Label] | None, labels: list[Label]) -> list[Label]:
    """The other class, then the one that the score is about."""
    if len(labels) > 2 or (given is not None and len(given) != 2):
        raise InputError(
            f"the one score {quoted(scores.name)} serves two classes, but there are {len(labels):,}: "
            f"{listed(labels)}. Pass a column for each class (--score 'p_*'), or --pred with --confidence, "
            "or name a stray value with --reject or --missing"
        )
    pair, side = _as_negative_and_positive(labels), _side(scores)
    labels = given or pair or labels
    named = _named(scores, labels)
    if named is None and side is not None and pair:
        named = pair[side]
    if named is None and len(labels) == 2:
        named = _named_by_negation(scores, labels)
    if given is not None:
        if named is not None and named != given[1]:
            raise InputError(
                f"{quoted(scores.name)} is about {quoted(named)}, so --labels must list that class second"
            )
        return given[::-1] if named is None and side == 0 else given
    if named is None and pair and _NEGATIONS.isdisjoint(_words(scores)):
        named = pair[1]
    if named is None or len(labels) < 2:
        order = "NEGATIVE,POSITIVE" + ("" if side == 0 else ", with the class that it scores second")
        raise InputError(
            f"cannot tell which class {quoted(scores.name)} is about; the rows have {listed(labels)}. "
            f"Pass --labels {order}"
        )
    return sorted(labels, key=lambda label: label == named)


def _as_negative_and_positive(labels: list[Label]) -> list[Label] | None:
    spelt = {_lower(label): label for label in labels}
    for pair in _NEGATIVE_AND_POSITIVE:
        if len(spelt) == len(labels) and spelt.keys() <= set(pair):
            is_boolean = all(isinstance(label, bool) for label in labels)
            return [False, True] if is_boolean else [spelt.get(label, label) for label in pair]
    return None


def _lower(label: Label) -> Label:
    return label.lower() if isinstance(label, str) else label


def _named(scores: Scores, labels: Collection[Label]) -> Label | None:
    return same_but_for_spelling(scores.classes[0], labels) if scores.classes else None


def _side(scores: Scores) -> int | None:
    """0 for a name such as `p_neg`, 1 for one such as `p_yes`."""
    return _SIDES.get(_lower(scores.classes[0])) if scores.classes else None


def _words(scores: Scores) -> list[str]:
    name = str(scores.classes[0]) if scores.classes else ""
    return [word.lower() for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)]


def _named_by_negation(scores: Scores, labels: list[Label]) -> Label | None:
    """`p_not_fraud` is about the class that is not `fraud`."""
    first, *rest = _words(scores)
    denied = same_but_for_spelling("".join(rest), labels) if first in ("not", "non", "no") else None
    return None if denied is None else labels[1 - labels.index(denied)]


def _middle_of_scale(values: Floats) -> float | None:
    """Of probabilities or percentages."""
    return next((top / 2 for top in (1, 100) if not ((values < 0) | (values > top)).any()), None)


def _share_in_order(low: Floats, high: Floats) -> float:
    """The share of pairs in which the value from sorted `low` is the lower, a tie counting half."""
    below = np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")
    return float(below.mean() / (2 * len(low)))


def _may_be_confidence(inputs: Inputs, scores: Scores, reason: str) -> InputError:
    return InputError(
        f"{inputs.first.source.name}: {quoted(scores.name)} {reason} in the first rows, "
        "so it may be the decision's confidence or the positive class's probability: "
        "pass it as --confidence or as --score"
    )
