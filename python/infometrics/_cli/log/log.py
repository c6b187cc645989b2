"""A prediction log as chunks of checked arrays."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._figures.predictions import Predictions
from ..cells.classes import NO_VALUE, Codes
from ..cells.faults import Faults
from ..cells.floats import to_floats
from ..columns.classes import find_classes
from ..columns.forms.pairs import ScorePairs
from ..columns.inputs import Inputs
from ..columns.offers import notes_on_unused, other_columns, truth_offers
from ..errors import quoted
from ..files import title
from ..labels import Label
from ..options import LogOptions
from ..tables import Chunk, LogFile
from ..tables.log_file import rows_per_chunk
from .confidences import why_no_probability
from .counts import RowCounts
from .decider import Decider
from .reader import RowReader
from .spot_check import SpotCheck

_MOST_CLASSES_SHOWN = 12


class Rows(NamedTuple):
    """The rows of one chunk, by what becomes of them. Of bad rows only the segments mean anything."""

    labelled: Predictions | None
    unlabelled: Predictions | None
    invalid: Predictions | None
    unreadable: Predictions | None  # Bad, and without a label.


class Log:
    def __init__(
        self,
        files: Sequence[LogFile],
        joined: Sequence[LogFile],
        options: LogOptions,
        decider: Decider | None = None,
    ) -> None:
        """`joined` hold the truth, if the log does not. A `decider` replaces the logged decisions."""
        options = decider.options_for(options) if decider else options
        self.title, self.options, self.decider = title(files), options, decider
        self.inputs = inputs = Inputs(files, joined, options)
        layout, self.classes = find_classes(inputs, options)
        self.spot_check, form = SpotCheck(inputs, layout, self.classes), layout.scores
        # No pass of this class goes over a log that is not scored, so its first rows must do.
        self._scale_notes = [] if options.is_scored else self.spot_check.check()
        if not options.is_scored:
            layout = replace(layout, true=None, weight=None)
        if decider and not decider.takes_decisions and form and not form.shortfall:
            layout = replace(layout, pred=None)
        self.layout, self.reader = layout, RowReader(layout, self.classes, options, inputs.pool)
        self.counts = RowCounts(options.skip_invalid, lambda: other_columns(inputs.pool, layout))
        # The matrix of pairs may be far larger than their cells.
        is_sparse = isinstance(form, ScorePairs) and not form.shortfall
        self.most_rows = rows_per_chunk(len(self.classes.labels)) if is_sparse else None
        if decider:
            decider.settle(layout, self.classes.labels, lambda: not self.why_no_cross_entropy)
            decider.check_scale(
                self.spot_check.first_scores, self.spot_check.starts_with_probabilities, options
            )

    @property
    def marker(self) -> Label | float | None:
        """The library's `reject=`, where a rule or a flag gives one."""
        return self.decider.rule.reject if self.decider else self.options.marker

    @property
    def _is_any_scale(self) -> bool:
        """Whether a rule takes the lone score on a scale of its own."""
        return self.decider is not None and self.decider.is_any_scale and not self.options.names_a_scale

    @cached_property
    def why_no_cross_entropy(self) -> str | None:
        needs = "Cross-entropy needs the probability of the true class"
        layout, has_two_classes = self.layout, len(self.classes.labels) == 2
        if layout.scores and layout.scores.is_lone and self._is_any_scale:
            return f"{needs}, and these scores are on a scale of their own."
        if form := layout.scores:
            gives_both = isinstance(form, ScorePairs) and form.gives_probability and has_two_classes
            is_enough = not form.shortfall or (gives_both and not layout.pred)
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
        layout, rejects = self.layout, sorted(map(str, self.reader.rejects_seen))
        if self.options.reject_missing:
            rejects.append("a missing decision")
        choices = {"true class": layout.true and layout.true.described, **self._score_choices()}
        choices["decision"] = (
            f"the rule in {self.decider.name}" if self.decider else layout.pred or "the highest score"
        )
        choices["logged decision"] = layout.pred if self.decider else None
        choices |= {"reject": ", ".join(rejects), "confidence": layout.confidence}
        choices |= {"weight": layout.weight, "time": layout.time}
        return {part: choice for part, choice in choices.items() if choice}

    def _score_choices(self) -> dict[str, str]:
        form, labels, options = self.layout.scores, self.classes.labels, self.options
        if form is None:
            return {}
        about = f"{form.kind}, logits" if options.logits else form.kind
        if form.is_lone:
            about = f"{'logit' if options.logits else 'probability'} of {labels[1]}"
        if options.percent:
            about += ", in percent"
        shown = [
            f"{quoted(label)} from {form.columns[at] if len(form.columns) > 1 else f'{form.name}[{at}]'}"
            for label, at in zip(labels[:_MOST_CLASSES_SHOWN], form.order or (), strict=False)
        ]
        more = f" and {len(labels) - len(shown):,} more" if 0 < len(shown) < len(labels) else ""
        return {"scores": f"{form.name} ({about})", "classes": ", ".join(shown) + more}

    @property
    def notes(self) -> list[str]:
        options, pool = self.options, self.inputs.pool
        notes = [*self._scale_notes, *(self.decider.doubts if self.decider else ())]
        notes += [*self.inputs.notes, *self.classes.notes]
        # Classes that no rule gave are those of another log, which has the truth.
        if self.layout.true is None and options.is_scored and (self.decider or not options.known):
            notes.append(f"No column of true classes was found. {truth_offers(pool, self.layout)}.")
        if options.is_scored:
            notes += notes_on_unused(pool, self.layout)
        return [*notes, *self.counts.notes, *self.reader.notes]

    @contextmanager
    def chunks(self, others: Sequence[str] = ()) -> Iterator[Iterator[tuple[Chunk, Codes]]]:
        """One pass over the files, with each chunk's truth, at whose end the values may object.

        Leaving takes the progress line away before an error is printed.
        """
        columns = dict.fromkeys([*self.layout.columns, *self.spot_check.columns, *others])

        def checked(chunks: Iterator[Chunk]) -> Iterator[tuple[Chunk, Codes]]:
            for part in (part for chunk in chunks for part in chunk.parts(self.most_rows)):
                yield part, (truth := self.reader.truth(part))
                self.spot_check.add(part, truth)
            self._scale_notes = self.spot_check.check()

        with closing(self.inputs.chunks(list(columns), "Reading")) as chunks:
            yield checked(chunks)

    def rows(self, *, any_scale: bool = False, needs_labels: bool = True) -> Generator[Rows, None, None]:
        """With `any_scale`, a lone score need not be a probability."""
        if needs_labels and self.layout.true is None:
            offers = truth_offers(self.inputs.pool, self.layout)
            raise self.inputs.first.error(f"found no column of true classes. {offers}")
        has_unlabelled, self.reader.allows_late_weights = False, self.layout.true is not None
        with self.chunks() as chunks:
            for chunk, truth in chunks:
                rows = self._split(chunk, truth, any_scale)
                has_unlabelled |= bool(rows.unlabelled)
                yield rows
            if not self.counts.labelled and not needs_labels:
                self.counts.admit_unreadable()
            if not self.counts.labelled and (needs_labels or not has_unlabelled):
                raise self.counts.nothing_to_score(has_weights=self.layout.weight is not None)

    def read(self, chunk: Chunk, truth: Codes, any_scale: bool = False) -> tuple[Predictions, Faults]:
        """Every row, and which of them are bad."""
        return self.reader.read(chunk, truth, any_scale=any_scale or self._is_any_scale)

    def has_weight(self, chunk: Chunk) -> NDArray[np.bool_]:
        """A row of weight 0 adds nothing, whatever it holds."""
        name = self.layout.weight
        return (
            np.asarray(to_floats(chunk.frame[name]) != 0) if name else np.ones(chunk.frame.height, np.bool_)
        )

    def for_scoring(self, rows: Predictions) -> Predictions:
        """Valid rows with the rule's decisions, and with scores wherever they give a cross-entropy."""
        decider = self.decider
        if decider and decider.takes_decisions and not self.options.is_scored:
            return replace(rows, decisions=decider.decide(rows))
        if not self.why_no_cross_entropy:
            rows = rows.with_scores_from_confidences()
        if decider:
            confidences = rows.confidences if decider.takes_decisions else None
            rows = replace(rows, decisions=decider.decide(rows), confidences=confidences)
        return replace(rows, scores=None) if self._is_any_scale else rows

    def _split(self, chunk: Chunk, truth: Codes, any_scale: bool) -> Rows:
        counts, is_labelled = self.counts, truth != NO_VALUE
        # A join has its own account of the rows without a label.
        if not counts.unlabelled and not is_labelled.all() and not self.inputs.join:
            counts.first_unlabelled = chunk.where(int(is_labelled.argmin()))
        counts.unlabelled += len(truth) - int(np.count_nonzero(is_labelled))

        def parted(
            kept: NDArray[np.bool_], account: Callable[[Faults], None]
        ) -> Sequence[Predictions | None]:
            """The good rows and the bad."""
            if not kept.any():
                return None, None
            rows, faults = self.read(chunk.filter(kept), truth if kept.all() else truth[kept], any_scale)
            account(faults)
            return rows.where(~faults.rows), rows.where(faults.rows)

        has_weight, without_label = self.has_weight(chunk), counts.add_unreadable
        labelled, invalid = parted(is_labelled & has_weight, counts.admit)
        unlabelled, unreadable = parted(
            ~is_labelled & has_weight, without_label if self.layout.true else counts.admit
        )
        counts.labelled += len(labelled or ())
        return Rows(labelled, unlabelled, invalid, unreadable)
