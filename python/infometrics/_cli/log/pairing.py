"""The rows of two logs, paired by their ids or by their order."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from .. import names
from ..cells.classes import NO_VALUE, Codes, as_class_names
from ..cells.floats import Floats, to_floats
from ..errors import InputError, listed, quoted
from ..labels import Label, in_order, permutation
from ..tables import Chunk
from ..tables.sides import Side, ids_of, matches, shown_id
from .id_order import IdOrder
from .log import Log
from .rows import Predictions

_PAIR_BY_ID = "If the logs list their rows in different orders, pass the column of ids as --on"
_PERIOD = "period"


class Pairs(NamedTuple):
    """The two share their truth, weights and segments. They may have no rows, if `invalid_segments` has."""

    baseline: Predictions
    candidate: Predictions
    groups: pl.Series | None
    invalid_segments: pl.DataFrame | None  # Of the pairs that are left out as invalid.


class Pairing:
    def __init__(self, baseline: Log, candidate: Log, cleanup: ExitStack, by: Sequence[str] = ()) -> None:
        """`by` is the flag, which gives the order of the segments' columns."""
        self._logs, self._cleanup = (baseline, candidate), cleanup
        self._sides = [Side(log.title, cleanup) for log in self._logs]
        self.has_scores = not (baseline.why_no_cross_entropy or candidate.why_no_cross_entropy)
        self.labels = self._common_labels()
        self.from_logits = baseline.options.logits or candidate.options.logits
        self.n_invalid = 0
        # What each column of the segments is read from, which may be either log.
        self._segments = _segment_sources(self._logs, by)
        self.by = tuple(name for name in self._segments.values() if name is not None)

    @property
    def notes(self) -> list[str]:
        baseline, candidate = self._sides
        return baseline.unmatched_note(candidate) + candidate.unmatched_note(baseline)

    @property
    def n_unmatched(self) -> int:
        return sum(side.n_unmatched for side in self._sides)

    def pairs(self) -> Iterator[Pairs]:
        ids = IdOrder(*(log.inputs.pool for log in self._logs))
        for number, (log, side) in enumerate(zip(self._logs, self._sides, strict=True)):
            with log.chunks(ids.columns[number]) as chunks:
                for chunk, truth in chunks:
                    ids.add(number, chunk.frame, side.rows)
                    self._add(log, side, chunk, truth)
        baseline, candidate = self._sides
        if not baseline.rows or not candidate.rows:
            raise InputError(
                f"no rows to compare: {(candidate if baseline.rows else baseline).title} has none"
            )
        if not self._logs[0].options.on and baseline.rows != candidate.rows:
            raise InputError(
                f"{baseline.title} has {baseline.rows:,} rows and {candidate.title} has {candidate.rows:,}, "
                "so they cannot be paired in order: pass the column of ids as --on"
            )
        ids.check()
        for both in matches(baseline, candidate):
            good, bad = self._agreed(both)
            if good.height or (bad.height and self._segments):
                yield _as_pairs(good, self._segments_of(good), self._segments_of(bad))

    def _common_labels(self) -> list[Label]:
        first, second = (log.classes.labels for log in self._logs)
        if len(first) == len(second) and permutation(second, first) is not None:
            return first
        if self.has_scores:
            raise InputError(
                f"{self._logs[0].title} scores the classes {listed(first)}, but {self._logs[1].title} scores "
                f"{listed(second)}"
            )
        return first + in_order(set(second) - set(first))

    def _add(self, log: Log, side: Side, chunk: Chunk, truth: Codes) -> None:
        layout, height = log.layout, chunk.frame.height
        ids = ids_of(chunk.frame, layout.on) if layout.on else pl.Series(np.arange(height) + side.rows + 1)
        # A row of weight 0 adds nothing, whatever it holds.
        counts = to_floats(chunk.frame[layout.weight]) != 0 if layout.weight else np.ones(height, np.bool_)
        for kept in (counts, ~counts):
            if not kept.any():
                continue
            part = chunk.filter(kept)
            rows, faults = log.read(part, truth[kept])
            carried = self._carried(log, log.for_scoring(rows))
            if layout.group:
                carried["group"] = ids_of(part.frame, [layout.group])
                faults.add(carried["group"].is_null().to_numpy(), layout.group, "the value is missing")
            if kept is counts:
                log.counts.admit(faults)
            carried |= {
                "is_bad": pl.Series(faults.rows),
                "counts": pl.Series(np.full(len(rows.truth), kept is counts)),
            }
            side.add(part, ids.filter(kept), [column.alias(name) for name, column in carried.items()])

    def _carried(self, log: Log, rows: Predictions) -> dict[str, pl.Series]:
        """With the classes in their common order."""
        order = permutation(log.classes.labels, self.labels)
        assert order is not None
        codes = np.array([*order, len(self.labels)], np.int32)
        is_known = (rows.truth >= 0) & (rows.truth < len(order))
        truth = pl.Series(codes[np.where(is_known, rows.truth, 0)]).set(pl.Series(~is_known), None)
        carried = {"truth": truth, "decision": pl.Series(codes[rows.decided(log.options.logits)])}
        if self.has_scores:
            are_lone = all(each.layout.scores and each.layout.scores.is_lone for each in self._logs)
            if are_lone and len({(*each.classes.labels, each.options.logits) for each in self._logs}) == 1:
                carried["scores"] = pl.Series(rows.evidence)
            else:
                scores = rows.by_class(log.options.logits)[:, np.argsort(order)]
                if self.from_logits and not log.options.logits:
                    with np.errstate(divide="ignore", invalid="ignore"):
                        scores = np.log(scores.astype(np.float64).clip(0))
                carried["scores"] = pl.Series(np.ascontiguousarray(scores))
        if rows.weights is not None:
            carried["weight"] = pl.Series(rows.weights, dtype=pl.Float64)
        if rows.segments is not None:
            columns = rows.segments.get_columns()
            if log.options.every:
                carried[_PERIOD] = columns.pop(0)
            for name, column in zip(log.layout.by, columns, strict=True):
                carried[_segment_key(name)] = as_class_names(column.alias(name))
        return carried

    def _agreed(self, both: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The good pairs, with one truth, weight, group and segment for the two; and the bad pairs."""
        # Where both logs have weights, a 0 in only one of them is a disagreement.
        counted = pl.any_horizontal if "weight_right" in both else pl.all_horizontal
        both = both.filter(counted("counts", "counts_right"))
        is_bad = pl.col("is_bad") | pl.col("is_bad_right")
        shared = {"truth": "true classes", "weight": "weights", "group": "groups"}
        for key, name in self._segments.items():
            shared[key] = "periods" if name is None else f"values of {quoted(name)}"
        for name, what in shared.items():
            if f"{name}_right" in both:
                self._refuse_any(both.filter(~is_bad & (pl.col(name) != pl.col(f"{name}_right"))), what)
                both = both.with_columns(pl.col(name).fill_null(pl.col(f"{name}_right")))
        good, bad = both.filter(~is_bad), both.filter(is_bad)
        self.n_invalid += bad.height
        return good, bad

    def _segments_of(self, pairs: pl.DataFrame) -> pl.DataFrame | None:
        if not self._segments:
            return None
        return pl.DataFrame({str(at): pairs[key] for at, key in enumerate(self._segments)})

    def _refuse_any(self, differing: pl.DataFrame, what: str) -> None:
        for text, place, other_place in differing.bottom_k(1, by="place")[
            "id", "place", "place_right"
        ].rows():
            baseline, candidate = self._sides
            why = f"They have the id {shown_id(text)}" if isinstance(text, str) else _PAIR_BY_ID
            raise InputError(
                f"{baseline.where(place)} and {candidate.where(other_place)} have different {what}. {why}"
            )


def _segment_key(name: str) -> str:
    return f"by {names.fold(name)}."


def _segment_sources(logs: Sequence[Log], by: Sequence[str]) -> dict[str, str | None]:
    """For each carried column of the segments, its name in the first log that has it. The period has none."""
    spelt = {_segment_key(name): name for log in reversed(logs) for name in log.layout.by}
    columns: dict[str, str | None] = {key: spelt[key] for key in [*map(_segment_key, by), *spelt]}
    return {_PERIOD: None, **columns} if any(log.options.every for log in logs) else columns


def _as_pairs(frame: pl.DataFrame, segments: pl.DataFrame | None, invalid: pl.DataFrame | None) -> Pairs:
    def numbers(name: str) -> Floats | None:
        return frame[name].to_numpy() if name in frame else None

    truth = frame["truth"].fill_null(NO_VALUE).to_numpy()
    baseline = Predictions(
        truth, numbers("scores"), frame["decision"].to_numpy(), None, numbers("weight"), segments
    )
    candidate = replace(
        baseline, scores=numbers("scores_right"), decisions=frame["decision_right"].to_numpy()
    )
    return Pairs(baseline, candidate, frame.get_column("group", default=None), invalid)
