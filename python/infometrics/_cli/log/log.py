"""A prediction log as batches of checked arrays."""

from argparse import Namespace
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..cells.classes import MISSING, UNKNOWN, Codes, Encoder
from ..cells.faults import Faults
from ..cells.floats import Floats, not_a_number, read_weights, to_floats
from ..cells.periods import Periods
from ..errors import InputError, counted, listed, quoted
from ..files import Source
from ..labels import Label
from ..layouts import score_order
from ..layouts.finder import Form
from ..layouts.inputs import Inputs
from ..layouts.scheme import find_scheme
from ..layouts.scores import check_scores, read_best_pairs, read_scores
from ..readers import Batch
from ..readers.table import rows_per_batch


@dataclass(frozen=True)
class Rows:
    """Valid rows. Classes are positions in the log's labels, and a reject is the position after the last."""

    truth: Codes
    scores: Floats | None = None
    decisions: Codes | None = None
    confidences: Floats | None = None
    weights: Floats | None = None
    segments: pl.DataFrame | None = None

    @property
    def evidence(self) -> Floats:
        """What a rule decides by."""
        evidence = self.confidences if self.scores is None else self.scores
        assert evidence is not None
        return evidence

    def take(self, indices: NDArray[np.intp]) -> "Rows":
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return Rows(**{name: part[indices] for name, part in parts.items() if part is not None})

    @staticmethod
    def join(batches: "Sequence[Rows]") -> "Rows":
        """The rows end to end, without their segments."""
        names = [part.name for part in fields(Rows) if isinstance(getattr(batches[0], part.name), np.ndarray)]
        parts: dict[str, Any] = {
            name: np.concatenate([getattr(rows, name) for rows in batches]) for name in names
        }
        return Rows(**parts)


