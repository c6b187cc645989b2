"""One pass over two logs, which hands their paired rows to the library's totals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import Comparison, ComparisonReport
from ..._figures.named import Figures
from ..._figures.unlabelled import Unlabelled, paired_decision_figures
from ..._totals.comparison.report import paired_figures
from ..errors import InputError, as_input_error
from .findings import Segment
from .library_names import LibraryLabels
from .log import Log
from .pairing import Pairing, Pairs
from .segments import Key, Keys, in_order, new_segments
from .typicality import Typicality

MODELS = ("baseline", "candidate")


class PairedFindings(NamedTuple):
    report: ComparisonReport
    figures: Figures
    segments: list[Segment]
    notes: list[str]
    # For each model, the warnings that its labelled rows are not typical.
    atypical: list[list[str]]


class PairedTotals:
    def __init__(self, logs: Sequence[Log], pairing: Pairing, clip: float | None) -> None:
        self._pairing, logits = pairing, pairing.from_logits
        self.names = names = LibraryLabels(pairing.labels, logs[0].marker, needs_marker=True)
        settings: dict[str, Any] = {"reject": names.reject, "from_logits": logits, "clip": clip}
        settings["on_invalid"] = "count" if logs[0].options.skip_invalid else "raise"
        with as_input_error():
            self._totals = new_segments(Comparison(names.labels, **settings))
        self._keys = Keys(pairing.by, has_period=any(log.options.every for log in logs))
        self._unlabelled: list[defaultdict[Key, Unlabelled]] = [defaultdict(Unlabelled) for _ in MODELS]
        self._typicalities = [Typicality(names.labels, logits) for _ in MODELS]

    def figure_names(self, of_segment: bool) -> list[str]:
        names = list(self._figures(self._totals.total().report(), []))
        return names if of_segment else [*names, "n_unmatched"]

    def add_up(self) -> PairedFindings:
        pairing = self._pairing
        with as_input_error():
            for pairs in pairing.pairs():
                is_labelled = pairs.baseline.truth >= 0
                self._add(pairs, np.flatnonzero(is_labelled), is_labelled=True)
                self._add(pairs, np.flatnonzero(~is_labelled), is_labelled=False)
                if (frame := self._keys.timed(pairs.invalid_segments)) is not None and frame.height:
                    self._keys.add(self._totals, frame, **self._bad_rows(frame.height))
        total = self._totals.total()
        # Some bad rows lie in no segment.
        total.update(**self._bad_rows(pairing.n_invalid - total.report().baseline.n_invalid))
        report, keys = total.report(), in_order(self._totals)
        if not report.n:
            raise InputError(f"no rows to compare ({pairing.n_invalid:,} invalid)")
        reports = [(key, self._totals[key].report()) for key in keys]
        segments = [Segment(*self._keys.named(key), self._figures(own, [key]), own) for key, own in reports]
        figures = self._figures(report, keys or [None]).beside({"n_unmatched": pairing.n_unmatched})
        atypical = [typicality.warnings() for typicality in self._typicalities]
        return PairedFindings(report, figures, segments, list(pairing.notes), atypical)

    def _figures(self, report: ComparisonReport, keys: Sequence[Key]) -> Figures:
        baseline, candidate = (
            sum((unlabelled[key] for key in keys), Unlabelled()).decision_figures(own.confusion, own.n)
            for unlabelled, own in zip(self._unlabelled, (report.baseline, report.candidate), strict=True)
        )
        return paired_figures(report).beside(paired_decision_figures(baseline, candidate))

    def _bad_rows(self, rows: int) -> dict[str, Any]:
        truth, weights = self.names.bad_rows(rows)
        classes = dict.fromkeys(["y_true", "baseline_pred", "candidate_pred"], truth)
        return dict.fromkeys(MODELS) | classes | {"sample_weight": weights}

    def _add(self, pairs: Pairs, kept: NDArray[np.intp], *, is_labelled: bool) -> None:
        if not len(kept):
            return
        both = [rows if len(kept) == len(rows.truth) else rows.take(kept) for rows in pairs[:2]]
        for rows, typicality, unlabelled in zip(both, self._typicalities, self._unlabelled, strict=True):
            (typicality.labelled if is_labelled else typicality.unlabelled).add(rows)
            for key, own in self._keys.split(None if is_labelled else rows):
                unlabelled[key] += Unlabelled.of(
                    own.decided(False), len(self.names.labels), weights=own.weights
                )
        baseline, candidate = both
        self._keys.add(
            self._totals,
            baseline.segments,
            self.names.column(baseline.truth) if is_labelled else None,
            baseline.scores,
            candidate.scores,
            baseline_pred=self.names.column(baseline.decisions),
            candidate_pred=self.names.column(candidate.decisions),
            sample_weight=baseline.weights,
            groups=None if pairs.groups is None else pairs.groups[kept],
        )
