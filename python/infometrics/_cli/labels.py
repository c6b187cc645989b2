"""From a value, as a file or a flag spells it, to the class that it stands for."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from . import names

Label = int | str

# No leading zeros and no bare exponent: `007` and `3E1` are codes, not numbers.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(([.,][0-9]+)([eE][+-]?[0-9]{1,3})?|[eE][+-][0-9]{1,3})?")
_BOOLEANS = {"true": True, "false": False}
# What keeps a spreadsheet from running a class name as a formula.
_GUARDED = ("'=", "'+", "'-", "'@")


def label_of(value: object) -> Label | None:
    """The class that a value stands for, None where it is missing. `1`, `1.0` and `true` are one class."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    text = str(value).strip()
    if len(text) > 1 and text[0] == text[-1] == '"':  # CSV takes a quote after a space for text.
        text = text[1:-1].replace('""', '"').strip()
    if text.startswith(_GUARDED):
        text = text[1:]
    if _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == number.to_integral_value() and -(2**63) <= number < 2**63:
            return int(number)
        return text.replace(",", ".")
    return _BOOLEANS.get(text.lower(), unicodedata.normalize("NFC", text) or None)


def is_fraction(label: Label) -> bool:
    return (
        isinstance(label, str) and _NUMBER.fullmatch(label) is not None and not label.lstrip("+-").isdigit()
    )


def in_order(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def look_alikes(labels: Iterable[Label | None]) -> list[str]:
    """Those that differ from another by no more than a slip of typing."""
    keys = {
        label: unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        for label in labels
        if isinstance(label, str)
    }
    copies = Counter(keys.values())
    return [label for label, key in keys.items() if copies[key] > 1]


class Spellings:
    """Finds a label among these: itself, or else the only one that differs by case or word marks alone."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self._labels = set(labels)
        self._folded: dict[str, Label | None] = {}
        for label in self._labels:
            if isinstance(label, str):
                key = names.fold(label)
                self._folded[key] = None if key in self._folded else label

    def find(self, label: Label | None) -> Label | None:
        if label in self._labels:
            return label
        return self._folded.get(names.fold(label)) if isinstance(label, str) else None


def lowered(label: Label) -> Label:
    return label.lower() if isinstance(label, str) else label


def are_indices(labels: Sequence[Label]) -> bool:
    return all(type(label) is int for label in labels) and set(labels) == set(range(len(labels)))


def positions(labels: Sequence[Label], among: Sequence[Label]) -> list[int | None]:
    """Where each label stands in `among`, however it is spelt there."""
    position = {label: i for i, label in enumerate(among)}
    own = map(Spellings(among).find, labels)
    return [None if label is None else position[label] for label in own]


def permutation(labels: Sequence[Label], among: Sequence[Label]) -> list[int] | None:
    """The positions, if every label has one of its own."""
    found = [at for at in positions(labels, among) if at is not None]
    return found if len(set(found)) == len(labels) else None
