"""Label and score pairs in one column, for every class or for the likeliest few."""

import numpy as np
import polars as pl

from ...cells.classes import Codes, Encoder, labels_in
from ...cells.faults import Faults
from ...cells.pairs import FlatPairs, looks_like_pairs, read_pairs
from ...errors import quoted
from ...labels import Label, in_order
from ...options import LogOptions
from ...tables.log_file import CHUNK_CELLS, rows_per_chunk
from ..values import Values
from . import Glimpse, Reading, ScoreForm, Seen


class ScorePairs(ScoreForm):
    kind = "label and score pairs"
    has_class_cells = True
    holds = staticmethod(looks_like_pairs)
    _unreadable = "is not a whole list of pairs"

    def __init__(self, sample: pl.Series, options: LogOptions) -> None:
        super().__init__(sample.name, options)
        self._whole = 100.0 if options.percent else 1.0
        self._most_pairs, self._least_sum, self._classes = 0, self._whole, 0

    def pairs(self, frame: pl.DataFrame) -> FlatPairs:
        return read_pairs(frame[self.name])

    def survey(self, frame: pl.DataFrame) -> set[Label]:
        pairs = self.pairs(frame)
        lengths = np.bincount(pairs.rows)
        self._most_pairs = int(lengths.max(initial=self._most_pairs))
        sums = np.bincount(pairs.rows, pairs.scores)[lengths > 0]
        self._least_sum = float(np.fmin.reduce(sums, dtype=float, initial=self._least_sum))
        return labels_in(pairs.labels) if len(pairs.rows) else set()

    def classes(self, seen: Seen, given: list[Label] | None) -> list[Label] | None:
        if self._most_pairs >= max(2, len(given or seen.scored)):
            return given or in_order(seen.scored)
        if self.options.logits or self._least_sum < 0.999 * self._whole:
            self.shortfall = "these pairs list only the likeliest classes"
        return None

    def settle(self, seen: Seen, given: list[Label] | None, labels: list[Label]) -> list[Label]:
        self._classes = len(labels)
        # The likelier of two classes has a probability of a half or more.
        self.gives_probability = not self.options.logits and self._least_sum >= 0.5 * self._whole
        self.most_rows = None if self.shortfall else rows_per_chunk(len(labels))
        return labels

    def glimpse(self, values: Values, classes: set[Label]) -> Glimpse | None:
        pairs = self.pairs(values.sample)
        named = in_order(labels_in(pairs.labels))
        if not 0 < len(named) * values.sample.height <= CHUNK_CELLS:
            return None
        codes = Encoder(named, (), {}, any_spelling=False).encode(pairs.labels)
        scores = np.full((values.sample.height, len(named)), -np.inf if self.options.logits else 0.0)
        scores[pairs.rows[codes >= 0], codes[codes >= 0]] = pairs.scores[codes >= 0]
        return Glimpse(named, scores)

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        pairs, codes = self._checked(frame, encoder, faults)
        dtype = pairs.scores.dtype
        if not self.shortfall:
            matrix = np.full((frame.height, self._classes), -np.inf if self.options.logits else 0.0, dtype)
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
        unknown = (codes < 0) | (codes >= self._classes)
        codes = np.where(unknown, 0, codes)
        repeated = ~pl.Series(pairs.rows * self._classes + codes).is_first_distinct().to_numpy()
        for bad, problem in (
            (unknown, "is not one of the classes"),
            (np.isnan(pairs.scores), "has no number for its score"),
            (repeated, "is listed twice"),
        ):
            if bad.any():
                message = f"{quoted(pairs.labels[int(bad.argmax())])} {problem}"
                faults.add(np.bincount(pairs.rows[bad], minlength=len(column)) > 0, column.name, message)
        return pairs, codes
