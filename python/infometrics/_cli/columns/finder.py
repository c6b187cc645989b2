"""Finding a log's layout: from the flags, then from usual names, then from the columns' values."""

from dataclasses import replace
from functools import partial

import numpy as np

from .. import names
from ..errors import InputError, listed, quoted
from ..labels import is_fraction
from ..options import LogOptions
from ..tables import LogFile
from .by_values import ByValues, unused
from .candidates import Candidate
from .columns import find_column
from .evidence import Evidence
from .forms import ScoreForm
from .forms.one import OneScore
from .layout import Layout
from .notes import doubts, reject_notes, taken_note, unused_notes, weight_notes
from .pool import Pool
from .score_finder import ScoreFinder, is_named_logits
from .truth import Truth
from .truth_finder import given_truth, ruled_out, usual_truth
from .values import Values, in_step
from .wide_sample import wide_sample


class Finder:
    """Gives the columns of one file their parts, taking each from those that are still free."""

    def __init__(self, file: LogFile, options: LogOptions, joined_truth: str | None = None) -> None:
        self._new_pool, self._options = partial(Pool, file, options, joined_truth), options
        self._pool = self._new_pool()
        self.notes: list[str] = []
        self.weight_notes: list[str] = []
        # The columns that were chosen by their values.
        self.guessed: set[str] = set()

    @property
    def values(self) -> Values:
        return self._pool.values

    @property
    def judged(self) -> list[str]:
        """The unused columns, or some of very many."""
        return self._pool.judged

    def layout(self, *, may_guess: bool = True) -> Layout:
        layout, taken = self._search(may_guess)
        if self._may_be_misled(layout, taken):
            sample = wide_sample(self._pool.file, self.values.sample)
            if sample is not None and sample.height > self.values.sample.height:
                self._pool = self._new_pool(sample)
                layout, taken = self._search(may_guess)
            self.values.is_of_whole_file = sample is not None
        self.guessed = {name for candidate in taken for name in candidate.columns}
        self.notes += map(taken_note, taken)
        self._note_unused(layout)
        self._check_complete(layout)
        return layout

    def _search(self, may_guess: bool) -> tuple[Layout, list[Candidate]]:
        layout = self._by_name()
        found = ByValues(self._pool, layout) if may_guess else None
        return (found.layout, found.taken) if found else (layout, [])

    def _may_be_misled(self, layout: Layout, taken: list[Candidate]) -> bool:
        """Whether anything but names rests on the first rows, or they show too little of a likely column."""
        evidence, hints = Evidence(self._pool, layout), names.TRUTH_HINTS | names.DECISION_HINTS
        if taken or any(doubts(evidence, has_rivals=False)):
            return True
        free = [name for name in self._pool.judged if not self.values.has_fractions(name)]
        unshown = [name for name in free if len(self.values.classes(name)) < 2]
        if any(layout.true is None or names.has_word(name, hints) for name in unshown):
            return True
        return layout.true is not None and len(evidence.truths) < 2 and bool(unused(evidence))

    def check_nothing_unread(self, layout: Layout, first: LogFile) -> None:
        """Refuses a later file with a part that the first file's layout lacks."""
        pool = self._pool
        pool.drop([find_column(pool.file, name) for name in layout.columns])
        true = layout.true and find_column(pool.file, layout.true.name)
        known = Layout(Truth(true) if true and not pool.values.is_packed(true) else None)
        unread: list[str] = []
        if layout.true is None:
            unread += pool.with_names(names.TRUE | names.PROBABLY_TRUE)
        if layout.pred is None:
            unread += self._usual_decisions(known)
        if layout.weight is None:
            unread += pool.with_names(names.WEIGHT)
        if layout.scores is None and layout.confidence is None:
            scores, confidences = self._score_finder(known).usual()
            unread += [*(name for form in scores for name in form.columns), *confidences]
        if unread := [name for name in unread if layout.true or find_column(first, name) is None]:
            raise InputError(
                f"{pool.file.name} has {listed(unread)}, which {first.name} lacks: "
                "score the files apart, or leave such columns out with --ignore COL"
            )
        if layout.pred is None and isinstance(layout.scores, OneScore):
            self._check_no_label_left(known)
        # The first file has had the notes about its own columns.
        pool.drop([find_column(pool.file, name) for name in first.columns])
        if pool.free:
            self._note_unused(layout if set(layout.columns) <= set(pool.file.columns) else known)

    def _by_name(self) -> Layout:
        pool, options = self._pool, self._options
        if options.score and options.confidence:
            raise InputError("pass --score or --confidence, not both: scores give their own confidence")
        true = given_truth(pool)
        pred, confidence, weight, time = (
            pool.take(f"--{flag}", getattr(options, flag))
            for flag in ("pred", "confidence", "weight", "time")
        )
        by, on = (
            tuple(dict.fromkeys(pool.named(f"--{flag}", name) for name in getattr(options, flag)))
            for flag in ("by", "on")
        )
        group = options.group and pool.named("--group", options.group)
        given_scores = self._score_finder(Layout()).given()
        pool.drop(on)
        layout = Layout(true or usual_truth(pool), None, pred, confidence, weight, time, by, on, group)

        if pred is not None and not self._holds_decisions(pred, layout):
            raise pool.error(f"column {quoted(pred)} holds scores, not decisions: pass it as --score")
        usual = [] if pred else self._usual_decisions(layout)
        if len(usual) > 1 and options.is_for_rule and not pool.with_names(names.CONFIDENCE):
            pool.drop(usual)  # The rule replaces them all.
        else:
            pred = pred or pool.take_only("--pred", "the decision", usual)
        weight = weight or pool.take_only("--weight", "the weight", pool.with_names(names.WEIGHT))
        if options.every and time is None:
            time = pool.take_only("--time", "the time", pool.with_names(names.TIME))
            if time is None:
                raise pool.error("--every needs a column of times: pass --time COL")
        pool.drop([*by, group])
        layout = replace(layout, pred=pred, weight=weight, time=time)

        if given_scores:
            layout = replace(layout, scores=self._score_finder(layout).of_given(given_scores))
        elif confidence is None:
            layout = self._with_usual_scores(layout)
        pool.drop(layout.columns)
        return layout

    def _score_finder(self, layout: Layout) -> ScoreFinder:
        return ScoreFinder(Evidence(self._pool, layout))

    def _note_unused(self, layout: Layout) -> None:
        evidence = Evidence(self._pool, layout)
        candidates = unused(evidence)
        self.notes += [*doubts(evidence, bool(candidates)), *unused_notes(candidates)]
        self.weight_notes += weight_notes(self._pool.free)
        self.notes += reject_notes(self._pool.free, self.values)

    def _usual_decisions(self, layout: Layout) -> list[str]:
        found = [
            name for name in self._pool.with_names(names.DECISION) if self._holds_decisions(name, layout)
        ]
        return [name for name in found if self._shares_classes(name, layout)] or found

    def _shares_classes(self, name: str, layout: Layout) -> bool:
        return Evidence(self._pool, Layout(layout.true, pred=name)).is_consistent

    def _holds_decisions(self, name: str, layout: Layout) -> bool:
        """People call a probability "prediction" too."""
        if self.values.is_packed(name):
            return False
        truths = Evidence(self._pool, layout).truths
        return any(map(is_fraction, truths)) or not any(map(is_fraction, self.values.classes(name)))

    def _with_usual_scores(self, layout: Layout) -> Layout:
        scores, confidences = self._score_finder(layout).usual()
        if (
            len(scores) > 1
            and all(isinstance(form, OneScore) for form in scores)
            and self.values.sum_to_one(form.name for form in scores)
        ):
            scores = []  # They are one for each class, as the values will show.
        if len(scores) > 1:
            # Where none can be, the values may show a column that no name found.
            scores = [form for form in scores if self._may_be_scores(form, scores)]
        choices = [form.name for form in scores] + confidences
        if len(choices) > 1:
            flags = "--score COL or --confidence COL" if confidences else "--score"
            raise self._pool.error(f"{listed(choices)} could each hold the scores: choose with {flags}")
        return replace(layout, scores=next(iter(scores), None), confidence=next(iter(confidences), None))

    def _may_be_scores(self, form: ScoreForm, rivals: list[ScoreForm]) -> bool:
        """Not one-hot columns, a feature such as `credit_score`, or a rival's numbers on another scale."""
        values = self.values
        if not isinstance(form, OneScore):
            return not form.has_number_cells or any(map(values.has_fractions, form.columns))
        own = values.numbers(form.name)
        is_wrong_scale = values.is_share(form.name) == self._options.logits
        others = (values.numbers(rival.name) for rival in rivals if rival is not form)
        is_whole_numbers = not values.has_fractions(form.name) and len(np.unique(own)) < 3
        return (
            not (own > 100).any()
            and not is_whole_numbers
            and not (is_wrong_scale and any(in_step(own, other) for other in others))
        )

    def _check_complete(self, layout: Layout) -> None:
        pool, options, scores = self._pool, self._options, layout.scores
        if layout.true is None and not options.known and (reason := ruled_out(pool)):
            raise pool.error(reason)
        if layout.pred is None and (scores is None or isinstance(scores, OneScore)):
            self._check_no_label_left(layout)
        if layout.pred is None and layout.confidence is not None:
            raise self._needs_decision(layout.confidence, layout)
        if layout.pred is None and scores is None:
            truth = (
                "" if layout.true or options.known else "no column of true classes (pass --true COL), and "
            )
            raise pool.error(
                f"found {truth}neither scores nor decisions: pass --score COL, --score 'p_*' or --pred COL"
            )
        if (
            scores
            and is_named_logits(scores)
            and not (options.logits or options.probabilities or options.percent)
        ):
            raise pool.error(
                f"{quoted(scores.name)} is named like logits, which are never guessed: pass --logits if it "
                "holds them, or --probabilities if it holds those"
                + ", as its first rows suggest"
                * all(map(self.values.is_share, scores.columns))
            )

    def _check_no_label_left(self, layout: Layout) -> None:
        if self._options.true or self._options.score or not layout.true:
            return
        if not names.is_one_of(layout.true.name, names.PERHAPS_DECISION):
            for name in self._pool.with_names(names.PERHAPS_DECISION):
                if self.values.classes(name) and self._shares_classes(name, layout):
                    raise self._pool.error(
                        f"{quoted(name)} may be the decision: pass it as --pred, or as --ignore if it is not"
                    )

    def _needs_decision(self, confidence: str, layout: Layout) -> InputError:
        # The likelier of two classes has a confidence of a half or more, whichever it is.
        is_low = (self.values.numbers(confidence) < 0.5).any()
        other = (
            "If it is the positive class's probability, pass it as --score"
            if is_low and len(Evidence(self._pool, layout).classes) <= 2
            else "--score would take it for the positive class's probability"
        )
        return self._pool.error(
            f"the confidence {quoted(confidence)} needs its decision: pass --pred COL. {other}"
        )
