"""A list of scores beside a list of their labels, which may differ in order from row to row."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...cells.floats import as_lists, flatten, list_matrix, list_width, to_floats
from ...cells.pairs import FlatPairs, read_label_lists
from ...errors import quoted
from ...labels import Label, is_fraction
from ...options import LogOptions
from ..aliases import aliases
from ..truth import OneHotLists
from ..values import Labels, Values
from .pairs import ScorePairs


class ScoresBesideLabels(ScorePairs):
    def __init__(self, sample: pl.Series, labels: str, options: LogOptions) -> None:
        super().__init__(sample, options)
        self.columns, self.kind = (sample.name, labels), f"a list, for the classes in {labels}"
        self._unreadable = f"does not have one score for each item of {quoted(labels)}"

    @staticmethod
    def are_labels(values: Values, name: str, scores: str, classes: set[Label]) -> bool:
        """Whether a column's lists are as long as the scores', and name classes, each at most once."""
        items, lengths = read_label_lists(values.sample[name])
        wanted = as_lists(values.sample[scores]).list.len().fill_null(0).to_numpy()
        if 2 * np.count_nonzero((lengths == wanted) & (lengths > 0)) <= np.count_nonzero(wanted):
            return False
        labels = values.labels_of(items)
        named = set(labels) - {None}
        distinct = set(zip(np.repeat(np.arange(len(lengths)), lengths), labels, strict=True))
        if len(distinct) < 0.9 * len(labels) or any(map(is_fraction, named)):
            return False
        if classes and named.isdisjoint(classes) and not aliases(named, classes):
            return False
        matrix = list_matrix(values.sample[scores], list_width(values.sample[scores]))[0]
        if not (np.diff(matrix) > 0).any():
            return True
        # Beside scores that are not sorted, such lists may be one-hot, or the classes ranked by those scores.
        filled = lengths > 0
        firsts = labels[(np.cumsum(lengths) - lengths)[filled]]
        return not OneHotLists.holds(values.sample[name]) and not _is_ranking(
            firsts, matrix[filled].argmax(axis=1)
        )

    def pairs(self, frame: pl.DataFrame) -> FlatPairs:
        scores, lengths = flatten(as_lists(frame[self.name]))
        labels, label_lengths = read_label_lists(frame[self.columns[1]])
        fits = lengths == label_lengths
        rows = np.repeat(np.flatnonzero(fits), lengths[fits])
        return FlatPairs(
            rows, labels.filter(np.repeat(fits, label_lengths)), to_floats(scores)[np.repeat(fits, lengths)]
        )


def _is_ranking(firsts: Labels, highest: NDArray[np.intp]) -> bool:
    """Whether the first label changes with the place of the highest score, and with nothing else."""
    return 1 < len(set(firsts)) == len(set(zip(firsts, highest, strict=True))) < len(firsts)
