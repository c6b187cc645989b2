"""One pass over a log, which adds its rows up by segment."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from ... import Evaluator
from ..errors import as_input_error, counted, listed, quoted
from ..labels import look_alikes
from ..log.library_names import LibraryLabels
from ..log.log import Log
from ..log.rows import Predictions
from ..log.sampling import Reservoir
from ..log.segments import Key, Segmenter, sort_key
from . import calibration
from .figures import Figures, Margins, decision_figures, expected_figures, figures_of
from .findings import Findings, Segment
from .tally import Tally, Unlabelled, added, amounts
from .typicality import Typicality


class LogTotals:
    def __init__(self, log: Log, clip: float | None, base: float, *, has_plots: bool) -> None:
        self._log, self._clip, self._base = log, clip, base
        options = log.options
        self.names = LibraryLabels(log.classes.labels, log.marker, needs_marker=log.may_reject)
        settings: dict[str, Any] = {"reject": self.names.reject, "from_logits": options.logits, "clip": clip}
        settings["on_invalid"] = "count" if options.skip_invalid else "raise"
        self._new_evaluator = partial(Evaluator, self.names.labels, **settings)
        with as_input_error():
            self._empty = Tally(self._new_evaluator(intervals=True))
        self._tallies: defaultdict[Key, Tally] = defaultdict(self._empty.copy)
        self.sample = Reservoir() if has_plots else Reservoir(calibration.MOST_ROWS, calibration.MOST_CELLS)
        self._typicality = Typicality(self.names.labels, options.logits, self.sample)
        # Whether a confidence gives scores can differ from day to day, so a state never holds those.
        has_own_scores = log.layout.scores is not None and not log.layout.scores.shortfall
        self._saved = None if has_own_scores or log.why_no_cross_entropy else self._new_evaluator()

    def blank_figures(self, *, of_segment: bool) -> Figures:
        """For their names."""
        figures = self._figures(self._empty)
        return figures if of_segment else figures | self._overall_figures(None)

    def add_up(self) -> Findings:
        log, tallies = self._log, self._tallies
        split = Segmenter(has_period=bool(log.options.every)).split
        with closing(log.rows(needs_labels=False)) as chunks, as_input_error():
            for chunk in chunks:
                for key, rows in split(self._sampled(chunk.labelled, self.sample)):
                    self._add_labelled(tallies[key], rows)
                for key, rows in split(self._sampled(chunk.unlabelled, self._typicality.unlabelled)):
                    tallies[key].unlabelled += Unlabelled.of(rows, len(self.names.labels), log.options.logits)
                for key, rows in split(chunk.invalid):
                    tallies[key].evaluator._add_invalid(len(rows.truth))
                for key, rows in split(chunk.unreadable):
                    tallies[key].n_unreadable += len(rows.truth)
        return self._findings()

    def _sampled(self, rows: Predictions | None, sample: Reservoir) -> Predictions | None:
        if rows is not None:
            rows = self._log.for_scoring(rows)
            sample.add(rows)
        return rows

    def _add_labelled(self, tally: Tally, rows: Predictions) -> None:
        tally.evaluator._add(self.names.batch(rows))
        if rows.weights is not None:
            tally.counts = added(tally.counts, amounts(rows.decided(self._log.options.logits)))
        if self._saved:
            self._saved._add(self.names.batch(replace(rows, scores=None)))

    def _findings(self) -> Findings:
        log, total = self._log, self._empty.copy()
        for key in sorted(self._tallies, key=sort_key):
            total.merge(self._tallies[key])
        # A row whose time is bad lies in no segment.
        total.evaluator._add_invalid(log.counts.invalid - total.evaluator._sums()[0].invalid_rows)
        total.n_unreadable = log.counts.unreadable
        if self._saved:
            self._saved._add_invalid(log.counts.invalid)
        report = total.evaluator.report()
        found = None
        if not report.n_infinite:
            found = calibration.decomposed(self.sample, log.options.logits, self._clip)
        figures = self._figures(total) | self._overall_figures(found.calibration_loss if found else None)

        every = self._segments({key: tally for key, tally in self._tallies.items() if key}, log.layout.by)
        counted_rows = "n" if report.n else "n_decisions"
        segments = [segment for segment in every if segment.figures[counted_rows]]
        unscored = [segment for segment in every if not segment.figures[counted_rows]]
        periods = (
            self._periods() if log.options.every and log.layout.by else segments * bool(log.options.every)
        )
        return Findings(
            # Merging into a plain evaluator drops the intervals' sums, which would take bytes of version 2.
            self._saved or self._new_evaluator().merge(total.evaluator),
            report,
            figures,
            log.why_no_cross_entropy,
            [*log.notes, *self._notes(total, segments, unscored)],
            log.choices,
            segments,
            unscored,
            periods,
            found,
        )

    def _figures(self, tally: Tally) -> Figures:
        report = tally.evaluator.report()
        figures = figures_of(report, self._base) | expected_figures(tally.unlabelled, self._base)
        figures |= decision_figures(report, tally.unlabelled, tally.counts, tally.n_unreadable)
        return figures | {"n_unreadable": tally.n_unreadable}

    def _overall_figures(self, calibration_loss: float | None) -> Figures:
        nats = math.nan if calibration_loss is None else calibration_loss
        figures: Figures = {
            "calibration_loss": nats / math.log(self._base),
            "n_unlabelled": self._log.counts.unlabelled,
        }
        if join := self._log.inputs.join:
            figures |= {"n_unmatched": join.log.n_unmatched, "n_unmatched_truths": join.truths.n_unmatched}
        return figures

    def _segments(self, tallies: dict[Key, Tally], by: tuple[str, ...]) -> list[Segment]:
        segments = []
        for key in sorted(tallies, key=sort_key):
            period, values = (str(key[0]), key[1:]) if self._log.options.every else (None, key)
            names, tally = dict(zip(by, values, strict=True)), tallies[key]
            segments.append(Segment(period, names, self._figures(tally), tally.evaluator))
        return segments

    def _periods(self) -> list[Segment]:
        merged: defaultdict[Key, Tally] = defaultdict(self._empty.copy)
        for key in sorted(self._tallies, key=sort_key):
            merged[key[:1]].merge(self._tallies[key])
        return self._segments(merged, ())

    def _notes(self, total: Tally, segments: list[Segment], unscored: list[Segment]) -> Iterator[str]:
        log, report = self._log, total.evaluator.report()
        if log.options.marker is not None and log.layout.pred is None and log.decider is None:
            yield "No row is rejected, as no column of decisions was found. Name one with --pred COL."
        for column in log.layout.by:
            if alike := look_alikes(segment.by[column] for segment in segments):
                yield f"Read as different values of {quoted(column)}: {listed(alike)}."
        if unscored:
            names = listed((segment.title for segment in unscored), 3)
            yield f"Not listed, for lack of a row to score: {counted(len(unscored), 'segment')} ({names})."
        is_never_decided = len(self.names.labels) == 2 and not Margins(report.confusion).decided[0]
        if report.n and is_never_decided and -1 in log.reader.rejects_seen and log.options.reject is None:
            first = quoted(self.names.labels[0])
            yield f"Warning: -1 is read as a reject, and {first} is never decided. Does -1 mean that class?"
        yield from self._typicality.warnings()
