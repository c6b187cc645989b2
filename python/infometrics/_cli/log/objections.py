"""Stopping, with the flags to paste, where the values speak against the columns that names chose.

Values can only object and never choose, so one header has one reading whatever the day's rows hold. A
truth that copies the answer passes on a few dozen rows, or where the scores leave a gap, since a perfect
model looks the same. `apply` judges only its first rows.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._figures.fit import (
    Following,
    agreement,
    are_mostly_probabilities,
    beats,
    better_order,
    following,
    margins,
    separation,
)
from ..._figures.predictions import Predictions
from .. import names
from ..cells.classes import NO_VALUE, Codes
from ..cells.floats import Floats
from ..cells.scores import why_not_logits
from ..columns.aliases import as_negative_and_positive
from ..columns.forms import ScoreForm
from ..columns.forms.one import OneScore
from ..columns.layout import Layout
from ..columns.offers import order_flags, other_columns
from ..columns.pool import Pool
from ..errors import InputError, quoted
from ..labels import Label, are_indices
from ..options import flag, labels_flag

# Fewer rows may show anything by chance.
_FEWEST_ROWS = 10
# Short of 1, as a few decisions may have been overruled.
_NEARLY_ALL = 0.95
# With this many rows outside the commonest class, a model that is never wrong is hard to believe.
_TOO_MANY_FOR_PERFECTION = 100


@dataclass
class Objections:
    pool: Pool
    layout: Layout
    labels: list[Label]
    rows: Predictions
    # The unused columns in the same rows: as positions among the classes, or as numbers.
    codes: dict[str, Codes]
    numbers: dict[str, Floats]
    # For those that hold words of their own: the word for each position, with any for a reject last.
    words: dict[str, list[Label]]

    def check(self, rejects: Collection[Label], class_rows: Floats, answers: frozenset[str]) -> list[str]:
        """`class_rows` count the whole log, and `answers` are names for decisions. It returns notes."""
        options, layout, scores = self.pool.options, self.layout, self.rows.scores
        notes = [] if scores is None else self._check_scale(scores)
        if layout.pred and not options.is_for_rule:
            self._check_rejects(layout.pred, rejects)
        if layout.pred and layout.scores and scores is not None:
            self._check_no_confidence_beside(layout.pred, scores)
            self._check_decisions_follow(layout.pred, layout.scores, scores)
        if not options.is_scored:
            return notes
        if not layout.pred and scores is not None:
            for name in () if options.is_for_rule else self.codes:
                self._check_no_decision(name, answers)
            self._check_no_confidence_alone(scores, class_rows)
        if layout.true and not options.true and not names.is_one_of(layout.true.name, names.TRUE):
            self._check_truth_is_no_answer(layout.true.name)
            self._check_no_better_truth(layout.true.name)
        if layout.scores and scores is not None and not options.score:
            self._check_no_better_score(layout.scores.name, scores)
        return notes

    def suspicion(self, name: str) -> float:
        """About 0.5 for a column that these rows clear, and up to 2 for one that they do not."""
        is_number = name in self.numbers
        fit = separation(self.numbers[name], self.rows.truth) if is_number else self._fit(self.codes[name])
        is_named = names.has_word(name, names.DECISION | names.PERHAPS_DECISION) or names.suggests_truth(name)
        return (0.75 if np.isnan(fit) else fit) + is_named

    def _stop(self, problem: str, *remedies: str, offers_others: bool = False) -> InputError:
        others = other_columns(self.pool, self.layout) if offers_others or not self.layout.true else []
        advice = f"Pass {', or '.join(remedies)}"
        return InputError(". ".join([f"{self.pool.file.name}: {problem}", advice, *others]))

    @property
    def _classes(self) -> dict[str, Codes]:
        return {name: codes for name, codes in self.codes.items() if name not in self.words}

    def _following(self, codes: Codes) -> Following:
        return following(self.rows.evidence, codes, are_logits=self.pool.options.logits)

    def _fit(self, codes: Codes) -> float:
        """How well the model tells these classes apart, from 0.5 by chance to 1."""
        if self.rows.scores is None or len(self.labels) > 2:
            return agreement(self.rows.decided, codes, len(self.labels))
        return separation(margins(self.rows.scores), codes)

    @cached_property
    def _lone(self) -> str | None:
        """A lone score that neither a flag nor its name ties to a class, so that it may be a confidence."""
        form = self.layout.scores
        if not isinstance(form, OneScore) or self.pool.options.score:
            return None
        # `p_true` may be about the class `true`, or about each row's true class.
        return None if form.names_a_class(self.labels) and "true" not in names.words(form.name) else form.name

    @cached_property
    def _is_never_below_half(self) -> bool:
        """As the probability of the likelier of two classes is."""
        return not self.pool.options.logits and bool((abs(self.rows.evidence - 0.75) <= 0.25).all())

    def _as_decision(self, name: str) -> str:
        """With the flag for a lone score, which may be read otherwise beside a decision."""
        part = "confidence" if self._is_never_below_half else "score"
        return f"{flag('pred', name)} {flag(part, self._lone)}" if self._lone else flag("pred", name)

    def _check_scale(self, scores: Floats) -> list[str]:
        """A flag may be right about scores that merely look like something else, so those get a note."""
        options = self.pool.options
        if options.logits and are_mostly_probabilities(scores):
            if len(scores) >= 2 * _FEWEST_ROWS and not options.is_for_rule:
                raise self._stop("the scores are probabilities", "them without --logits")
            return ["The scores look like probabilities, which need no --logits."]
        if options.logits and (doubt := why_not_logits(scores)):
            return [f"{doubt}."]
        if options.percent and (scores <= 0.01).all():
            return ["No score is above 1%. If the scores are probabilities, they need no --percent."]
        return []

    def _check_rejects(self, pred: str, rejects: Collection[Label]) -> None:
        lacks_first = len(self.labels) == 2 and 0 in self.rows.truth and 0 not in self.rows.decided
        if lacks_first and -1 in rejects and self.pool.options.reject is None:
            problem = f"{quoted(pred)} has -1 and no {quoted(self.labels[0])}, so -1 may stand for that class"
            raise self._stop(problem, "--reject=-1 if it is a reject. If not, spell it as the truth does")
        if pred in self.codes and self.rows.scores is not None:
            codes, scores = self.codes[pred], self.rows.by_class
            is_given = (codes >= 0) & (codes < len(self.labels))
            leads = margins(np.sort(scores)[:, -2:])
            if separation(leads, np.where(codes == NO_VALUE, 0, 2 - is_given)) > _NEARLY_ALL:
                problem = f"{quoted(pred)} is missing just where the model is least sure"
                raise self._stop(
                    problem, "--reject-missing if those are rejects", f"{flag('ignore', pred)} if not"
                )

    def _check_no_confidence_beside(self, pred: str, scores: Floats) -> None:
        """The second class's score is low where the first is decided. A confidence is high there too."""
        if not self._lone or 0 not in self.rows.decided:
            return
        middle = 0 if self.pool.options.logits else 0.5 if are_mostly_probabilities(scores) else 50
        is_high = scores.max() <= 100 and np.median(scores[self.rows.decided == 0]) > middle
        if is_high or self._fit(self.rows.decided) < _NEARLY_ALL:
            raise self._stop(
                f"{quoted(self._lone)} does not look like the score behind the decisions in {quoted(pred)}",
                f"{flag('confidence', self._lone)} if it is the confidence in them",
                f"{flag('score', self._lone)} if it is about the class {quoted(self.labels[1])}",
                f"{flag('ignore', self._lone)} if it is neither",
                offers_others=True,
            )

    def _check_decisions_follow(self, pred: str, form: ScoreForm, scores: Floats) -> None:
        options, decided = self.pool.options, self.rows.decided
        if len(decided) < _FEWEST_ROWS:
            return
        problem = f"the scores in {quoted(form.name)} contradict the decisions in {quoted(pred)}"
        if not form.names_a_class(self.labels) and (order := better_order(scores, decided)):
            found = self._following(np.append(np.argsort(order), NO_VALUE)[decided])
            if 4 * found.misfits <= found.minority:
                in_file = sorted(zip(form.order or range(len(order)), order, strict=True))
                flags = order_flags(form, [self.labels[code] for _, code in in_file])
                raise self._stop(
                    problem, f"{flags} to read the scores in the order that the decisions suggest"
                )
        if self._fit(decided) < 0.6 and not (options.pred or options.score or options.is_for_rule):
            remedies = f"{flag('pred', pred)} to use both", f"{flag('ignore', pred)} to let the scores decide"
            raise self._stop(problem, *remedies, offers_others=True)

    def _check_no_decision(self, name: str, answers: frozenset[str]) -> None:
        truth, codes = self.rows.truth, self.codes[name]
        is_given = (codes != NO_VALUE) | self.pool.options.reject_missing
        if (codes == self.rows.decided)[is_given].all():
            return  # It would change no figure.
        found, errors = self._following(codes), int(((codes != truth) & is_given).sum())
        if names.is_one_of(name, answers):
            is_decision = errors > 0
        elif names.has_word(name, names.DECISION | {"hat"}):
            is_decision = 4 * found.misfits <= found.minority
        else:
            # Any feature may hold 0 and 1, but hardly the names of the classes.
            are_names = isinstance(self.labels[0], str) and not as_negative_and_positive(self.labels)
            are_names &= name not in self.words
            is_sharp = (
                found.misfits <= (found.minority >= 20)
                or are_names
                or found.close >= max(4, 20 * found.close_misfits)
            )
            fewest = max(3 if len(truth) >= 2 * _FEWEST_ROWS else 5, 8 * found.misfits)
            is_decision = is_sharp and errors > found.misfits and found.minority >= fewest
        if not is_decision:
            return
        problem = f"{quoted(name)} may be the decision, and differs from the highest score"
        remedies = [
            f"{self._as_decision(name)} if it is the decision",
            f"{flag('ignore', name)} to let the scores decide",
        ]
        if (words := self.words.get(name)) and are_indices(self.labels):
            flags = [self._as_decision(name), labels_flag(words[:2]), *(flag("reject", x) for x in words[2:])]
            remedies[0] = f"{' '.join(flags)} if it is"
        elif words:
            problem, remedies = f"{problem}. If it is, spell it as the truth does", remedies[1:]
        elif names.is_one_of(name, names.PROBABLY_TRUE) and not self.pool.options.true:
            place = 1 if 20 * found.misfits <= found.minority else 0
            remedies.insert(place, f"{flag('true', name)} if it is the true class")
        raise self._stop(problem, *remedies)

    def _check_no_confidence_alone(self, scores: Floats, class_rows: Floats) -> None:
        """A common class's probability may never be below a half either, but is about the class's share."""
        truth, true = self.rows.truth, self.layout.true
        if not (true and self._lone and self._is_never_below_half) or len(np.unique(scores)) < _FEWEST_ROWS:
            return
        if np.count_nonzero(truth == 0) < 2:
            return
        shares = class_rows[:2] / class_rows[:2].sum()
        mean = sum(share * scores[truth == code].mean() for code, share in enumerate(shares) if code in truth)
        if shares[0] > 0.3 or mean - shares[1] > (0.05 if self._fit(truth) < 0.6 else 0.15):
            remedies = [f"{flag('score', self._lone)} if it is the probability of {quoted(self.labels[1])}"]
            if not self.pool.options.true:
                remedies.insert(0, f"{self._as_decision(true.name)} if those two are the model's answer")
            problem = f"{quoted(self._lone)} is never below 0.5, like a confidence"
            raise self._stop(problem, *remedies, offers_others=True)

    def _check_truth_is_no_answer(self, true: str) -> None:
        """A model errs on some of its close calls, and a perfect one leaves a gap between the classes."""
        if self.rows.scores is None:
            return
        found, may_be_decision = self._following(self.rows.truth), not self.layout.pred
        # On few rows, only if it is the highest score's class and another column could be the truth.
        has_rival = found.minority >= 5 and any(
            0.75 < self._fit(codes) < 1 for codes in self._classes.values()
        )
        has_rival &= bool((self.rows.truth == self.rows.decided).all())
        is_flawless = not found.misfits and (has_rival or found.minority >= _TOO_MANY_FOR_PERFECTION)
        is_flawless &= may_be_decision and names.is_one_of(true, names.PERHAPS_DECISION)
        if not found.has_gap and (is_flawless or found.close >= max(4, 20 * found.misfits)):
            raise self._stop(
                f"{quoted(true)} is just what the scores decide",
                f"{flag('true', true)} if it is the true class",
                *([f"{self._as_decision(true)} if it is the model's decision"] if may_be_decision else []),
                offers_others=True,
            )

    def _check_no_better_truth(self, true: str) -> None:
        truth, own = self.rows.truth, self._fit(self.rows.truth)
        copies = [truth, self.rows.decided]
        if len(self.labels) == 2:
            copies += [truth == self.rows.decided, truth != self.rows.decided]
        for name, codes in self._classes.items():
            known = (codes >= 0) & (codes < len(self.labels))
            if name == self.layout.pred or any((codes == copy)[known].all() for copy in copies):
                continue
            is_answer = self.rows.scores is not None and not self._following(codes).misfits
            is_named = names.suggests_truth(name) and not beats(own, self._fit(codes), truth)
            if is_named or (beats(self._fit(codes), own, truth) and not is_answer):
                problem = f"{quoted(name)} looks more like the true class than {quoted(true)} does"
                raise self._stop(problem, f"{flag('true', name)} or {flag('true', true)} to choose")

    def _check_no_better_score(self, name: str, scores: Floats) -> None:
        fits = {other: separation(numbers, self.rows.truth) for other, numbers in self.numbers.items()}
        own = separation(margins(scores), self.rows.truth)
        # A name such as `engagement_score` is a feature's as often as not.
        least = max(own + 0.05, 0.65) if self._lone and not names.is_one_of(name, names.USUAL) else 1
        if better := [
            other for other, fit in fits.items() if fit > least or beats(fit, own, self.rows.truth)
        ]:
            better.sort(key=fits.__getitem__, reverse=True)
            problem = f"{quoted(better[0])} fits the true class better than {quoted(name)} does"
            flags = [flag("score", other) for other in better]
            raise self._stop(
                problem, f"{' or '.join(flags)} if it holds the scores", f"{flag('ignore', *better)} if not"
            )
