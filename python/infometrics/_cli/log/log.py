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
from ..columns.inputs import Inputs
from ..columns.scheme import find_scheme
from ..errors import with_notes
from ..files import Source, title
from ..labels import Label
from ..options import LogOptions
from ..tables import Chunk
from .confidences import why_no_probability
from .counts import RowCounts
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
    ) -> None:
        """`joined` hold the truth, if the log does not. A `decider` replaces the logged decisions."""
        options = decider.options_for(options) if decider else options
        self.title, self.options, self.decider = title(sources), options, decider
        self.counts = RowCounts(options.skip_invalid)
        self.inputs = Inputs(sources, joined, options, cleanup)
        with with_notes(self.inputs.column_notes):
            self.classes = find_scheme(self.inputs, options)
        self.layout, form = self.classes.layout, self.classes.layout.scores
        if not options.is_scored:
            self.layout = replace(self.layout, true=None, weight=None)
        if decider and not decider.takes_decisions and form and not form.shortfall:
            self.layout = replace(self.layout, pred=None)
        self.reader = RowReader(replace(self.classes, layout=self.layout), options)
        self.most_rows = form.most_rows if form else None
        if decider:
            decider.settle(self.classes, lambda: not self.why_no_cross_entropy)
            decider.check_scale(self._first_scores, self.starts_with_probabilities, options)

    @cached_property
    def _first_scores(self) -> Floats:
        """The readable scores of the first rows as they are written, or else their confidences."""
        values, form, confidence = self.inputs.values, self.layout.scores, self.layout.confidence
        seen = form.glimpse(values, set(self.classes.labels)) if form else None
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
        return not inputs.values.classes(pred).isdisjoint(self.classes.reject_values)

    @property
    def _is_any_scale(self) -> bool:
        """Whether a rule takes the lone score on a scale of its own."""
        is_named = self.options.logits or self.options.percent or self.options.probabilities
        return self.decider is not None and self.decider.is_any_scale and not is_named

    @cached_property
    def why_no_cross_entropy(self) -> str | None:
        needs = "Cross-entropy needs the probability of the true class"
        layout, has_two_classes = self.layout, len(self.classes.labels) == 2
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
            **(layout.scores.describe(self.classes.labels) if layout.scores else {}),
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
        options = self.options
        notes = [*self.reader.doubts, *(self.decider.doubts if self.decider else ())]
        notes += [*self.inputs.notes, *self.classes.notes]
        # Classes that no rule gave are those of another log, which has the truth.
        if self.layout.true is None and options.is_scored and (self.decider or not options.known):
            notes.append("No column of true classes was found. If there is one, pass it as --true.")
        return [*notes, *self.counts.notes, *self.reader.notes]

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
            if not self.counts.labelled and not needs_labels:
                self.counts.admit_unreadable()
            if not self.counts.labelled and (needs_labels or not has_unlabelled):
                raise self.counts.nothing_to_score(has_weights=self.layout.weight is not None)

    def read(self, chunk: Chunk, truth: Codes, any_scale: bool = False) -> tuple[Predictions, Faults]:
        """Every row, and which of them are bad."""
        return self.reader.read(chunk, truth, any_scale=any_scale or self._is_any_scale)

    def for_scoring(self, rows: Predictions) -> Predictions:
        """Valid rows with the rule's decisions, and with scores wherever they give a cross-entropy."""
        decider = self.decider
        if decider and decider.takes_decisions and not self.options.is_scored:
            return replace(rows, decisions=decider.decide(rows))
        if not self.why_no_cross_entropy:
            rows = with_scores_from_confidences(rows)
        if decider:
            confidences = rows.confidences if decider.takes_decisions else None
            rows = replace(rows, decisions=decider.decide(rows), confidences=confidences)
        return replace(rows, scores=None) if self._is_any_scale else rows

    def _split(self, chunk: Chunk, any_scale: bool) -> Rows:
        truth, counts = self.reader.truth(chunk), self.counts
        is_labelled = truth != NO_VALUE
        # A join has its own account of the rows without a label.
        if not counts.unlabelled and not is_labelled.all() and not self.inputs.join:
            counts.first_unlabelled = chunk.where(int(is_labelled.argmin()))
        counts.unlabelled += len(truth) - int(np.count_nonzero(is_labelled))
        has_weight = to_floats(chunk.frame[self.layout.weight]) != 0 if self.layout.weight else np.True_

        labelled = unlabelled = invalid = unreadable = None
        if (kept := is_labelled & has_weight).any():
            rows, faults = self._read(chunk, truth, kept, any_scale)
            counts.admit(faults)
            labelled, invalid = _parted(rows, faults)
            counts.labelled += len(labelled.truth) if labelled else 0
        if (kept := ~is_labelled & has_weight).any():
            rows, faults = self._read(chunk, truth, kept, any_scale)
            if self.layout.true is None:
                counts.admit(faults)
                unlabelled, invalid = _parted(rows, faults)
            else:
                counts.add_unreadable(faults)
                unlabelled, unreadable = _parted(rows, faults)
        return Rows(labelled, unlabelled, invalid, unreadable)

    def _read(
        self, chunk: Chunk, truth: Codes, kept: NDArray[np.bool_], any_scale: bool
    ) -> tuple[Predictions, Faults]:
        if not kept.all():
            chunk, truth = chunk.filter(kept), truth[kept]
        return self.read(chunk, truth, any_scale)


def _parted(rows: Predictions, faults: Faults) -> tuple[Predictions | None, Predictions | None]:
    """The good rows and the bad."""
    if not faults.first_message:
        return rows, None
    good = None if faults.rows.all() else rows.take(np.flatnonzero(~faults.rows))
    return good, rows.take(np.flatnonzero(faults.rows))
