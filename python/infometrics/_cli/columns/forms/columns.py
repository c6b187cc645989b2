"""A column of scores for each class."""

from collections import Counter

import numpy as np
import polars as pl

from ...cells.classes import Encoder
from ...cells.faults import Faults
from ...cells.floats import read_columns
from ...errors import InputError, listed
from ...labels import Label, Speller, are_indices, permutation, positions
from ...options import LogOptions
from ...tables import LogFile
from ..aliases import aliases
from ..columns import find_column, match_glob
from ..values import Values
from . import Glimpse, Reading, ScoreForm, Seen
from .lists import list_order


class ScoreColumns(ScoreForm):
    kind = "a column for each class"
    has_number_cells = has_class_headers = True

    def __init__(self, name: str, classes: dict[str, Label], options: LogOptions, is_listed: bool) -> None:
        """With `is_listed`, the user named the columns one by one, and so chose their order."""
        super().__init__(name, options)
        self.columns, self._spelt, self._is_listed = tuple(classes), list(classes.values()), is_listed

    def classes(self, seen: Seen, given: list[Label] | None) -> list[Label]:
        options = self.options
        if not given and options.is_for_rule and are_indices(self._spelt) and not are_indices(options.known):
            given = list(options.known)
        if given:
            self.order = self._order_of(given, seen.in_file)
            return given
        if spellings := aliases(self._spelt, seen.truths or seen.decided()):
            self.order = list(range(len(self._spelt)))  # So that the output shows the match.
            return [spellings[label] for label in self._spelt]
        # The rows spell a class better than a header does, unless the header tells two spellings apart.
        in_rows = list(map(Speller(seen.truths).find, self._spelt))
        copies = Counter(in_rows)
        return [
            new if new and copies[new] == 1 else old for old, new in zip(self._spelt, in_rows, strict=True)
        ]

    def _order_of(self, labels: list[Label], file_classes: list[Label] | None) -> list[int]:
        """For each class, the position of its column. The order of a file's columns says nothing."""
        count, spelt = len(labels), self._spelt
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
        raise InputError(
            f"the classes are {listed(labels)}, but the score columns name {listed(spelt)}: "
            "list the columns one by one, --score COL COL ..., in the order of the classes"
        )

    def check_later_file(self, file: LogFile, first: LogFile) -> None:
        matches = match_glob(self.name, file.columns) if self.name.count("*") == 1 else {}
        if extra := [name for name in matches if not find_column(first, name)]:
            raise InputError(f"{file.name} scores classes that {first.name} does not: {listed(extra)}")

    def advice(self) -> str:
        return "list the columns and their classes in the same order: --score COL COL ... --labels A,B,..."

    def glimpse(self, values: Values, classes: set[Label]) -> Glimpse:
        given, spelt = self.options.labels, self._spelt
        if given and len(given) == len(spelt) and are_indices(spelt) and not are_indices(given):
            spelt = [given[int(number)] for number in spelt]
        elif given and len(given) == len(spelt) and self._is_listed and permutation(given, spelt) is None:
            spelt = given
        return Glimpse(spelt, np.stack([values.numbers(name) for name in self.columns]).T)

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        return Reading(read_columns([frame[name] for name in self.columns], faults))
