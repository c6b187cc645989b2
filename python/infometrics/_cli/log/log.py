"""A prediction log as chunks of checked arrays."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cells.classes import NO_VALUE, Codes
from ..cells.faults import Faults
from ..cells.floats import Floats, to_floats
from ..cells.scores import are_probabilities
from ..errors import InputError, counted, quoted, with_notes
from ..files import Source, title
from ..labels import Label
from ..layouts.inputs import Inputs
from ..layouts.scheme import find_scheme
from ..options import LogOptions
from ..readers import Chunk
from .confidences import why_no_probability
from .decider import Decider
from .reader import RowReader, with_scores_from_confidences
from .rows import Predictions


class Rows(NamedTuple):
    """The rows of one chunk, by what becomes of them. Of bad rows only the segments mean anything."""

    labelled: Predictions | None
    unlabelled: Predictions | None
    invalid: Predictions | None
    unreadable: Predictions | None  # Bad, and without a label.


class Log:
    def __init__(
        self,
        sources: Sequence[Source],
        joined: Sequence[Source],
        options: LogOptions,
        cleanup: ExitStack,
        decider: Decider | None = None,
        *,
        is_scored: bool = True,
    ) -> None:
        """`joined` hold the truth, if the log does not. A `decider` replaces the logged decisions."""
        self.decider, self._is_scored = decider, is_scored
        options = decider.options_for(options, is_scored) if decider else options
        self.title, self.options = title(sources), options
        self.n_labelled = self.n_unlabelled = self.n_invalid = self.n_unreadable = 0
        self._first_unlabelled = self._first_fault = self._first_unreadable = ""
        self.inputs = Inputs(sources, joined, options, cleanup)
        with with_notes(self.inputs.column_notes):
            self.scheme = find_scheme(self.inputs, options)
        self.layout = self.scheme.layout
        if not is_scored:
            self.layout = replace(self.layout, true=None, weight=None)
        if (
            decider
            and not decider.takes_decisions
            and self.layout.scores
            and not self.layout.scores.shortfall
        ):
            self.layout = replace(self.layout, pred=None)
        self.reader = RowReader(replace(self.scheme, layout=self.layout), options)
        self.most_rows = self.layout.scores.most_rows if self.layout.scores else None
        if decider:
            decider.settle(self.scheme, lambda: not self.why_no_cross_entropy)
            decider.check_scale(self._first_scores, self.starts_with_probabilities, options)

    @cached_property
    def _first_scores(self) -> Floats:
        """The readable scores of the first rows as they are written, or else their confidences."""
        values, form, confidence = self.inputs.values, self.layout.scores, self.layout.confidence
        seen = form.glimpse(values, set(self.scheme.labels)) if form else None
        if seen is None:
            numbers = values.numbers(confidence) if confidence else np.zeros(0)
            return numbers[~np.isnan(numbers)]
        scores = seen.scores[~np.isnan(seen.scores).any(axis=1)]
        assert form is not None
        if form.shortfall:
            return np.asarray(scores.max(axis=1))
        return np.ascontiguousarray(scores[:, 1] if form.is_binary() else scores)

    @property
    def starts_with_probabilities(self) -> bool:
        scores = self._first_scores
        return len(scores) > 0 and are_probabilities(scores)

    @property
    def marker(self) -> Label | float | None:
        """The library's `reject=`, where a rule or a flag gives one."""
        return self.decider.rule.reject if self.decider else self.options.marker

    @property
    def may_reject(self) -> bool:
        """A column of decisions counts even on a day without rejects, so that the days' states merge.

        One that was found by its values counts only if it has a reject, since the values of all rows are
        known then, and the state merges with those from before that column was noticed.
        """
        pred, inputs = self.layout.pred, self.inputs
        if pred not in inputs.guessed or len(inputs.files) > 1 or not inputs.values.is_of_whole_file:
            return pred is not None
        return not inputs.values.classes(pred).isdisjoint(self.scheme.reject_values)

    @property
    def _is_any_scale(self) -> bool:
        """Whether a rule takes the lone score on a scale of its own."""
        is_named = self.options.logits or self.options.percent or self.options.probabilities
        return self.decider is not None and self.decider.is_any_scale and not is_named

    @cached_property
    def why_no_cross_entropy(self) -> str | None:
        needs = "Cross-entropy needs the probability of the true class"
        layout, has_two_classes = self.layout, len(self.scheme.labels) == 2
        if layout.scores and layout.scores.is_binary() and self._is_any_scale:
            return f"{needs}, and these scores are on a scale of their own."
        if form := layout.scores:
            is_enough = not form.shortfall or (has_two_classes and form.gives_probability and not layout.pred)
            return None if is_enough else f"{needs}, and {form.shortfall}."
        if layout.confidence and has_two_classes:
            reason = why_no_probability(self.inputs, layout, self.reader.encoder, self.options)
            return reason and f"{needs}, and {reason}."
        if layout.confidence:
            return f"{needs}. A confidence is that of the decided class, which differs on every error."
        return f"{needs}, and this log has decisions alone."

    @property
    def choices(self) -> dict[str, str]:
        """What each part was read from."""
        layout = self.layout
        rejects = (
            sorted(map(str, self.reader.rejects_seen)) + ["a missing decision"] * self.options.reject_missing
        )
        choices = {
            "true class": layout.true and layout.true.described,
            **(layout.scores.describe(self.scheme.labels) if layout.scores else {}),
            "decision": layout.pred or "the highest score",
            **(
                {"logged decision": layout.pred, "decision": f"the rule in {self.decider.name}"}
                if self.decider
                else {}
            ),
            "reject": ", ".join(rejects),
            "confidence": layout.confidence,
            "weight": layout.weight,
            "time": layout.time,
        }
        return {part: choice for part, choice in choices.items() if choice}

    @property
    def notes(self) -> list[str]:
        skipped = [f"The first invalid row: {self._first_fault}."] if self._first_fault else []
        if self.n_unlabelled and self.n_labelled and not self.inputs.join:
            skipped.insert(0, f"The first row without a true class: {self._first_unlabelled}.")
        if self.layout.true is None and self._is_scored and (self.decider or not self.options.known):
            skipped.insert(0, "No column of true classes was found. If there is one, pass it as --true.")
        if self.n_unreadable > 1:
            skipped.append(
                f"Warning: {self.n_unreadable:,} rows without a label cannot be read, and are in no figure. "
                f"The first: {self._first_unreadable}."
            )
        if self.reader.n_undecided:
            skipped.append(
                f"{quoted(self.layout.pred)} starts late or marks only the rejects, so the highest score "
                f"decides the {counted(self.reader.n_undecided, 'row')} that lack it. "
                "If those are rejects, pass --reject-missing."
            )
        return (
            self.reader.doubts
            + (self.decider.doubts if self.decider else [])
            + self.inputs.notes
            + self.scheme.notes
            + skipped
        )

    @contextmanager
    def chunks(self) -> Iterator[Iterator[Chunk]]:
        """One pass over the files. Leaving takes the progress line away before an error is printed."""
        chunks = self.inputs.chunks(self.layout.columns, "Reading")
        with with_notes(self.inputs.column_notes), closing(chunks):
            yield (part for chunk in chunks for part in chunk.parts(self.most_rows))

    def rows(self, *, any_scale: bool = False, needs_labels: bool = True) -> Generator[Rows, None, None]:
        """With `any_scale`, a lone score need not be a probability."""
        if needs_labels and self.layout.true is None:
            with with_notes(self.inputs.column_notes):
                raise self.inputs.first.error("found no column of true classes: pass --true COL")
        has_unlabelled, self.reader.allows_late_weights = False, self.layout.true is not None
        with self.chunks() as chunks:
            for chunk in chunks:
                rows = self._split(chunk, any_scale)
                has_unlabelled |= rows.unlabelled is not None
                yield rows
            if self.n_labelled:
                return
            if self.n_unreadable and not self.n_invalid and not needs_labels:
                self._excuse(self._first_unreadable, self.n_unreadable)
                self.n_unreadable = 0
            if needs_labels or not has_unlabelled:
                left_out = (
                    f"{counted(self.n_unlabelled, 'row')} without a true class, {self.n_invalid:,} invalid"
                )
                left_out += ", any others of weight 0" if self.layout.weight else ""
                raise InputError(f"no rows to score ({left_out}). {self._first_fault}".strip())

    def read(self, chunk: Chunk, truth: Codes, any_scale: bool = False) -> tuple[Predictions, Faults]:
        """Every row, and which of them are bad."""
        return self.reader.read(chunk, truth, any_scale=any_scale or self._is_any_scale)

    def for_scoring(self, rows: Predictions) -> Predictions:
        """Valid rows with the rule's decisions, and with scores wherever they give a cross-entropy."""
        decider = self.decider
        if decider and decider.takes_decisions and not self._is_scored:
            return replace(rows, decisions=decider.decide(rows))
        if not self.why_no_cross_entropy:
            rows = with_scores_from_confidences(rows)
        if decider:
            confidences = rows.confidences if decider.takes_decisions else None
            rows = replace(rows, decisions=decider.decide(rows), confidences=confidences)
        return replace(rows, scores=None) if self._is_any_scale else rows

    def admit(self, faults: Faults) -> None:
        """Stops at a bad row, or counts it under `--skip-invalid`."""
        if faults.first_message:
            self._excuse(_worded(faults, self.options.skip_invalid), int(np.count_nonzero(faults.rows)))

    def _excuse(self, message: str, rows: int) -> None:
        if not self.options.skip_invalid:
            raise InputError(message)
        self._first_fault = self._first_fault or message
        self.n_invalid += rows

    def _split(self, chunk: Chunk, any_scale: bool) -> Rows:
        truth = self.reader.truth(chunk)
        is_labelled = truth != NO_VALUE
        if not self.n_unlabelled and not is_labelled.all():
            self._first_unlabelled = chunk.where(int(is_labelled.argmin()))
        self.n_unlabelled += len(truth) - int(np.count_nonzero(is_labelled))
        counts = to_floats(chunk.frame[self.layout.weight]) != 0 if self.layout.weight else np.True_

        labelled = unlabelled = invalid = unreadable = None
        if (kept := is_labelled & counts).any():
            rows, faults = self._read(chunk, truth, kept, any_scale)
            self.admit(faults)
            labelled, invalid = _parted(rows, faults)
            self.n_labelled += len(labelled.truth) if labelled else 0
        if (kept := ~is_labelled & counts).any():
            rows, faults = self._read(chunk, truth, kept, any_scale)
            unlabelled, bad = _parted(rows, faults)
            if self.layout.true is None:
                self.admit(faults)
                invalid = bad
            elif bad:
                # These rows are not scored, so they stop nothing unless the log has no others.
                self._first_unreadable = self._first_unreadable or _worded(faults, is_skipped=True)
                self.n_unreadable, unreadable = self.n_unreadable + len(bad.truth), bad
        return Rows(labelled, unlabelled, invalid, unreadable)

    def _read(
        self, chunk: Chunk, truth: Codes, kept: NDArray[np.bool_], any_scale: bool
    ) -> tuple[Predictions, Faults]:
        if not kept.all():
            chunk, truth = chunk.filter(kept), truth[kept]
        return self.read(chunk, truth, any_scale)


def _worded(faults: Faults, is_skipped: bool) -> str:
    may_skip = not is_skipped and faults.may_be_skipped
    return faults.first_message + ". --skip-invalid leaves such rows out" * may_skip


def _parted(rows: Predictions, faults: Faults) -> tuple[Predictions | None, Predictions | None]:
    """The good rows and the bad."""
    if not faults.first_message:
        return rows, None
    good = None if faults.rows.all() else rows.take(np.flatnonzero(~faults.rows))
    return good, rows.take(np.flatnonzero(faults.rows))
