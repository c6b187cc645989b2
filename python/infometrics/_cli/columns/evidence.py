"""How a column of the first rows stands to the parts that a layout has so far."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from .. import names
from ..cells.floats import Floats
from ..labels import Label, is_fraction
from .aliases import aliases
from .families import word_runs
from .forms import Glimpse, ScoreForm
from .forms.one import is_plainly_confidence
from .layout import Layout
from .pool import Pool
from .values import CLEAR, Labels, Relation, agreement, ranking

# Of more classes than this, the first rows may show only some.
_FEW_CLASSES = 20


class Evidence:
    def __init__(self, pool: Pool, layout: Layout) -> None:
        self.pool, self.layout, self.values, self.options = pool, layout, pool.values, pool.options

    @cached_property
    def truth(self) -> Labels | None:
        true = self.layout.true
        if true is None:
            return None
        labels = self.values.labels_of(true.read(self.values.sample))
        return self.values.as_spelt(labels, self.options.labels or self.options.known)

    @cached_property
    def truths(self) -> set[Label]:
        return set() if self.truth is None else set(self.truth) - {None}

    @cached_property
    def model_classes(self) -> set[Label]:
        """Those that the scores or the decisions name."""
        scores, pred = self.layout.scores, self.layout.pred
        named = scores.glimpse(self.values, set()) if scores and not scores.is_binary() else None
        return set(named.classes) if named else self.values.decided(pred, self.truths) if pred else set()

    @cached_property
    def classes(self) -> set[Label]:
        """From the best source there is."""
        return set(self.options.labels or self.options.known) or self.truths or self.model_classes

    @property
    def is_consistent(self) -> bool:
        """False if the truth and the model have no class in common, however it is spelt."""
        truths, named, scores = self.truths, self.model_classes, self.layout.scores
        if not named and scores and scores.is_binary():
            return len(truths) <= 2
        return not truths or not named or not truths.isdisjoint(named) or bool(aliases(named, truths))

    @cached_property
    def glimpse(self) -> Glimpse | None:
        return self.glimpse_of(self.layout.scores, self.classes)

    @cached_property
    def decisions(self) -> Labels | None:
        return None if self.layout.pred is None else self.values.respelt(self.layout.pred, self.classes)

    def glimpse_of(self, form: ScoreForm | None, classes: set[Label]) -> Glimpse | None:
        """With its classes spelt as these are."""
        seen = form.glimpse(self.values, classes) if form else None
        return seen and seen._replace(
            classes=self.values.as_spelt(np.array(seen.classes, object), classes).tolist()
        )

    @property
    def truth_may_be_answer(self) -> bool:
        """Whether the truth was chosen by a name that a model's decision has as often."""
        true = self.layout.true
        if self.options.true or self.layout.pred or true is None or not self.truths:
            return False
        return len(true.columns) == 1 and names.is_one_of(true.name, names.PERHAPS_DECISION)

    @cached_property
    def any_classes(self) -> set[Label]:
        """For cutting names where no part has shown the classes yet: whatever some column holds."""
        if self.classes:
            return self.classes
        plain = (name for name in self.pool.judged if not self.values.has_fractions(name))
        return {label for name in plain for label in self.values.classes(name)}

    def hints_decision(self, name: str) -> bool:
        return names.has_word(name, names.DECISION_HINTS) or self.pool.is_named_as_joined_truth(name)

    def hints_truth(self, name: str) -> bool:
        """A model's columns may be named after what it predicts, as `predicted_churn` is."""
        if self.hints_decision(name):
            return False
        scores, pred = self.layout.scores, self.layout.pred
        models = [*(scores.columns[:2] if scores else ()), *filter(None, [pred])]
        is_predicted = len(name) > 2 and any(names.fold(name) in word_runs(model) for model in models)
        return is_predicted or names.has_word(name, names.TRUTH_HINTS)

    def class_columns(self, known: set[Label]) -> Iterator[tuple[str, set[Label], Labels]]:
        """The unused columns that hold these classes, and at most a stray such as a reject marker."""
        values, has_fractions = self.values, any(map(is_fraction, known))
        for name in self.pool.judged:
            if values.has_fractions(name) and not has_fractions:
                continue
            own = values.decided(name, known)
            # A lone score names no class, and serves any two.
            classes = known or (own if len(own) == 2 or self.layout.scores is None else set())
            labels = values.respelt(name, classes)
            held = {
                label for label in set(labels) - {None} if label in classes or not values.is_reject(label)
            }
            inside, strays = len(held & classes), len(held - classes)
            # A column that is named so may well have only one of the classes.
            is_named = self.hints_decision(name) or names.has_word(
                name, names.SURE_TRUTH_HINTS | names.PERHAPS_DECISION
            )
            least = (
                int(held == set(labels) - {None})
                if is_named and not strays
                else min(len(classes), 2 + (len(classes) > 3))
            )
            if classes and inside >= least and strays <= (inside if len(classes) > _FEW_CLASSES else 1):
                yield name, classes, labels

    def is_copy(self, labels: Labels, classes: set[Label]) -> bool:
        """Of the truth or of the decisions, or a flag that says whether the model was right."""
        copies = [part for part in (self.truth, self.decisions) if part is not None]
        answers = highest(self.glimpse) if self.decisions is None and self.glimpse else self.decisions
        if self.truth is not None and answers is not None and classes == {0, 1}:
            copies += [self.truth == answers, self.truth != answers]
        return any((labels == copy).all() for copy in copies)

    def is_confidence(self, name: str, decisions: Labels) -> bool:
        """Whether a lone number that no flag names can only be about these decisions."""
        if self.options.score or self.options.logits:
            return False
        return len(self.classes) > 2 or is_plainly_confidence(self.values.numbers(name), decisions)

    def follows_scores(self, labels: Labels, classes: set[Label], *, is_hinted: bool = False) -> bool:
        """Whether they are just what a threshold or the highest score gives, and without a hint clearly so.

        Nearly is not enough: a second good model agrees with a good one nearly always.
        """
        seen = self._glimpse_for(classes)
        if seen is None or not _are_decided_by(seen, labels):
            return False
        return is_hinted or relation_to(seen, labels, classes).strength > CLEAR

    def with_scores(self, form: ScoreForm) -> "Evidence":
        return Evidence(self.pool, replace(self.layout, scores=form))

    def relation(self, labels: Labels, classes: set[Label]) -> Relation:
        """The strongest to any part: the scores, the decisions or the truth."""
        seen, parts = self._glimpse_for(classes), (self.decisions, self.truth)
        found = [
            agreement(labels, self.values.as_spelt(part, classes), classes)
            for part in parts
            if part is not None
        ]
        if seen:
            found.append(relation_to(seen, labels, classes))
        elif self.layout.scores and self.layout.scores.is_binary():
            found.append(relation_either_way(self.values.numbers(self.layout.scores.name), labels, classes))
        return max(found, key=lambda each: (each.rows > 0, each.strength), default=Relation())

    def _glimpse_for(self, classes: set[Label]) -> Glimpse | None:
        return self.glimpse if classes == self.classes else self.glimpse_of(self.layout.scores, classes)


