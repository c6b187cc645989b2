"""The totals of coded rows by numbered segment, together with the rows that have no label or are bad."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from infometrics._figures.named import Figures
from infometrics._figures.predictions import Predictions
from infometrics._figures.sampling import Reservoir
from infometrics._figures.typicality import Typicality
from infometrics._figures.unlabelled import Unlabelled, paired_decision_figures
from infometrics._inputs.coded_labels import CodedLabels
from infometrics._inputs.entries import Array
from infometrics._totals.comparison import Comparison
from infometrics._totals.comparison.report import ComparisonReport, paired_figures
from infometrics._totals.evaluator import Evaluator
from infometrics._totals.report import Report, figures_of
from infometrics._totals.segments import Segments

MOST_SEGMENTS = 10_000
# That of the rows which count in the total alone.
NO_SEGMENT = -1


class Tally:
    """One model's rows."""

    def __init__(
        self, names: CodedLabels, settings: Mapping[str, Any], sample: Reservoir, *, saves_scores: bool
    ) -> None:
        self._names = names
        self._empty = Evaluator(names.labels, reject=names.reject, intervals=True, **settings)
        # The second counts weighted rows once each, to go with unlabelled ones that have no weight yet.
        self._labelled, self._by_rows = _segments(self._empty), _segments(self._empty)
        self._decisions_alone = None if saves_scores else self._empty.copy()
        self._unlabelled: defaultdict[int, Unlabelled] = defaultdict(Unlabelled)
        self._unreadable: Counter[int] = Counter()
        self.typicality = Typicality(names.labels, sample)

    def add(self, rows: Predictions) -> None:
        column, by = self._names.column, rows.segments
        truth, weights = column(rows.truth), rows.weights
        self.typicality.labelled.add(rows)
        self._labelled.update(truth, rows.scores, y_pred=column(rows.decisions), sample_weight=weights, by=by)
        if weights is not None:
            self._by_rows.update(truth, y_pred=column(rows.decided), by=by)
        if self._decisions_alone is not None:
            self._decisions_alone.update(truth, y_pred=column(rows.decided), sample_weight=weights)

    def add_unlabelled(self, rows: Predictions) -> None:
        self.typicality.unlabelled.add(rows)
        for number, own in rows.by_segment():
            classes = len(self._names.labels)
            sums = Unlabelled.of(own.decided, classes, own.scores, own.from_logits, own.weights)
            self._unlabelled[number] += sums

    def add_invalid(self, rows: int, segments: Array | int) -> None:
        truth, weights = self._names.bad_rows(rows)
        self._labelled.update(truth, y_pred=truth, sample_weight=weights, by=segments)
        if self._decisions_alone is not None:
            self._decisions_alone.update(truth, y_pred=truth, sample_weight=weights)

    def add_unreadable(self, rows: Predictions) -> None:
        """Those that are bad and have no label."""
        self._unreadable.update({number: len(own) for number, own in rows.by_segment()})

    def count_unreadable_as_invalid(self) -> None:
        while self._unreadable:
            number, rows = self._unreadable.popitem()
            self.add_invalid(rows, number)

    @property
    def saved(self) -> Evaluator:
        return self._labelled.total() if self._decisions_alone is None else self._decisions_alone

    def figures(self, numbers: Sequence[int] | None = None) -> tuple[Figures, Report]:
        """Of some segments, or else of all rows."""
        report = _sum(self._labelled, numbers, self._empty).report()
        unlabelled = _sum_unlabelled(self._unlabelled, numbers)
        unreadable = (
            self._unreadable.total() if numbers is None else sum(self._unreadable[n] for n in numbers)
        )
        counted = _sum(self._by_rows, numbers, self._empty).report() if unlabelled.lacks_weights else report
        figures = figures_of(report).beside(
            unlabelled.decision_figures(counted.confusion, report.n, unreadable)
        )
        return figures.beside(unlabelled.expected_figures() | {"n_unreadable": unreadable}), report


class PairedTally:
    """Two models' answers to the same rows."""

    def __init__(self, names: CodedLabels, settings: Mapping[str, Any]) -> None:
        self._names, self._empty = names, Comparison(names.labels, reject=names.reject, **settings)
        self._totals = _segments(self._empty)
        self._unlabelled = [defaultdict[int, Unlabelled](Unlabelled) for _ in range(2)]
        self.typicalities = [Typicality(names.labels) for _ in range(2)]

    def add(self, baseline: Predictions, candidate: Predictions, groups: Any) -> None:
        """The two share their truth, weights and segments. Either all these rows have a label, or none."""
        column, is_labelled, models = self._names.column, baseline.truth[0] >= 0, (baseline, candidate)
        for rows, typicality, unlabelled in zip(models, self.typicalities, self._unlabelled, strict=True):
            (typicality.labelled if is_labelled else typicality.unlabelled).add(rows)
            for number, own in () if is_labelled else rows.by_segment():
                unlabelled[number] += Unlabelled.of(own.decided, len(self._names.labels), weights=own.weights)
        self._totals.update(
            column(baseline.truth) if is_labelled else None,
            baseline.scores,
            candidate.scores,
            baseline_pred=column(baseline.decisions),
            candidate_pred=column(candidate.decisions),
            sample_weight=baseline.weights,
            groups=groups,
            by=baseline.segments,
        )

    def add_invalid(self, rows: int, segments: Array | int) -> None:
        truth, weights = self._names.bad_rows(rows)
        decisions = {"baseline_pred": truth, "candidate_pred": truth}
        self._totals.update(truth, None, None, **decisions, sample_weight=weights, by=segments)

    def figures(self, numbers: Sequence[int] | None = None) -> tuple[Figures, ComparisonReport]:
        """Of some segments, or else of all rows."""
        report = _sum(self._totals, numbers, self._empty).report()
        baseline, candidate = (
            _sum_unlabelled(unlabelled, numbers).decision_figures(own.confusion, own.n)
            for unlabelled, own in zip(self._unlabelled, (report.baseline, report.candidate), strict=True)
        )
        return paired_figures(report).beside(paired_decision_figures(baseline, candidate)), report


def _segments(pattern: Any) -> Segments[Any]:
    return Segments(pattern, max_segments=MOST_SEGMENTS + 1)


def _sum(segments: Segments[Any], numbers: Sequence[int] | None, empty: Any) -> Any:
    if numbers is None:
        return segments.total()
    return sum((segments[number] for number in numbers if number in segments), empty)


def _sum_unlabelled(sums: Mapping[int, Unlabelled], numbers: Sequence[int] | None) -> Unlabelled:
    return sum((sums[n] for n in (sorted(sums) if numbers is None else numbers) if n in sums), Unlabelled())
