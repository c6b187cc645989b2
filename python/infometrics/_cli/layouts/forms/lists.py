"""A list of scores in one column."""

from collections.abc import Sequence

import polars as pl

from ...cells.classes import Encoder
from ...cells.faults import Faults
from ...cells.floats import as_lists, plain, read_lists
from ...errors import InputError, listed, quoted
from ...labels import Label, are_indices, in_order, permutation, positions
from ...options import LogOptions
from . import Reading, ScoreForm, Seen

# An interval such as `(0, 10]` is a class.
_LIST = r"^\s*(\[\[?\s*\"?(np\.|[-+.\d])[^\]]*\]\]?|\(\s*[-+.\d][^)]*,.*\))\s*$"


class ScoreLists(ScoreForm):
    kind = "a list"

    def __init__(self, sample: pl.Series, options: LogOptions) -> None:
        super().__init__(sample.name, options)
        self._width: int = max(as_lists(sample).list.len().drop_nulls().mode(), default=0)

    @staticmethod
    def holds(sample: pl.Series) -> bool:
        sample = plain(sample)
        return sample.str.contains(_LIST).any() if sample.dtype == pl.String else sample.dtype == pl.List

    def is_binary(self) -> bool:
        return self._width == 1

    def classes(self, seen: Seen, given: list[Label] | None) -> list[Label]:
        count, name = max(self._width, 2), quoted(self.name)
        if given is not None and len(given) != count:
            raise InputError(f"{len(given)} classes are named, but the lists in {name} score {count}")
        if given is None and seen.truths and all(isinstance(label, str) for label in seen.truths):
            raise InputError(
                f"the lists in {name} do not say which score belongs to which of "
                f"{listed(in_order(seen.truths))}: pass --labels in the lists' order"
            )
        if given and self._width > 1:
            self.order = list_order(given, seen.in_file)
        return given or list(range(count))

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        matrix = read_lists(frame[self.name], self._width, faults)
        return Reading(matrix[:, 0] if self.is_binary() else matrix)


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
