"""Adding up the paired rows of two logs."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ... import Comparison, ComparisonReport
from ..errors import InputError, as_input_error, counted
from ..log.library_names import LibraryLabels
from ..log.log import Log
from ..log.pairing import Pairing, Pairs
from . import cautions
from .figures import Figures, decision_figures, figures_of
from .tally import Unlabelled
from .typicality import Typicality

MODELS = ("baseline", "candidate")
_ESTIMATES = ("cross_entropy", "ni", "error_rate", "reject_rate", "kl", "agreement")


class PairedTotals:
    def __init__(self, logs: Sequence[Log], pairing: Pairing, clip: float | None) -> None:
        self._logs, self._pairing, logits = logs, pairing, pairing.from_logits
        self.names = names = LibraryLabels(pairing.labels, logs[0].marker, needs_marker=True)
        with as_input_error():
            self._totals = Comparison(names.labels, reject=names.reject, from_logits=logits, clip=clip)
        self._unlabelled = [Unlabelled(), Unlabelled()]
        self._typicalities = [Typicality(names.labels, logits) for _ in MODELS]
        self.report = self._report()

    def add_up(self) -> None:
        with as_input_error():
            for pairs in self._pairing.pairs():
                is_labelled = pairs.baseline.truth >= 0
                self._add(pairs, np.flatnonzero(is_labelled), is_labelled=True)
                self._add(pairs, np.flatnonzero(~is_labelled), is_labelled=False)
        self.report = self._report()
        if not self.report.n:
            raise InputError(f"no rows to compare ({self._pairing.n_invalid:,} invalid)")

    def figures(self) -> Figures:
        report, pairing = self.report, self._pairing
        figures: Figures = {"n": report.n, "n_invalid": pairing.n_invalid, "n_unmatched": pairing.n_unmatched}
        for name in _ESTIMATES:
            change = getattr(report, name)
            figures |= {name: change.value, f"{name}_interval": change.interval()}
            figures |= {f"{name}.value": change.value, f"{name}.standard_error": change.standard_error}
        for model, unlabelled in zip(MODELS, self._unlabelled, strict=True):
            own = figures_of(getattr(report, model)) | decision_figures(getattr(report, model), unlabelled)
            figures |= {f"{model}.{name}": value for name, value in own.items()}
        before, after = (figures[f"{model}.decided_reject_rate"] for model in MODELS)
        return figures | {"decided_reject_rate": after - before}

    def notes(self, *, gates_ni: bool) -> Iterator[str]:
        report = self.report
        yield from self._pairing.notes
        yield from cautions.mostly_invalid(self._pairing.n_invalid, report.n)
        for log, name, typicality in zip(self._logs, MODELS, self._typicalities, strict=True):
            model = getattr(report, name)
            worse = cautions.worse_than_chance(model.confusion, only_if_clear=not gates_ni)
            own = [*filter(None, [log.why_no_cross_entropy]), *log.notes, *filter(None, [worse])]
            if model.n_infinite:
                own.append(
                    f"{counted(model.n_infinite, 'row')} gave the true class probability 0, so the change in "
                    "cross-entropy has no interval. --clip EPS sets a floor."
                )
            for note in [*own, *cautions.worse_than_base_rate(model), *typicality.warnings()]:
                yield note if log.title in note else f"{note} ({log.title})"
        if not report.baseline.n:
            yield "No row has a true class, so only how far the two models differ is known."

    def _report(self) -> ComparisonReport:
        report = self._totals.report()
        # The bad rows never reached the totals.
        for model in (report.baseline, report.candidate):
            vars(model)["n_invalid"] = self._pairing.n_invalid
        return report

    def _add(self, pairs: Pairs, kept: NDArray[np.intp], *, is_labelled: bool) -> None:
        if not len(kept):
            return
        both = [rows if len(kept) == len(rows.truth) else rows.take(kept) for rows in pairs[:2]]
        for number, rows in enumerate(both):
            typicality = self._typicalities[number]
            (typicality.labelled if is_labelled else typicality.unlabelled).add(rows)
            if not is_labelled:
                self._unlabelled[number] += Unlabelled.decided(rows, self._pairing.from_logits)
        baseline, candidate = both
        self._totals.update(
            self.names.of(baseline.truth) if is_labelled else None,
            baseline.scores,
            candidate.scores,
            baseline_pred=self.names.of(baseline.decided(False)),
            candidate_pred=self.names.of(candidate.decided(False)),
            sample_weight=baseline.weights,
            groups=None if pairs.groups is None else pairs.groups[kept],
        )
