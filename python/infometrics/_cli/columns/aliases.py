"""Two spellings of the same classes, as when a model says `LABEL_1` and the truth says 1.

They are matched by case, by number, by side (`POSITIVE` and `1`) or past a prefix (`__label__cat`).
Numbers beside names are places in `--labels`.
"""

import re
from collections.abc import Collection, Iterable

from ..labels import Label, Spellings, label_of, lowered

NEGATIVE_AND_POSITIVE: list[tuple[Label, Label]] = [
    (0, 1),
    (-1, 1),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("negative", "positive"),
]
_NUMBERED = re.compile(r"(|\D*[^\W\d]\D*?)(0|[1-9][0-9]{0,8})")


def aliases(spellings: Iterable[Label], classes: Collection[Label]) -> dict[Label, Label]:
    """Each spelling's class. It is empty if the two have a label in common, or nothing plain links them."""
    own = set(spellings)
    if not own or not classes or not own.isdisjoint(classes):
        return {}
    found = (link(own, classes) for link in (_by_case, by_number, _by_side, _by_prefix))
    return next(filter(None, found), {})


def as_negative_and_positive(labels: Collection[Label]) -> list[Label] | None:
    spelt = {lowered(label): label for label in labels}
    for pair in NEGATIVE_AND_POSITIVE:
        if len(spelt) == len(labels) and spelt.keys() <= set(pair):
            is_boolean = labels and all(isinstance(label, bool) for label in labels)
            return [False, True] if is_boolean else [spelt.get(label, label) for label in pair]
    return None


def _by_case(own: set[Label], classes: Collection[Label]) -> dict[Label, Label]:
    known_as = Spellings(classes)
    found = {label: known for label in own if (known := known_as.find(label)) is not None}
    is_one_to_one = len(set(found.values())) == len(found) == min(len(own), len(classes))
    return {label: found.get(label, label) for label in own} if is_one_to_one else {}


def by_number(own: Iterable[Label], classes: Collection[Label]) -> dict[Label, Label]:
    (own_stem, own_numbers), (stem, known) = _numbered(own), _numbered(classes)
    if own_stem is None or stem is None or _may_be_shifted(set(own_numbers), set(known)):
        return {}
    return {_spell(own_stem, n): known.get(n, _spell(stem, n)) for n in own_numbers.keys() | known.keys()}


def _may_be_shifted(own: set[int], known: set[int]) -> bool:
    """Whether one may count from 0 and the other from 1."""
    if known <= own:
        return False
    if 0 in known:
        return 0 not in own and max(own) > max(known)
    return 0 in own or max(own) < max(known)


def by_position(spelt: set[Label], named: list[Label] | None) -> dict[Label, Label]:
    """0, 1 and 2, or `LABEL_0` and so on, count along a list of names."""
    stem, numbers = _numbered(spelt)
    if not named or stem is None or not spelt.isdisjoint(named) or max(numbers) >= len(named):
        return {}
    is_bare = not stem and not all(isinstance(label, str) for label in named)
    return {} if is_bare else {_spell(stem, number): label for number, label in enumerate(named)}


def _by_prefix(own: set[Label], classes: Collection[Label]) -> dict[Label, Label]:
    """As `__label__cat` stands for `cat`."""
    prefix = re.sub(r"[^_:]*$", "", str(next(iter(own))))
    found = (label_of(str(label).removeprefix(prefix)) for label in own)
    is_prefix = prefix and all(isinstance(label, str) and label in classes for label in found)
    return {f"{prefix}{label}": label for label in classes} if is_prefix else {}


def _numbered(labels: Iterable[Label]) -> tuple[str | None, dict[int, Label]]:
    """The text that stands before every label's number, and the labels by number."""
    stems, numbers = set(), {}
    for label in labels:
        if not (match := _NUMBERED.fullmatch(str(int(label) if isinstance(label, bool) else label))):
            return None, {}
        stems.add(match[1])
        numbers[int(match[2])] = label
    return stems.pop() if len(stems) == 1 else None, numbers


def _spell(stem: str, number: int) -> Label:
    return f"{stem}{number}" if stem else number


def _by_side(own: set[Label], classes: Collection[Label]) -> dict[Label, Label]:
    own_pair, pair = as_negative_and_positive(own), as_negative_and_positive(classes)
    # A lone -1 is a reject more often than a negative.
    return dict(zip(own_pair, pair, strict=True)) if own_pair and pair and own != {-1} else {}