class Log:
    def __init__(self, sources: Sequence[Source], options: Namespace, cleanup: ExitStack) -> None:
        self.sources = sources
        self.n_unlabelled = 0
        self._first_unlabelled = ""
        self.n_invalid = 0
        self._options = options
        self._inputs = Inputs(sources, options, cleanup)
        self.scheme = scheme = find_scheme(self._inputs, options)
        self.layout = scheme.layout
        self._rejects_seen: set[Label] = set()
        self._first_fault = ""
        self._encoder = Encoder(
            [*scheme.labels, *scheme.reject_values], options.missing, any_spelling=scheme.from_headers
        )
        self._periods = Periods(options.every, options.time_format) if options.every else None

    @property
    def why_no_cross_entropy(self) -> str | None:
        needs = "Cross-entropy needs the probability of the true class"
        if self.scheme.is_top_k:
            return f"{needs}, and these pairs list only the likeliest classes."
        if self.layout.scores:
            return None
        if self.layout.confidence:
            return f"{needs}. A confidence is that of the decided class, which differs on every error."
        return f"{needs}, and this log has decisions alone."

    @property
    def choices(self) -> dict[str, str]:
        """What each part was read from."""
        layout, labels = self.layout, self.scheme.labels
        scores = classes = None
        if layout.scores and self.scheme.score_order:
            classes = score_order.describe(layout.scores, labels, self.scheme.score_order)
        if layout.scores:
            kind = "logit" if self._options.logits else "probability"
            is_binary = layout.scores.form is Form.ONE or layout.scores.width == 1
            about = f"{kind} of {labels[1]}" if is_binary else layout.scores.form.value
            about += ", logits" if self._options.logits and not is_binary else ""
            scores = f"{layout.scores.name} ({about})"
        rejects = sorted(map(str, self._rejects_seen)) + ["a missing decision"] * self._options.reject_missing
        choices = {
            "true class": layout.true,
            "scores": scores,
            "classes": classes,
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
        return self._inputs.notes + self.scheme.notes + skipped

    def rows(self, *, any_scale: bool = False) -> Generator[Rows, None, None]:
        """One pass over the files. With `any_scale`, a lone score need not be a probability."""
        found = False
        # Closing takes the progress line away before an error is printed.
        with closing(self._inputs.batches(self.layout.columns, "Reading")) as batches:
            for batch in batches:
                for part in self._parts(batch):
                    if (rows := self._read(part, any_scale)) is not None:
                        found = True
                        yield rows
        if not found:
            left_out = f"{counted(self.n_unlabelled, 'row')} without a true class, {self.n_invalid:,} invalid"
            left_out += ", any others of weight 0" if self.layout.weight else ""
            raise InputError(f"no rows to score ({left_out}). {self._first_fault}".strip())

    def _parts(self, batch: Batch) -> Iterator[Batch]:
        """Short lists of pairs over many classes make a matrix far larger than their text."""
        is_sparse = self.layout.scores and self.layout.scores.form is Form.PAIRS and not self.scheme.is_top_k
        step = rows_per_batch(len(self.scheme.labels)) if is_sparse else max(batch.frame.height, 1)
        for start in range(0, batch.frame.height, step):
            yield replace(
                batch, frame=batch.frame.slice(start, step), positions=batch.positions[start : start + step]
            )

    def _read(self, batch: Batch, any_scale: bool) -> Rows | None:
        layout, classes = self.layout, len(self.scheme.labels)
        truth = self._encoder.encode(batch.frame[layout.true])
        known = truth != MISSING
        if not self.n_unlabelled and not known.all():
            self._first_unlabelled = batch.where(int(known.argmin()))
        self.n_unlabelled += len(truth) - int(np.count_nonzero(known))
        if layout.weight:
            known &= to_floats(batch.frame[layout.weight]) != 0
        if not known.any():
            return None
        batch, truth = batch.filter(known), truth[known]
        frame, faults = batch.frame, Faults(batch)

        faults.add(
            (truth == UNKNOWN) | (truth >= classes),
            layout.true,
            lambda row: self._not_a_class(frame[layout.true][row], "'not known yet', pass it as --missing"),
        )
        scores = decisions = confidences = weights = None
        if layout.scores and self.scheme.is_top_k:
            decisions, confidences = read_best_pairs(
                frame[layout.scores.name], self._encoder, classes, faults
            )
        elif layout.scores:
            scores = read_scores(frame, layout.scores, self._encoder, classes, self._options.logits, faults)
            if scores.ndim == 2 or not any_scale:
                check_scores(scores, layout.scores, self._options.logits, faults)
            if (order := self.scheme.score_order) and order != sorted(order):
                scores = scores[:, order]
        if layout.pred:
            decisions = self._decisions(frame[layout.pred], faults)
        if layout.confidence:
            column = frame[layout.confidence]
            confidences = to_floats(column)
            faults.add(
                np.isnan(confidences) & (decisions != classes),
                column.name,
                lambda row: not_a_number(column[row]),
            )
        if layout.weight:
            weights = read_weights(
                frame[layout.weight], faults, batch.table.decimal_mark, self._options.decimal
            )
        rows = Rows(truth, scores, decisions, confidences, weights, self._segments(batch, faults))

        if not faults.first_message:
            return rows
        if not self._options.skip_invalid:
            raise InputError(f"{faults.first_message}. --skip-invalid leaves such rows out")
        self._first_fault = self._first_fault or faults.first_message
        self.n_invalid += int(np.count_nonzero(faults.rows))
        return None if faults.rows.all() else rows.take(np.flatnonzero(~faults.rows))

    def _not_a_class(self, value: object, meaning: str) -> str:
        return (
            f"{quoted(value)} is not one of the classes {listed(self.scheme.labels)}. If it means {meaning}"
        )

    def _decisions(self, column: pl.Series, faults: Faults) -> Codes:
        classes = len(self.scheme.labels)
        codes = self._encoder.encode(column)
        faults.add(
            codes == UNKNOWN,
            column.name,
            lambda row: self._not_a_class(column[row], "'abstained', pass it as --reject"),
        )
        if not self._options.reject_missing:
            faults.add(
                codes == MISSING,
                column.name,
                "the decision is missing. If that means 'abstained', pass --reject-missing",
            )
        for code in np.unique(codes[codes >= classes]):
            self._rejects_seen.add(self.scheme.reject_values[code - classes])
        return np.where(codes < 0, classes, np.minimum(codes, classes))

    def _segments(self, batch: Batch, faults: Faults) -> pl.DataFrame | None:
        """The period, then the `--by` columns, under their positions as names."""
        columns = [batch.frame[name] for name in self.layout.by]
        if self._periods and self.layout.time:
            columns.insert(0, self._periods.starts(batch, self.layout.time, faults))
        return pl.DataFrame({str(i): column for i, column in enumerate(columns)}) if columns else None
