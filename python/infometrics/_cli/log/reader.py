"""From a chunk's cells to checked arrays."""

from dataclasses import replace

import numpy as np
import polars as pl

from .. import names
from ..cells.classes import NO_VALUE, UNKNOWN, Codes, Encoder
from ..cells.faults import Faults, are_few
from ..cells.floats import Floats, not_a_number, read_weights, to_floats, without_percent_sign
from ..cells.periods import Periods
from ..cells.scores import check_scores, why_not_logits
from ..columns.forms import Reading
from ..columns.scheme import Scheme
from ..errors import counted, listed, quoted
from ..labels import Label, label_of
from ..options import LogOptions
from ..tables import Chunk
from .rows import Predictions


class RowReader:
    def __init__(self, scheme: Scheme, options: LogOptions) -> None:
        self.layout, self._scheme, self._options = scheme.layout, scheme, options
        self.rejects_seen: set[Label] = set()
        self.doubts: list[str] = []
        self._n_undecided = 0
        self.allows_late_weights = False
        self._is_first = True
        any_spelling = bool(self.layout.scores and self.layout.scores.has_class_headers)
        outcomes = [*scheme.labels, *scheme.reject_values]
        self.encoder = Encoder(outcomes, options.missing, scheme.aliases, any_spelling=any_spelling)
        self._periods = Periods(options.every, options.time_format) if options.every else None

    @property
    def notes(self) -> list[str]:
        if not self._n_undecided:
            return []
        return [
            f"{quoted(self.layout.pred)} starts late or marks only the rejects, so the highest score decides "
            f"the {counted(self._n_undecided, 'row')} that lack it. "
            "If those are rejects, pass --reject-missing."
        ]

    def truth(self, chunk: Chunk) -> Codes:
        """`NO_VALUE` where it is not known yet. `read` says what is wrong with any other that is no class."""
        if self.layout.true is None:
            return np.full(chunk.frame.height, NO_VALUE, np.int32)
        faults = Faults(chunk)
        codes = self.encoder.encode(self.layout.true.read(chunk.frame, faults))
        return np.where(faults.rows, np.int32(UNKNOWN), codes) if faults.first_message else codes

    def read(self, chunk: Chunk, truth: Codes, *, any_scale: bool = False) -> tuple[Predictions, Faults]:
        """Every row, and which of them are bad. With `any_scale`, a lone score need not be a probability."""
        layout, options, faults = self.layout, self._options, Faults(chunk)
        frame, form, weights = chunk.frame, layout.scores, None
        self._check_truth(frame, truth, faults)
        if options.percent:
            frame = pl.DataFrame([without_percent_sign(c) if c.name in layout.scaled else c for c in frame])
        scores, decisions, confidences = form.read(frame, self.encoder, faults) if form else Reading()
        if layout.confidence:
            confidences = to_floats(frame[layout.confidence])
        if options.percent:
            scores, confidences = (None if part is None else part / 100 for part in (scores, confidences))
        if form and scores is not None:
            if scores.ndim == 2 or not any_scale or options.probabilities or options.percent:
                check_scores(scores, form.name, form.columns, options.logits, faults)
            if self._is_first and not faults.rows.all():
                self._is_first, self.doubts = False, self._scale_doubts(scores[~faults.rows])
            if form.order and form.order != sorted(form.order):
                scores = scores[:, form.order]
        if layout.pred:
            highest = None
            if self._scheme.is_pred_sparse:
                highest = Predictions(truth, scores, decisions).decided(options.logits)
            decisions = self._decisions(frame[layout.pred], highest, faults)
        if layout.confidence and confidences is not None:
            is_missing = np.isnan(confidences) & (decisions != len(self._scheme.labels))
            faults.add_values(is_missing, frame[layout.confidence], not_a_number)
        if layout.weight:
            # A weight may come only with the label.
            column, may_lack = (
                frame[layout.weight],
                self.allows_late_weights and bool((truth == NO_VALUE).all()),
            )
            weights = read_weights(
                column, faults, chunk.file.decimal_mark, options.decimal, may_lack=may_lack
            )
        return Predictions(
            truth, scores, decisions, confidences, weights, self._segments(chunk, faults)
        ), faults

    def _scale_doubts(self, scores: Floats) -> list[str]:
        if self._options.logits and (doubt := why_not_logits(scores)):
            return [f"{doubt}."]
        if self._options.percent and (scores <= 0.01).all():
            return ["No score is above 1%. If the scores are probabilities, they need no --percent."]
        return []

    def _check_truth(self, frame: pl.DataFrame, truth: Codes, faults: Faults) -> None:
        labels, form = self._scheme.labels, self.layout.scores
        strangers = (truth == UNKNOWN) | (truth >= len(labels))
        if self.layout.true is None or not strangers.any():
            return
        column = self.layout.true.read(frame, faults)
        # Many strangers, or a class that never comes, suggest that the classes are named wrongly.
        never_true = len(np.unique(truth[~strangers & (truth >= 0)])) < len(labels)
        are_misnamed = np.count_nonzero(strangers) > 1 and (never_true or not are_few(strangers))
        faults.are_systematic |= bool(are_misnamed)

        def problem(value: object) -> str:
            label = label_of(value)
            if (
                not are_misnamed
                or (label == -1 and not never_true)
                or str(label).lower() in names.MISSING_WORDS
            ):
                advice = "If it means 'not known yet', pass it as --missing"
            elif form and not form.has_class_cells and not self._options.labels:
                advice = f"If the scores are for the classes of this column, {form.advice()}"
            else:
                advice = (
                    "Is this the right column"
                    + ", and does --labels list every class" * bool(self._options.labels)
                    + "?"
                )
            return f"{quoted(value)} is not one of the classes {listed(labels)}. {advice}"

        faults.add_values(strangers, column, problem)

    def _decisions(self, column: pl.Series, highest: Codes | None, faults: Faults) -> Codes:
        """`highest` fills the gaps, if it is given."""
        labels = self._scheme.labels
        codes, classes = self.encoder.encode(column), len(labels)
        advice = "If it means 'abstained', pass it as --reject"
        faults.add_values(
            codes == UNKNOWN,
            column,
            lambda x: f"{quoted(x)} is not one of the classes {listed(labels)}. {advice}",
        )
        # Leaving out the rows of an unknown marker would leave out the rejects.
        faults.are_systematic |= int(np.count_nonzero(codes == UNKNOWN)) > 1
        if highest is not None:
            self._n_undecided += int(np.count_nonzero(codes == NO_VALUE))
            codes = np.where(codes == NO_VALUE, highest, codes)
        elif not self._options.reject_missing:
            faults.are_systematic |= int(np.count_nonzero(codes == NO_VALUE)) > 1
            problem = "the decision is missing. If that means 'abstained', pass --reject-missing"
            faults.add(codes == NO_VALUE, column.name, problem)
        for place in np.flatnonzero(np.bincount(codes[codes >= classes] - classes)):
            self.rejects_seen.add(self._scheme.reject_values[place])
        return np.where(codes < 0, classes, np.minimum(codes, classes))

    def _segments(self, chunk: Chunk, faults: Faults) -> pl.DataFrame | None:
        """The period, then the `--by` columns, under their positions as names."""
        columns = [chunk.frame[name] for name in self.layout.by]
        if self._periods and self.layout.time:
            columns.insert(0, self._periods.starts(chunk, self.layout.time, faults))
        return pl.DataFrame({str(i): column for i, column in enumerate(columns)}) if columns else None


def with_scores_from_confidences(rows: Predictions) -> Predictions:
    """For two classes, where the confidence is the decided class's probability."""
    if rows.scores is not None or rows.confidences is None:
        return rows
    sure, is_second = rows.confidences, rows.decisions == 1
    columns = [np.where(is_second, 1 - sure, sure), np.where(is_second, sure, 1 - sure)]
    return replace(rows, scores=np.stack(columns).T)
