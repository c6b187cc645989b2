"""A column of scores for each class."""

from collections import Counter
from collections.abc import Collection

import polars as pl

from ...cells.classes import Encoder
from ...cells.faults import Faults
from ...cells.floats import read_columns
from ...errors import InputError, listed
from ...labels import Label, Spellings, are_indices, permutation, positions
from ...options import LogOptions
from ..aliases import aliases
from . import KnownClasses, Reading, ScoreForm, UnnamedClasses
from .lists import list_order


class ScoreColumns(ScoreForm):
    kind = "a column for each class"

    def __init__(self, name: str, classes: dict[str, Label], options: LogOptions, is_listed: bool) -> None:
        """With `is_listed`, the user named the columns one by one, and so chose their order."""
        super().__init__(name, options)
        self.columns, self.spelt, self._is_listed = tuple(classes), list(classes.values()), is_listed

    def names_a_class(self, labels: Collection[Label]) -> bool:
        return permutation(self.spelt, list(labels)) is not None

    def classes(self, known: KnownClasses) -> list[Label]:
        options, given = self.options, known.given
        if not given and options.is_for_rule and are_indices(self.spelt) and not are_indices(options.known):
            given = list(options.known)
        if given:
            self.order = self._order_of(given, known.in_file)
            return given
        if spellings := aliases(self.spelt, known.truths or known.decided):
            self.order = list(range(len(self.spelt)))  # So that the output shows the match.
            return [spellings[label] for label in self.spelt]
        # The rows spell a class better than a header does, unless the header tells two spellings apart.
        in_rows = list(map(Spellings(known.truths).find, self.spelt))
        copies = Counter(in_rows)
        return [
            new if new and copies[new] == 1 else old for old, new in zip(self.spelt, in_rows, strict=True)
        ]

    def _order_of(self, labels: list[Label], file_classes: list[Label] | None) -> list[int]:
        """For each class, the position of its column. The order of a file's columns says nothing."""
        count, spelt = len(labels), self.spelt
        if count != len(spelt):
            raise InputError(f"{count} classes are named, but there are {len(spelt)} score columns")
        if (order := permutation(labels, spelt)) is not None:
            return order
        if are_indices(spelt):
            if self._is_listed and spelt != list(range(count)):
                raise InputError(
                    f"--score lists {listed(self.columns)} against the order of their numbers, so either "
                    f"order may be that of {listed(labels)}: "
                    "list the columns from 0 up, and --labels to match"
                )
            by_number = sorted(range(count), key=spelt.__getitem__)
            return [by_number[number] for number in list_order(labels, file_classes)]
        names_agree = all(at in (None, i) for i, at in enumerate(positions(labels, spelt)))
        if self._is_listed and (names_agree or spelt == list(range(1, count + 1))):
            return list(range(count))
        raise UnnamedClasses(f"the classes are {listed(labels)}, but the score columns name {listed(spelt)}")

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        return Reading(read_columns([frame[name] for name in self.columns], faults))
