"""A list of scores in one column."""

from collections.abc import Sequence

import polars as pl

from ...cells.classes import Encoder
from ...cells.faults import Faults
from ...cells.floats import list_width, read_lists
from ...errors import InputError, listed, quoted
from ...labels import Label, are_indices, permutation, positions
from ...options import LogOptions
from ..aliases import by_number
from . import KnownClasses, Reading, ScoreForm, UnnamedClasses


class ScoreLists(ScoreForm):
    kind = "a list"

    def __init__(self, sample: pl.Series, options: LogOptions) -> None:
        super().__init__(sample.name, options)
        self._width = list_width(sample)
        self.is_lone = self._width == 1

    def classes(self, known: KnownClasses) -> list[Label]:
        count, name, given = max(self._width, 2), quoted(self.name), known.given
        if given is None and self.options.is_for_rule:
            given = list(self.options.known)
        if given is not None and len(given) != count:
            raise InputError(f"{len(given)} classes are named, but the lists in {name} score {count}")
        in_rows = known.truths or known.decided
        if given is None and in_rows and all(isinstance(label, str) for label in in_rows):
            if numbered := by_number(range(count), in_rows):
                return [numbered[number] for number in range(count)]
            raise UnnamedClasses(f"the lists in {name} do not say which score is for which class")
        if given and self._width > 1:
            self.order = list_order(given, known.in_file)
        return given or list(range(count))

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        matrix = read_lists(frame[self.name], self._width, faults)
        return Reading(matrix[:, 0] if self.is_lone else matrix)


def list_order(labels: Sequence[Label], file_classes: Sequence[Label] | None) -> list[int]:
    """For each class, its position in a list of scores, whose classes the file may name."""
    if file_classes is None:
        return list(range(len(labels)))
    order = permutation(labels, file_classes)
    if order is None and are_indices(file_classes):
        order = permutation(range(len(labels)), file_classes)
    elif order is None and are_indices(labels) and set(positions(labels, file_classes)) == {None}:
        order = [int(label) for label in labels]
    if order is None or len(labels) != len(file_classes):
        raise InputError(
            f"--labels lists {listed(labels)}, but the file's scores are for {listed(file_classes)}: "
            "pass those to --labels, in any order"
        )
    return order
