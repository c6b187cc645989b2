"""One pass over a log, which hands its rows to the library's totals."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from ... import Decomposition, Evaluator, Report, decompose
from ..._figures.named import Figures
from ..._figures.unlabelled import Unlabelled
from ..._totals.report import figures_of
from ..errors import as_input_error, counted, listed, quoted
from ..labels import look_alikes
from .findings import Findings, Segment
from .library_names import LibraryLabels
from .log import Log, Rows
from .rows import Predictions
from .sampling import Reservoir
from .segments import Key, Keys, in_order, new_segments
from .typicality import SAMPLE_SIZE, Typicality

_FEWEST_TO_CALIBRATE = 20


class LogTotals:
    def __init__(self, log: Log, clip: float | None, base: float, *, has_plots: bool) -> None:
        self._log, self._clip, self._base, options = log, clip, base, log.options
        self.names = LibraryLabels(log.classes.labels, log.marker, needs_marker=log.may_reject)
        settings: dict[str, Any] = {"reject": self.names.reject, "from_logits": options.logits, "clip": clip}
        settings["on_invalid"] = "count" if options.skip_invalid else "raise"
        with as_input_error():
            self._empty = Evaluator(self.names.labels, intervals=True, **settings)
        self._keys = Keys(log.layout.by, has_period=bool(options.every))
        # The second counts weighted rows once each, to go with unlabelled ones that have no weight yet.
        self._labelled, self._by_rows = new_segments(self._empty), new_segments(self._empty)
        self._unlabelled: defaultdict[Key, Unlabelled] = defaultdict(Unlabelled)
        self._unreadable: Counter[Key] = Counter()
        self.sample = Reservoir() if has_plots else Reservoir(*SAMPLE_SIZE)
        self._typicality = Typicality(self.names.labels, options.logits, self.sample)
        # Whether a confidence gives scores can differ from day to day, so a state never holds those.
        has_own_scores = log.layout.scores is not None and not log.layout.scores.shortfall
        self._saved = None if has_own_scores or log.why_no_cross_entropy else self._empty.copy()

    def figure_names(self, of_segment: bool) -> list[str]:
        figures = self._segment_figures([])[0]
        return list(figures if of_segment else figures.beside(self._overall_figures(None)))

    def add_up(self) -> Findings:
        with closing(self._log.rows(needs_labels=False)) as chunks, as_input_error():
            for chunk in chunks:
                self._add(chunk)
        return self._findings()

    def _add(self, chunk: Rows) -> None:
        names, keys, from_logits = self.names, self._keys, self._log.options.logits
        if rows := self._sampled(chunk.labelled, self.sample):
            truth, decisions = names.column(rows.truth), names.column(rows.decisions)
            options = {"y_pred": decisions, "sample_weight": rows.weights}
            keys.add(self._labelled, rows.segments, truth, rows.scores, **options)
            if rows.weights is not None:
                keys.add(self._by_rows, rows.segments, truth, y_pred=names.column(rows.decided(from_logits)))
            if self._saved:
                self._saved.update(
                    truth, y_pred=names.column(rows.decided(from_logits)), sample_weight=rows.weights
                )
        for key, rows in keys.split(self._sampled(chunk.unlabelled, self._typicality.unlabelled)):
            sums = Unlabelled.of(
                rows.decided(from_logits), len(names.labels), rows.scores, from_logits, rows.weights
            )
            self._unlabelled[key] += sums
        if chunk.invalid and (frame := keys.timed(chunk.invalid.segments)) is not None:
            truth, weights = names.bad_rows(frame.height)
            keys.add(self._labelled, frame, truth, y_pred=truth, sample_weight=weights)
        for key, rows in keys.split(chunk.unreadable):
            self._unreadable[key] += len(rows.truth)

    def _sampled(self, rows: Predictions | None, sample: Reservoir) -> Predictions | None:
        if rows is not None:
            rows = self._log.for_scoring(rows)
            sample.add(rows)
        return rows

    def _findings(self) -> Findings:
        log, total = self._log, self._labelled.total()
        # Some bad rows lie in no segment.
        for evaluator in filter(None, [total, self._saved]):
            truth, weights = self.names.bad_rows(log.counts.invalid - evaluator.report().n_invalid)
            evaluator.update(truth, y_pred=truth, sample_weight=weights)
        report = total.report()
        found = None if report.n_infinite else self._decomposition()
        unlabelled = sum((self._unlabelled[key] for key in [None, *in_order(self._unlabelled)]), Unlabelled())
        figures = self._figures(report, self._by_rows.total(), unlabelled, log.counts.unreadable)
        figures = figures.beside(self._overall_figures(found)).in_base(self._base)

        keys = in_order([*self._labelled, *self._unlabelled, *self._unreadable])
        every = [self._segment(key, [key]) for key in keys]
        counted_rows = "n" if report.n else "n_decisions"
        segments = [segment for segment in every if segment.figures[counted_rows]]
        unscored = [segment for segment in every if not segment.figures[counted_rows]]
        periods = segments if log.options.every else []
        if log.options.every and log.layout.by:
            by_period: defaultdict[Key, list[Key]] = defaultdict(list)
            for key in keys:
                by_period[key and key[:1]].append(key)
            periods = [self._segment(period, own) for period, own in by_period.items()]
        notes = [*log.notes, *self._notes(figures, segments, unscored)]
        why = log.why_no_cross_entropy
        return Findings(
            self._saved or total, report, figures, why, notes, log.choices, segments, unscored, periods, found
        )

    def _segment(self, name: Key, keys: Sequence[Key]) -> Segment:
        figures, report = self._segment_figures(keys)
        return Segment(*self._keys.named(name), figures.in_base(self._base), report)

    def _segment_figures(self, keys: Sequence[Key]) -> tuple[Figures, Report]:
        labelled, by_rows = (
            sum((segments[key] for key in keys if key in segments), self._empty)
            for segments in (self._labelled, self._by_rows)
        )
        unlabelled = sum((self._unlabelled.get(key, Unlabelled()) for key in keys), Unlabelled())
        report = labelled.report()
        return self._figures(report, by_rows, unlabelled, sum(self._unreadable[key] for key in keys)), report

    def _figures(
        self, report: Report, by_rows: Evaluator, unlabelled: Unlabelled, n_unreadable: int
    ) -> Figures:
        matrix = by_rows.report().confusion if unlabelled.lacks_weights else report.confusion
        figures = figures_of(report).beside(unlabelled.decision_figures(matrix, report.n, n_unreadable))
        return figures.beside(unlabelled.expected_figures() | {"n_unreadable": n_unreadable})

    def _overall_figures(self, found: Decomposition | None) -> dict[str, float]:
        figures = {
            "calibration_loss": found.calibration_loss if found else math.nan,
            "n_unlabelled": self._log.counts.unlabelled,
        }
        if join := self._log.inputs.join:
            figures |= {"n_unmatched": join.log.n_unmatched, "n_unmatched_truths": join.truths.n_unmatched}
        return figures

    def _decomposition(self) -> Decomposition | None:
        """None without scores, on too few rows or one class, or where a loss is infinite."""
        rows = self.sample.at_most(*SAMPLE_SIZE)
        if rows is None or rows.scores is None or len(rows.truth) < _FEWEST_TO_CALIBRATE:
            return None
        if rows.truth.min() < rows.truth.max():
            options: dict[str, Any] = {"sample_weight": rows.weights, "clip": self._clip}
            with suppress(ValueError):
                return decompose(rows.truth, rows.scores, from_logits=self._log.options.logits, **options)
        return None

    def _notes(self, figures: Figures, segments: list[Segment], unscored: list[Segment]) -> Iterator[str]:
        log = self._log
        if log.options.marker is not None and log.layout.pred is None and log.decider is None:
            yield "No row is rejected, as no column of decisions was found. Name one with --pred COL."
        for column in log.layout.by:
            if alike := look_alikes(segment.by[column] for segment in segments):
                yield f"Read as different values of {quoted(column)}: {listed(alike)}."
        if unscored:
            names = listed((segment.title for segment in unscored), 3)
            yield f"Not listed, for lack of a row to score: {counted(len(unscored), 'segment')} ({names})."
        first, *others = self.names.labels
        is_doubtful = len(others) == 1 and -1 in log.reader.rejects_seen and log.options.reject is None
        if is_doubtful and figures["n"] and math.isnan(figures["precision"].get(first, math.nan)):
            yield f"Warning: -1 is read as a reject, and {quoted(first)} is never decided. Is -1 that class?"
        yield from self._typicality.warnings()
