"""Sets of columns with one for each class, whatever else their names hold."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from .. import names
from ..labels import Label, Spellings, label_of
from .aliases import aliases

_MOST_WORDS = 12

# A glob, and the part of each column's name that its `*` stands for.
Family = tuple[str, dict[str, str]]


def families(
    columns: Sequence[str], classes: Collection[Label], belong_together: Callable[[Collection[str]], bool]
) -> Iterator[Family]:
    """Every way in which two or more names differ in one run of words, and whose values belong together.

    Of the ways to cut the same columns, the one that leaves the most classes wins, and then the tightest.
    """
    cuts: dict[str, dict[str, str]] = {}
    for column in columns:
        for start, end in _runs(column):
            cuts.setdefault(f"{column[:start]}*{column[end:]}", {})[column] = column[start:end]
    spellings = Spellings(classes)

    def merit(family: Family) -> tuple[int, int, int]:
        glob, parts = family
        named = sum(spellings.find(label_of(part)) is not None for part in parts.values())
        return len(parts), named, len(glob)

    used: set[str] = set()
    several = (family for family in cuts.items() if len(family[1]) > 1 and family[0].count("*") == 1)
    for glob, parts in sorted(several, key=merit, reverse=True):
        if used.isdisjoint(parts) and belong_together(parts):
            used.update(parts)
            yield glob, parts


def names_classes(parts: Collection[str], classes: Collection[Label]) -> bool:
    """Whether some classes are known, and they have columns. Of three or more, one may be a stray."""
    spelt = {label for label in map(label_of, parts) if label is not None}
    others = aliases(spelt, classes)
    spellings = Spellings(others.get(label, label) for label in spelt)
    found = sum(spellings.find(label) is not None for label in classes)
    return len(spelt) == len(parts) and (
        found == len(classes) > 0 or found >= max(len(parts), len(classes) - 1)
    )


def _runs(name: str) -> Iterator[tuple[int, int]]:
    spans = names.word_spans(name)
    if len(spans) > _MOST_WORDS:
        spans = []
    starts, ends = {0, *(start for start, _ in spans)}, {len(name), *(end for _, end in spans)}
    # A class may start with a sign, as `-1` and `<=50K` do.
    starts |= {sign.start() for sign in re.finditer(r"[<>]=?|(?<!\w)[-+]|(?<=_)[-+]", name) if spans}
    return ((start, end) for start in sorted(starts) for end in sorted(ends) if start < end)