def _are_decided_by(seen: Glimpse, labels: Labels) -> bool:
    if len(seen.classes) == 2:
        low, high = (margins(seen)[labels == label] for label in seen.classes)
        return bool(np.fmax.reduce(low, initial=-np.inf) <= np.fmin.reduce(high, initial=np.inf))
    columns = {label: at for at, label in enumerate(seen.classes)}
    rows = [row for row, label in enumerate(labels) if label in columns]
    own = seen.scores[rows, [columns[labels[row]] for row in rows]]
    return bool(rows) and not (own < seen.scores[rows].max(axis=1)).any()


def relation_to(seen: Glimpse, labels: Labels, classes: set[Label]) -> Relation:
    if len(seen.classes) == 2:
        return ranking(*(margins(seen)[labels == label] for label in seen.classes))
    return agreement(labels, highest(seen), classes)


def relation_either_way(numbers: Floats, labels: Labels, classes: set[Label]) -> Relation:
    """Where nothing tells which of two classes a number is about, it is taken for the one that it favours."""
    if len(classes) != 2:
        return Relation()
    one, other = (numbers[labels == label] for label in classes)
    return max(ranking(one, other), ranking(other, one), key=lambda relation: relation.strength)


def highest(seen: Glimpse) -> Labels:
    return np.array([seen.classes[at] for at in seen.scores.argmax(axis=1)], object)


def margins(seen: Glimpse) -> Floats:
    """Of two classes, the second's score over the first's."""
    with np.errstate(invalid="ignore", over="ignore"):
        return seen.scores[:, 1] - seen.scores[:, 0]
