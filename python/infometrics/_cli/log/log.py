"""A prediction log as chunks of checked arrays."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing

import numpy as np
import polars as pl

from ..cells.classes import NO_VALUE, UNKNOWN, Codes, Encoder
from ..cells.faults import Faults
from ..cells.floats import not_a_number, read_weights, to_floats
from ..cells.periods import Periods
from ..cells.scores import check_scores, why_not_logits
from ..errors import InputError, counted, listed, quoted
from ..files import Source, title
from ..labels import Label
from ..layouts.forms import Reading
from ..layouts.inputs import Inputs
from ..layouts.scheme import find_scheme
from ..options import LogOptions
from ..readers import Chunk
from .rows import Predictions


class Log:
    def __init__(self, sources: Sequence[Source], options: LogOptions, cleanup: ExitStack) -> None:
        self.title = title(sources)
        self.n_unlabelled = 0
        self._first_unlabelled = ""
        self.n_invalid = 0
        self.options = options
        self._inputs = Inputs(sources, options, cleanup)
        self.scheme = scheme = find_scheme(self._inputs, options)
        self.layout = scheme.layout
        self._rejects_seen: set[Label] = set()
        self._first_fault = ""
        self._doubt: str | None = None
        any_spelling = bool(self.layout.scores and self.layout.scores.has_class_headers)
        self._encoder = Encoder(
            [*scheme.labels, *scheme.reject_values], options.missing, any_spelling=any_spelling
        )
        self._periods = Periods(options.every, options.time_format) if options.every else None

    @property
    def why_no_cross_entropy(self) -> str | None:
        needs = "Cross-entropy needs the probability of the true class"
        if form := self.layout.scores:
            return form.shortfall and f"{needs}, and {form.shortfall}."
        if self.layout.confidence:
            return f"{needs}. A confidence is that of the decided class, which differs on every error."
        return f"{needs}, and this log has decisions alone."

    @property
    def choices(self) -> dict[str, str]:
        """What each part was read from."""
        layout = self.layout
        rejects = sorted(map(str, self._rejects_seen)) + ["a missing decision"] * self.options.reject_missing
        choices = {
            "true class": layout.true,
            **(layout.scores.describe(self.scheme.labels) if layout.scores else {}),
            "decision": layout.pred or "the highest score",
            "reject": ", ".join(rejects),
            "confidence": layout.confidence,
            "weight": layout.weight,
            "time": layout.time,
        }
        return {part: choice for part, choice in choices.items() if choice}

    @property
    def notes(self) -> list[str]:
        skipped = [f"The first invalid row: {self._first_fault}."] if self._first_fault else []
        if self.n_unlabelled:
            skipped.insert(0, f"The first row without a true class: {self._first_unlabelled}.")
        doubts = [f"{self._doubt}."] if self._doubt else []
        return doubts + self._inputs.notes + self.scheme.notes + skipped

    def rows(self, *, any_scale: bool = False) -> Generator[Predictions, None, None]:
        """One pass over the files. With `any_scale`, a lone score need not be a probability."""
        found = False
        # Closing takes the progress line away before an error is printed.
        with closing(self._inputs.chunks(self.layout.columns, "Reading")) as chunks:
            for chunk in chunks:
                for part in chunk.parts(self.layout.scores.most_rows if self.layout.scores else None):
                    if (rows := self._read(part, any_scale)) is not None:
                        if not found and self.options.logits and rows.scores is not None:
                            self._doubt = why_not_logits(rows.scores)
                        found = True
                        yield rows
        if not found:
            left_out = f"{counted(self.n_unlabelled, 'row')} without a true class, {self.n_invalid:,} invalid"
            left_out += ", any others of weight 0" if self.layout.weight else ""
            raise InputError(f"no rows to score ({left_out}). {self._first_fault}".strip())

    def _read(self, chunk: Chunk, any_scale: bool) -> Predictions | None:
        layout, classes = self.layout, len(self.scheme.labels)
        truth = self._encoder.encode(chunk.frame[layout.true])
        known = truth != NO_VALUE
        if not self.n_unlabelled and not known.all():
            self._first_unlabelled = chunk.where(int(known.argmin()))
        self.n_unlabelled += len(truth) - int(np.count_nonzero(known))
        if layout.weight:
            known &= to_floats(chunk.frame[layout.weight]) != 0
        if not known.any():
            return None
        if not known.all():
            chunk, truth = chunk.filter(known), truth[known]
        frame, faults = chunk.frame, Faults(chunk)

        strangers = (truth == UNKNOWN) | (truth >= classes)
        faults.add_values(strangers, frame[layout.true], self._not_a_class("'not known yet'", "--missing"))
        form, weights = layout.scores, None
        scores, decisions, confidences = form.read(frame, self._encoder, faults) if form else Reading()
        if form and scores is not None:
            if scores.ndim == 2 or not any_scale:
                check_scores(scores, form.name, form.columns, self.options.logits, faults)
            if form.order and form.order != sorted(form.order):
                scores = scores[:, form.order]
        if layout.pred:
            decisions = self._decisions(frame[layout.pred], faults)
        if layout.confidence:
            column = frame[layout.confidence]
            confidences = to_floats(column)
            faults.add_values(np.isnan(confidences) & (decisions != classes), column, not_a_number)
        if layout.weight:
            weights = read_weights(
                frame[layout.weight], faults, chunk.file.decimal_mark, self.options.decimal
            )
        rows = Predictions(truth, scores, decisions, confidences, weights, self._segments(chunk, faults))

        if not faults.first_message:
            return rows
        if not self.options.skip_invalid:
            advice = "" if faults.are_systematic else ". --skip-invalid leaves such rows out"
            raise InputError(faults.first_message + advice)
        self._first_fault = self._first_fault or faults.first_message
        self.n_invalid += int(np.count_nonzero(faults.rows))
        return None if faults.rows.all() else rows.take(np.flatnonzero(~faults.rows))

    def _not_a_class(self, meaning: str, flag: str) -> Callable[[object], str]:
        advice = f"If it means {meaning}, pass it as {flag}"
        return lambda x: f"{quoted(x)} is not one of the classes {listed(self.scheme.labels)}. {advice}"

    def _decisions(self, column: pl.Series, faults: Faults) -> Codes:
        classes = len(self.scheme.labels)
        codes = self._encoder.encode(column)
        faults.add_values(codes == UNKNOWN, column, self._not_a_class("'abstained'", "--reject"))
        if not self.options.reject_missing:
            problem = "the decision is missing. If that means 'abstained', pass --reject-missing"
            faults.add(codes == NO_VALUE, column.name, problem)
        for place in np.flatnonzero(np.bincount(codes[codes >= classes] - classes)):
            self._rejects_seen.add(self.scheme.reject_values[place])
        return np.where(codes < 0, classes, np.minimum(codes, classes))

    def _segments(self, chunk: Chunk, faults: Faults) -> pl.DataFrame | None:
        """The period, then the `--by` columns, under their positions as names."""
        columns = [chunk.frame[name] for name in self.layout.by]
        if self._periods and self.layout.time:
            columns.insert(0, self._periods.starts(chunk, self.layout.time, faults))
        return pl.DataFrame({str(i): column for i, column in enumerate(columns)}) if columns else None
