"""Sets of columns with one for each class, whatever else their names hold."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from .. import names
from ..labels import Label, Speller, label_of
from .aliases import aliases

_MOST_WORDS = 12

# A glob, and the part of each column's name that its `*` stands for.
Family = tuple[str, dict[str, str]]


def families(
    columns: Sequence[str], classes: Collection[Label], belong_together: Callable[[Collection[str]], bool]
) -> list[Family]:
    """Every way in which two or more names differ in one run of words, and whose values belong together.

    Of the ways to cut the same columns, the one that leaves the most classes wins, and then the tightest.
    """
    cuts: dict[str, dict[str, str]] = {}
    for column in columns:
        for start, end in _runs(column):
            cuts.setdefault(f"{column[:start]}*{column[end:]}", {})[column] = column[start:end]
    speller = Speller(classes)

    def merit(family: Family) -> tuple[int, int]:
        glob, parts = family
        return sum(speller.find(label_of(part)) is not None for part in parts.values()), len(glob)

    ways: dict[tuple[str, ...], list[Family]] = {}
    for glob, parts in cuts.items():
        if len(parts) > 1 and glob.count("*") == 1:
            ways.setdefault(tuple(parts), []).append((glob, parts))
    # Any hundred of 50,000 numbered columns share a prefix or a suffix, and need not be added up.
    found: list[Family] = []
    used: set[str] = set()
    for members in sorted(ways, key=len, reverse=True):
        if used.isdisjoint(members) and belong_together(members):
            found.append(max(ways[members], key=merit))
            used.update(members)
    return found


def names_classes(parts: Collection[str], classes: Collection[Label]) -> bool:
    """Whether every known class has a column. With no class known, any names will do."""
    spelt = [label for label in map(label_of, parts) if label is not None]
    if len(set(spelt)) < len(parts):
        return False
    spellings = aliases(spelt, classes)
    speller = Speller(spellings.get(label, label) for label in spelt)
    return all(speller.find(label) is not None for label in classes)


def word_runs(name: str) -> set[str]:
    """Every run of whole words in a name, folded."""
    return {names.fold(name[start:end]) for start, end in _runs(name)}


def _runs(name: str) -> Iterator[tuple[int, int]]:
    spans = names.word_spans(name)
    if len(spans) > _MOST_WORDS:
        spans = []
    starts, ends = {0, *(start for start, _ in spans)}, {len(name), *(end for _, end in spans)}
    # A class may start with a sign, as `-1` and `<=50K` do.
    starts |= {sign.start() for sign in re.finditer(r"[<>]=?|(?<!\w)[-+]|(?<=_)[-+]", name) if spans}
    return ((start, end) for start in sorted(starts) for end in sorted(ends) if start < end)
