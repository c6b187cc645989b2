"""A list of scores beside a list of their labels, which may differ in order from row to row."""

import numpy as np
import polars as pl

from ...cells.floats import as_lists, flatten, to_floats
from ...cells.label_lists import read_label_lists
from ...cells.pairs import FlatPairs
from ...errors import quoted
from ...labels import Label, is_fraction
from ...options import LogOptions
from ..aliases import aliases
from ..values import Values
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
        return not classes or not named.isdisjoint(classes) or bool(aliases(named, classes))

    def pairs(self, frame: pl.DataFrame) -> FlatPairs:
        scores, lengths = flatten(as_lists(frame[self.name]))
        labels, label_lengths = read_label_lists(frame[self.columns[1]])
        fits = lengths == label_lengths
        rows = np.repeat(np.flatnonzero(fits), lengths[fits])
        return FlatPairs(
            rows, labels.filter(np.repeat(fits, label_lengths)), to_floats(scores)[np.repeat(fits, lengths)]
        )
