"""The rows of two logs, paired by their ids or by their order, for the library's totals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ... import ComparisonReport
from ..._figures.named import Figures
from ..._figures.predictions import Predictions
from ..._inputs.coded_labels import CodedLabels
from ..._totals.tallies import NO_SEGMENT, PairedTally
from .. import names
from ..cells.classes import NO_VALUE, Codes
from ..columns.matching import Matching
from ..errors import InputError, as_input_error, listed
from ..labels import Label, in_order, permutation
from ..tables import Chunk
from ..tables.sides import Side, ids_of, shown_id
from .log import Log
from .segments import Key, Keys, numbered

_PAIR_BY_ID = "If the logs list their rows in different orders, pass the column of ids as --on"
_TWO_SEGMENTS = NO_SEGMENT - 1


class Pairing:
    def __init__(self, logs: Sequence[Log], by: Sequence[str], clip: float | None) -> None:
        """`by` is the flag, which gives the order of the segments' columns. Either log may hold each."""
        self.matching = Matching([log.title for log in logs], *(log.inputs.pool for log in logs))
        self.logs, self._sides = logs, self.matching.sides
        self._has_scores = not any(log.why_no_cross_entropy for log in logs)
        self._labels, self._from_logits = self._common_labels(), any(log.options.logits for log in logs)
        spelt = {names.fold(name): name for log in reversed(logs) for name in log.layout.by}
        columns = [spelt[name] for name in dict.fromkeys(map(names.fold, by))]
        self.keys = Keys(columns, has_period=any(log.options.every for log in logs))
        self.names = CodedLabels(self._labels, logs[0].marker, needs_marker=True)
        with as_input_error():
            self.tally = PairedTally(
                self.names, logs[0].options.settings(clip) | {"from_logits": self._from_logits}
            )

    def figure_names(self, of_segment: bool) -> list[str]:
        return [*self.tally.figures()[0], *([] if of_segment else ["n_unmatched"])]

    def add_up(self) -> tuple[Figures, ComparisonReport]:
        for number, (log, side) in enumerate(zip(self.logs, self._sides, strict=True)):
            with log.chunks(self.matching.columns[number]) as chunks:
                for chunk, truth in chunks:
                    self._set_aside(log, side, chunk, truth, self.matching.ids(number, chunk, log.layout.on))
            if not side.rows:
                raise InputError(f"no rows to compare: {side.title} has none")
        self._own_keys = [list(log.reader.keys.numbers) for log in self.logs]
        for log, keys in zip(self.logs, self._own_keys, strict=True):
            # A segment that one log lacks altogether is one to test, too.
            if (len(log.layout.by), bool(log.options.every)) == (len(self.keys.by), self.keys.has_period):
                for key in keys:
                    self._joint(_named_values(log, key))
        with as_input_error():
            for both in self.matching.pairs():
                self._add(self._agreed(both))
        figures, report = self.tally.figures()
        if not report.n:
            raise InputError(f"no rows to compare ({report.baseline.n_invalid:,} invalid)")
        return figures.beside({"n_unmatched": sum(side.n_unmatched for side in self._sides)}), report

    def _common_labels(self) -> list[Label]:
        first, second = (log.classes.labels for log in self.logs)
        if len(first) == len(second) and permutation(second, first) is not None:
            return first
        if self._has_scores:
            one, other = (log.title for log in self.logs)
            raise InputError(f"{one} scores the classes {listed(first)}, but {other} scores {listed(second)}")
        return first + in_order(set(second) - set(first))

    def _set_aside(self, log: Log, side: Side, chunk: Chunk, truth: Codes, ids: pl.Series) -> None:
        layout, counts = log.layout, log.has_weight(chunk)
        for kept in filter(np.any, (counts, ~counts)):
            rows, faults = log.read(part := chunk.filter(kept), truth[kept])
            carried = self._carried(log, log.for_scoring(rows))
            if layout.group:
                carried["group"] = ids_of(part.frame, [layout.group])
                faults.add(carried["group"].is_null().to_numpy(), layout.group, "the value is missing")
            if kept is counts:
                log.counts.admit(faults)
            frame = pl.DataFrame(carried | {"is_bad": faults.rows}).with_columns(counts=kept is counts)
            side.add(part, ids.filter(kept), frame.get_columns())

    def _carried(self, log: Log, rows: Predictions) -> dict[str, pl.Series]:
        """With the classes in their common order."""
        order = permutation(log.classes.labels, self._labels)
        assert order is not None
        codes = np.array([*order, len(self._labels)], np.int32)
        is_known = (rows.truth >= 0) & (rows.truth < len(order))
        truth = pl.Series(codes[np.where(is_known, rows.truth, 0)]).set(pl.Series(~is_known), None)
        carried = {"truth": truth, "decision": pl.Series(codes[rows.decided])}
        if self._has_scores:
            are_lone = all(each.layout.scores and each.layout.scores.is_lone for each in self.logs)
            are_alike = len({(*each.classes.labels, each.options.logits) for each in self.logs}) == 1
            scores = rows.evidence if are_lone and are_alike else rows.by_class[:, np.argsort(order)]
            if self._from_logits and not rows.from_logits:
                with np.errstate(divide="ignore", invalid="ignore"):
                    scores = np.log(scores.astype(np.float64).clip(0))
            carried["scores"] = pl.Series(np.ascontiguousarray(scores))
        if rows.weights is not None:
            carried["weight"] = pl.Series(rows.weights, dtype=pl.Float64)
        if self.keys.by or self.keys.has_period:
            carried["segment"] = pl.Series(np.full(len(rows), rows.segments, np.int32))
        return carried

    def _agreed(self, both: pl.DataFrame) -> pl.DataFrame:
        """The pairs that count, with one truth, weight, group and segment for the two."""
        # Where both logs have weights, a 0 in only one of them is a disagreement.
        counted = pl.any_horizontal if "weight_right" in both else pl.all_horizontal
        both = both.filter(counted("counts", "counts_right"))
        both = both.with_columns(pl.any_horizontal("is_bad", "is_bad_right"))
        for name, what in {"truth": "true classes", "weight": "weights", "group": "groups"}.items():
            if f"{name}_right" in both:
                self._refuse(both, pl.col(name) != pl.col(f"{name}_right"), what)
                both = both.with_columns(pl.col(name).fill_null(pl.col(f"{name}_right")))
        if "segment" in both:
            both = both.with_columns(
                segment=numbered([both["segment"], both["segment_right"]], self._segment)
            )
            self._refuse(both, pl.col("segment") == _TWO_SEGMENTS, f"values of {listed(self.keys.by)}")
        return both

    def _segment(self, numbers: tuple[int, ...]) -> int:
        """That of a pair, from those of its rows in their own logs."""
        if NO_SEGMENT in numbers:
            return NO_SEGMENT
        values: dict[str | None, Label] = {}
        for log, keys, number in zip(self.logs, self._own_keys, numbers, strict=True):
            for name, value in _named_values(log, keys[number] if keys else ()).items():
                if values.setdefault(name, value) != value:
                    return _TWO_SEGMENTS
        return self._joint(values)

    def _joint(self, values: dict[str | None, Label]) -> int:
        return self.keys.number(tuple(map(values.get, [None, *map(names.fold, self.keys.by)])))

    def _refuse(self, both: pl.DataFrame, differ: pl.Expr, what: str) -> None:
        first = both.filter(~pl.col("is_bad") & differ).bottom_k(1, by="place")
        for text, place, other_place in first["id", "place", "place_right"].rows():
            one, other = self._sides[0].where(place), self._sides[1].where(other_place)
            why = f"They have the id {shown_id(text)}" if isinstance(text, str) else _PAIR_BY_ID
            raise InputError(f"{one} and {other} have different {what}. {why}")

    def _add(self, both: pl.DataFrame) -> None:
        kinds = both.with_columns(lacks_label=pl.col("truth").is_null())
        for frame in kinds.partition_by("is_bad", "lacks_label"):
            found = (
                frame.get_column(name, default=None)
                for name in ("scores", "scores_right", "weight", "segment")
            )
            ours, theirs, weights, numbers = (
                None if column is None else column.to_numpy() for column in found
            )
            segments = 0 if numbers is None else numbers.clip(NO_SEGMENT)
            if frame["is_bad"][0]:
                self.tally.add_invalid(frame.height, segments)
                continue
            truth, decisions = frame["truth"].fill_null(NO_VALUE).to_numpy(), frame["decision"].to_numpy()
            baseline = Predictions(truth, ours, decisions, None, weights, segments, self._from_logits)
            candidate = replace(baseline, scores=theirs, decisions=frame["decision_right"].to_numpy())
            self.tally.add(baseline, candidate, frame.get_column("group", default=None))


def _named_values(log: Log, key: Key) -> dict[str | None, Label]:
    """Those that are not missing, by their columns. The period has no name."""
    columns = [None, *map(names.fold, log.layout.by)]
    return {name: value for name, value in zip(columns, key, strict=False) if value is not None}
