"""One pass over a log, which hands its rows to the library's totals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

from ... import Decomposition, Evaluator, Report, decompose
from ..._figures.named import Figures
from ..._figures.sampling import Reservoir
from ..._inputs.coded_labels import CodedLabels
from ..._totals.tallies import Tally
from ..errors import as_input_error, counted, listed, quoted
from ..labels import look_alikes
from .log import Log
from .segments import Segment

_FEWEST_TO_CALIBRATE = 20


class Findings(NamedTuple):
    """What a command found in its logs or states."""

    evaluator: Evaluator  # As it is saved.
    report: Report
    figures: Figures
    why_no_cross_entropy: str | None
    notes: Sequence[str] = ()
    choices: Mapping[str, str] = {}
    segments: Sequence[Segment] = ()
    unscored: Sequence[Segment] = ()  # Those without a scored row, in a log that has labels elsewhere.
    periods: Sequence[Segment] = ()  # Each over all the `--by` values.
    calibration: Decomposition | None = None


class LogTotals:
    def __init__(self, log: Log, clip: float | None, base: float, *, has_plots: bool) -> None:
        self._log, self._clip, self._base, form = log, clip, base, log.layout.scores
        # A column of decisions has a marker even on a day without rejects, so that the days' states merge.
        self.names = CodedLabels(log.classes.labels, log.marker, needs_marker=log.layout.pred is not None)
        self.sample = Reservoir(is_large=has_plots)
        # Whether a confidence gives scores can differ from day to day, so a state never holds those.
        saves_scores = bool((form and not form.shortfall) or log.why_no_cross_entropy)
        with as_input_error():
            self._tally = Tally(
                self.names, log.options.settings(clip), self.sample, saves_scores=saves_scores
            )

    def figure_names(self, of_segment: bool) -> list[str]:
        return [*self._figures([])[0], *(() if of_segment else self._overall_figures(None))]

    def add_up(self) -> Findings:
        log, tally, keys = self._log, self._tally, self._log.reader.keys
        with closing(log.rows(needs_labels=False)) as chunks, as_input_error():
            for labelled, unlabelled, invalid, unreadable in chunks:
                if labelled:
                    tally.add(log.for_scoring(labelled))
                if unlabelled:
                    tally.add_unlabelled(log.for_scoring(unlabelled))
                if invalid:
                    tally.add_invalid(len(invalid), invalid.segments)
                if unreadable:
                    tally.add_unreadable(unreadable)
        if not log.counts.unreadable:
            tally.count_unreadable_as_invalid()
        figures, report = tally.figures()
        found = None if report.n_infinite else self._decomposition()
        figures = figures.beside(self._overall_figures(found)).in_base(self._base)
        every, counted_rows = list(keys.segments(self._figures)), "n" if report.n else "n_decisions"
        segments = [segment for segment in every if segment.figures[counted_rows]]
        unscored = [segment for segment in every if not segment.figures[counted_rows]]
        periods = segments if keys.has_period else []
        if keys.has_period and keys.by:
            periods = list(keys.segments(self._figures, by_period_alone=True))
        notes = [*log.notes, *self._notes(segments, unscored), *tally.typicality.warnings()]
        why = log.why_no_cross_entropy
        return Findings(
            tally.saved, report, figures, why, notes, log.choices, segments, unscored, periods, found
        )

    def _figures(self, numbers: list[int]) -> tuple[Figures, Report]:
        figures, report = self._tally.figures(numbers)
        return figures.in_base(self._base), report

    def _overall_figures(self, found: Decomposition | None) -> dict[str, float]:
        figures = {"calibration_loss": found.calibration_loss if found else math.nan}
        figures["n_unlabelled"] = self._log.counts.unlabelled
        if join := self._log.inputs.join:
            figures |= {"n_unmatched": join.log.n_unmatched, "n_unmatched_truths": join.truths.n_unmatched}
        return figures

    def _decomposition(self) -> Decomposition | None:
        """None without scores, on too few rows or one class, or where a loss is infinite."""
        rows = self.sample.small
        is_enough = rows and len(rows) >= _FEWEST_TO_CALIBRATE and len(set(rows.truth)) > 1
        if rows and is_enough and rows.scores is not None:
            options: dict[str, Any] = {"sample_weight": rows.weights, "clip": self._clip}
            with suppress(ValueError):
                return decompose(rows.truth, rows.scores, from_logits=rows.from_logits, **options)
        return None

    def _notes(self, segments: list[Segment], unscored: list[Segment]) -> Iterator[str]:
        log = self._log
        if log.options.marker is not None and log.layout.pred is None and log.decider is None:
            yield "No row is rejected, as no column of decisions was found. Name one with --pred COL."
        for column in log.layout.by:
            if alike := look_alikes(segment.by[column] for segment in segments):
                yield f"Read as different values of {quoted(column)}: {listed(alike)}."
        if unscored:
            names = listed((segment.title for segment in unscored), 3)
            yield f"Not listed, for lack of a row to score: {counted(len(unscored), 'segment')} ({names})."
