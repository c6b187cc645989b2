"""Some rows from all over a log, with the unused columns that might deserve a part."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ..._figures.fit import are_mostly_probabilities, margins, separation
from ..._figures.predictions import Predictions
from .. import names
from ..cells.classes import Codes, Encoder, count_labels
from ..cells.floats import plain, to_floats
from ..columns.aliases import aliases
from ..columns.classes import Classes
from ..columns.inputs import Inputs
from ..columns.layout import Layout
from ..columns.pool import Pool
from ..errors import InputError
from ..labels import Label, Spellings, in_order
from ..tables import Chunk, LogFile
from .objections import Objections
from .reader import RowReader

# Of each true class where there are few, so that a rare one shows. Both grow with the logarithm of the rows.
_ROWS, _CELLS, _FEW_CLASSES = 4000, 1 << 18, 10
# Each one costs a column in the pass over the files.
_MOST_SUSPECTS = 8


class SpotCheck:
    """Samples the rows as they pass, so that the order of a log neither raises nor hides an objection."""

    def __init__(self, inputs: Inputs, layout: Layout, classes: Classes) -> None:
        self._inputs, self._layout, self._classes, pool = inputs, layout, classes, inputs.pool
        self._options = options = replace(pool.options, every=None)
        bare = Layout(layout.true, layout.scores, layout.pred, layout.confidence)
        self._reader = RowReader(bare, classes, options, pool)
        self._first = pool.first_rows
        self._first_truth = self._reader.truth(self._first)
        as_written = RowReader(bare, classes, replace(options, percent=False), pool)
        rows = as_written.read(self._first, self._first_truth)[0]
        scores = np.zeros(0) if rows.scores is None and rows.confidences is None else rows.evidence
        self.first_scores = scores = scores[~np.isnan(scores if scores.ndim == 1 else scores.max(axis=1))]
        self.starts_with_probabilities = len(scores) > 0 and are_mostly_probabilities(scores)
        self._size = max(min(_ROWS, _CELLS // math.prod(scores.shape[1:])), 5)
        self._random, self._seen = np.random.default_rng(0), np.zeros(_FEW_CLASSES + 3)
        self._parts: list[tuple[Predictions, pl.DataFrame]] = []
        self._suspects = self._find_suspects() if options.is_scored else []
        self.columns = [*bare.columns, *self._suspects]

    def add(self, chunk: Chunk, truth: Codes) -> None:
        kinds = np.minimum(truth, _FEW_CLASSES if len(self._classes.labels) <= _FEW_CLASSES else 0) + 2
        self._seen += (counts := np.bincount(kinds, minlength=len(self._seen)))
        shares = np.where(counts, self._size / np.maximum(self._seen, self._size), 0)
        # Drawing at the highest share and then thinning takes no random number for most rows.
        drawn = self._random.choice(
            len(truth), self._random.binomial(len(truth), shares.max()), replace=False
        )
        kept = np.sort(drawn[self._random.random(len(drawn)) * shares.max() < shares[kinds[drawn]]])
        if len(kept):
            self._parts.append(self._read(chunk.take(kept), truth[kept], self._suspects))

    def check(self) -> list[str]:
        """Stops where the rows speak against the reading, and returns notes. Without a pass, the first do."""
        found = self._objections(self._parts or [self._read(self._first, self._first_truth, [])])
        join, answers = self._inputs.join, names.PERHAPS_DECISION
        answers |= {names.fold(join.truth.name)} if join else set()
        return found.check(self._reader.rejects_seen, self._seen[2:], answers) if found.rows else []

    def _read(self, chunk: Chunk, truth: Codes, columns: list[str]) -> tuple[Predictions, pl.DataFrame]:
        rows, faults = self._reader.read(chunk, truth, any_scale=not self.starts_with_probabilities)
        good = np.flatnonzero(~faults.rows)
        texts = (chunk.frame[name][good] for name in columns)
        return rows.take(good), pl.DataFrame([_as_text(column) for column in texts])

    def _objections(self, parts: list[tuple[Predictions, pl.DataFrame]]) -> Objections:
        rows, others = Predictions.join([rows for rows, _ in parts]), pl.concat(frame for _, frame in parts)
        labels, options, rejects = self._classes.labels, self._options, self._classes.reject_values
        codes, numbers, words = {}, {}, {}
        for column in others:
            values = to_floats(column)
            if (values[np.isfinite(values)] % 1 != 0).sum() > len(values) / 10:
                numbers[column.name] = values
                continue
            own = {x for x in count_labels(column) if x not in options.missing and not options.is_reject(x)}
            spellings = self._classes.aliases | aliases(own, set(labels))
            encoder = Encoder(labels, rejects, options.missing, spellings, any_spelling=True)
            codes[column.name] = encoder.encode(column)
            found = [] if np.isin(codes[column.name], (0, 1)).any() else self._own_words(own)
            if found and rows.scores is not None:
                places = Encoder(found[:2], [*found[2:], *rejects], options.missing).encode(column)
                # Of two words, that for the second class goes with the higher scores.
                if separation(margins(rows.scores), places) < 0.5:
                    found[:2], places = found[1::-1], np.where(np.isin(places, (0, 1)), 1 - places, places)
                codes[column.name], words[column.name] = np.minimum(places, 2), found
        return Objections(self._inputs.pool, self._layout, labels, rows, codes, numbers, words)

    def _own_words(self, values: Iterable[Label]) -> list[Label]:
        """Two, such as `allow` and `block`, that could stand for two classes, and any such as `review`."""
        words = sorted(in_order(x for x in values if not self._options.is_reject(x)), key=names.means_unsure)
        is_wanted = len(self._classes.labels) == 2 and self._layout.scores and not self._layout.pred
        is_pair = list(map(names.means_unsure, words))[1:] in ([False], [True], [False, True])
        return words if is_wanted and is_pair and all(isinstance(word, str) for word in words) else []

    def _find_suspects(self) -> list[str]:
        """Of many, those that the first rows clear the least."""
        first, *later = (list(self._shaped(pool)) for pool in self._inputs.pools)
        if len(first) > _MOST_SUSPECTS:
            first_rows = self._objections([self._read(self._first, self._first_truth, first)])
            first = sorted(first, key=first_rows.suspicion, reverse=True)[:_MOST_SUSPECTS]
        if first and not _are_readable(self._inputs.first, first):
            first = [name for name in first if _are_readable(self._inputs.first, [name])]
        gaps = [self._layout.pred] if self._layout.pred and self._reader.fills_gaps else []
        return [*first, *[name for each in later for name in each][:_MOST_SUSPECTS], *gaps]

    def _shaped(self, pool: Pool) -> Iterator[str]:
        """The unused columns that hold the classes or probabilities, or nothing yet."""
        labels, values = set(self._classes.labels), pool.values
        spellings = Spellings([*labels, *self._classes.aliases])
        has_lone_rival = len(labels) == 2 and self._layout.scores and not self._options.score
        for name in pool.unused:
            if values.is_continuous(name) or values.is_share(name):
                if has_lone_rival and values.is_share(name):
                    yield name
            elif not values.is_packed(name) and len(own := values.counts(name)) <= 2 * len(labels) + 2:
                strays = {x for x in own if spellings.find(x) is None and not self._options.is_reject(x)}
                is_respelt = len(strays) <= len(labels) <= 1000 and aliases(strays, labels)
                if is_respelt or self._own_words(own) or len(strays) <= min(1, len(own) - len(strays)):
                    yield name


def _are_readable(file: LogFile, columns: list[str]) -> bool:
    """A column that cannot be read must stop nothing while it is unused."""
    try:
        next(file.chunks(columns), None)
    except (InputError, ValueError):
        return False
    return True


def _as_text(column: pl.Series) -> pl.Series:
    """Files may differ in a column's type."""
    if (column := plain(column)).dtype.is_nested():
        return pl.Series(column.name, [None] * len(column), pl.String)
    return column.cast(pl.String)
