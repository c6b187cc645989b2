"""Scores that come with their labels in each row, for every class or for the likeliest few.

Pairs are top-k if no row lists every class, and they are logits or some row sums to under 0.999.
"""

from collections.abc import Collection

import numpy as np
import polars as pl

from ...cells.classes import Codes, Encoder, count_labels
from ...cells.faults import Faults
from ...cells.floats import as_lists, flatten, holds_lists, list_matrix, list_width, to_floats
from ...cells.pairs import FlatPairs, read_label_lists, read_pairs
from ...errors import quoted
from ...labels import Label, in_order, is_fraction
from ...options import LogOptions
from ..truth import OneHotLists
from ..values import Values
from . import KnownClasses, Reading, ScoreForm


class ScorePairs(ScoreForm):
    kind = "label and score pairs"

    def __init__(self, name: str, labels: str | None, options: LogOptions) -> None:
        """With `labels`, the scores are lists, and that column lists their classes."""
        super().__init__(name, options)
        self._unreadable = "is not a whole list of pairs"
        if labels is not None:
            self.columns, self.kind = (name, labels), f"a list, for the classes in {labels}"
            self._unreadable = f"does not have one score for each item of {quoted(labels)}"
        self._whole = 100.0 if options.percent else 1.0
        self._most_pairs, self._least_sum = 0, self._whole

    def pairs(self, frame: pl.DataFrame) -> FlatPairs:
        if len(self.columns) == 1:
            return read_pairs(frame[self.name])
        scores, lengths = flatten(as_lists(frame[self.name]))
        labels, label_lengths = read_label_lists(frame[self.columns[1]])
        fits = lengths == label_lengths
        rows = np.repeat(np.flatnonzero(fits), lengths[fits])
        labels = labels.filter(np.repeat(fits, label_lengths))
        return FlatPairs(rows, labels, to_floats(scores)[np.repeat(fits, lengths)])

    def survey(self, frame: pl.DataFrame) -> set[Label]:
        """The classes that a chunk names. A first pass over all rows comes before `classes`."""
        pairs = self.pairs(frame)
        lengths = np.bincount(pairs.rows)
        self._most_pairs = int(lengths.max(initial=self._most_pairs))
        sums = np.bincount(pairs.rows, pairs.scores)[lengths > 0]
        self._least_sum = float(np.fmin.reduce(sums, dtype=float, initial=self._least_sum))
        return set(count_labels(pairs.labels)) if len(pairs.rows) else set()

    def names_a_class(self, labels: Collection[Label]) -> bool:
        return True

    def classes(self, known: KnownClasses) -> list[Label] | None:
        if self._most_pairs >= max(2, len(known.given or known.scored)):
            return known.given or in_order(known.scored)
        if self.options.logits or self._least_sum < 0.999 * self._whole:
            self.shortfall = "these pairs list only the likeliest classes"
        return None

    @property
    def gives_probability(self) -> bool:
        """Whether the highest score can be the probability of the likelier of two classes."""
        return not self.options.logits and self._least_sum >= 0.5 * self._whole

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        pairs, codes = self._checked(frame, encoder, faults)
        dtype = pairs.scores.dtype
        if not self.shortfall:
            matrix = np.full(
                (frame.height, encoder.n_classes), -np.inf if self.options.logits else 0.0, dtype
            )
            matrix[pairs.rows, codes] = pairs.scores
            return Reading(matrix)
        # The class with the highest score in each row, the first listed on a tie.
        order = np.lexsort((-pairs.scores, pairs.rows))
        rows, firsts = np.unique(pairs.rows[order], return_index=True)
        decisions, confidences = np.zeros(frame.height, np.int32), np.zeros(frame.height, dtype)
        decisions[rows], confidences[rows] = codes[order[firsts]], pairs.scores[order[firsts]]
        return Reading(None, decisions, confidences)

    def _checked(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> tuple[FlatPairs, Codes]:
        column, pairs = frame[self.name], self.pairs(frame)
        codes = encoder.encode(pairs.labels)
        has_none = np.bincount(pairs.rows, minlength=len(column)) == 0
        faults.add_values(has_none, column, lambda value: f"{quoted(value)} {self._unreadable}")
        unknown = (codes < 0) | (codes >= encoder.n_classes)
        codes = np.where(unknown, 0, codes)
        repeated = ~pl.Series(pairs.rows * encoder.n_classes + codes).is_first_distinct().to_numpy()
        for bad, problem in (
            (unknown, "is not one of the classes"),
            (np.isnan(pairs.scores), "has no number for its score"),
            (repeated, "is listed twice"),
        ):
            if bad.any():
                message = f"{quoted(pairs.labels[int(bad.argmax())])} {problem}"
                faults.add(np.bincount(pairs.rows[bad], minlength=len(column)) > 0, column.name, message)
        return pairs, codes


def lists_labels(values: Values, name: str, scores: str) -> bool:
    """Whether a column's lists are as long as those of the scores, and name classes, each at most once."""
    column, numbers = values.sample[name], values.sample[scores]
    if name == scores or not values.is_packed(scores) or not holds_lists(numbers):
        return False
    items, lengths = read_label_lists(column)
    wanted = as_lists(numbers).list.len().fill_null(0).to_numpy()
    if 2 * np.count_nonzero((lengths == wanted) & (lengths > 0)) <= np.count_nonzero(wanted):
        return False
    distinct = pl.DataFrame({"row": np.repeat(np.arange(len(lengths)), lengths), "item": items}).n_unique()
    if distinct < 0.9 * len(items) or any(map(is_fraction, count_labels(items))):
        return False
    # `[0, 1]` lists two classes beside sorted scores, and is one-hot beside others.
    return are_sorted(numbers) or not OneHotLists.holds(column)


def are_sorted(lists: pl.Series) -> bool:
    return not (np.diff(list_matrix(lists, list_width(lists))[0]) > 0).any()
