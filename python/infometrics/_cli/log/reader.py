"""From a chunk's cells to checked arrays."""

import numpy as np
import polars as pl

from ..._figures.fit import are_few
from ..._figures.predictions import Predictions
from ..cells.classes import NO_VALUE, UNKNOWN, Codes, Encoder, count_labels
from ..cells.faults import Faults
from ..cells.floats import not_a_number, read_weights, to_floats, without_percent_sign
from ..cells.periods import Periods
from ..cells.scores import check_scores
from ..columns.classes import Classes
from ..columns.forms import Reading
from ..columns.forms.columns import ScoreColumns
from ..columns.layout import Layout
from ..columns.pool import Pool
from ..errors import counted, listed, quoted
from ..labels import Label, label_of
from ..options import LogOptions, flag
from ..tables import Chunk
from .segments import Keys


class RowReader:
    def __init__(self, layout: Layout, classes: Classes, options: LogOptions, first: Pool) -> None:
        self.layout, self._classes, self._options = layout, classes, options
        self.rejects_seen: set[Label] = set()
        self._n_undecided = 0
        self.allows_late_weights = False
        # Where the decisions start late or mark only the rejects, the highest score decides the other rows.
        self.fills_gaps = False
        if layout.pred and layout.scores and not options.reject_missing:
            leading = first.values.sample[layout.pred].head(first.file.leading_rows)
            counts = {x: rows for x, rows in count_labels(leading).items() if x not in options.missing}
            self.fills_gaps = sum(counts.values()) < len(leading) and all(map(options.is_reject, counts))
        # People recase the classes freely in a header or a flag.
        any_spelling = isinstance(layout.scores, ScoreColumns) or options.labels is not None
        self.encoder = Encoder(
            classes.labels, classes.reject_values, options.missing, classes.aliases, any_spelling=any_spelling
        )
        self._periods = Periods(options.every, options.time_format) if options.every else None
        self.keys = Keys(layout.by, has_period=bool(options.every))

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
            if form.order and form.order != sorted(form.order):
                scores = scores[:, form.order]
        if layout.pred:
            rows = Predictions(truth, scores, decisions, from_logits=options.logits)
            highest = rows.decided if self.fills_gaps else None
            decisions = self._decisions(frame[layout.pred], highest, faults)
        if layout.confidence and confidences is not None:
            is_missing = np.isnan(confidences) & (decisions != len(self._classes.labels))
            faults.add_values(is_missing, frame[layout.confidence], not_a_number)
        if layout.weight:
            # A weight may come only with the label.
            may_lack = self.allows_late_weights and bool((truth == NO_VALUE).all())
            marks = chunk.file.decimal_mark, options.decimal
            weights = read_weights(frame[layout.weight], faults, *marks, may_lack=may_lack)
        periods = self._periods.starts(chunk, layout.time, faults) if self._periods and layout.time else None
        segments = self.keys.of_rows(periods, [chunk.frame[name] for name in layout.by])
        return Predictions(truth, scores, decisions, confidences, weights, segments, options.logits), faults

    def _check_truth(self, frame: pl.DataFrame, truth: Codes, faults: Faults) -> None:
        labels = self._classes.labels
        strangers = (truth == UNKNOWN) | (truth >= len(labels))
        if self.layout.true is None or not strangers.any():
            return
        # Many strangers, or a class that never comes, suggest that the classes are named wrongly.
        lacks_class = len(np.unique(truth[~strangers & (truth >= 0)])) < len(labels)
        faults.are_systematic |= int(strangers.sum()) > 1 and (lacks_class or not are_few(strangers))

        def problem(value: object) -> str:
            advice = f"Pass {flag('missing', label_of(value))} if it means 'not known yet'"
            if faults.are_systematic:
                advice += ". Otherwise check the column, and that --labels names the classes of the scores"
            return f"{quoted(value)} is not one of the classes {listed(labels)}. {advice}"

        faults.add_values(strangers, self.layout.true.read(frame, faults), problem)

    def _decisions(self, column: pl.Series, highest: Codes | None, faults: Faults) -> Codes:
        """`highest` fills the gaps, if it is given."""
        labels = self._classes.labels
        codes, classes = self.encoder.encode(column), len(labels)

        def problem(value: object) -> str:
            advice = f"Pass {flag('reject', label_of(value))} if it means 'abstained'"
            return f"{quoted(value)} is not one of the classes {listed(labels)}. {advice}"

        faults.add_values(codes == UNKNOWN, column, problem)
        # Leaving out the rows of an unknown marker would leave out the rejects.
        faults.are_systematic |= int(np.count_nonzero(codes == UNKNOWN)) > 1
        if highest is not None:
            self._n_undecided += int(np.count_nonzero(codes == NO_VALUE))
            codes = np.where(codes == NO_VALUE, highest, codes)
        elif not self._options.reject_missing:
            faults.are_systematic |= int(np.count_nonzero(codes == NO_VALUE)) > 1
            advice = "Pass --reject-missing if that means 'abstained'"
            if self.layout.scores and not self._options.pred:
                advice += f", or {flag('ignore', column.name)} to let the scores decide"
            faults.add(codes == NO_VALUE, column.name, f"the decision is missing. {advice}")
        for place in np.flatnonzero(np.bincount(codes[codes >= classes] - classes)):
            self.rejects_seen.add(self._classes.reject_values[place])
        return np.where(codes < 0, classes, np.minimum(codes, classes))
