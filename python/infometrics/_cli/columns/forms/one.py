"""A lone score, which is about one of two classes or about the decision beside it."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from ... import names
from ...cells.classes import Encoder
from ...cells.faults import Faults
from ...cells.floats import Floats, read_numbers
from ...errors import InputError, listed, quoted
from ...labels import Label, Speller, in_order, label_of, lowered
from ...options import LogOptions
from ..aliases import NEGATIVE_AND_POSITIVE, as_negative_and_positive
from ..values import Labels, Values, ranking
from . import Glimpse, Reading, ScoreForm, Seen

# Without `y`, which in `y_score` is no class.
_SIDES = {word: side for pair in NEGATIVE_AND_POSITIVE if "y" not in pair for side, word in enumerate(pair)}
_NEGATIONS = {"not", "non", "no", "n", "neg", "negative", "false", "0"}
# The class at the end of `.pred_No` or `P (churn=0)`. The number in `score_v0` is none.
_ENDING = re.compile(
    r"(?:(?:class|label|pred)[_ .]?|=)(-?\d+)\W*$|(?:pred[_ .]|=)([^\W\d]\w*)\W*$", re.IGNORECASE
)
# Short of 1, as a few decisions may have been overruled.
_LEAST_AGREEMENT = 0.95
_FEWEST_DECISIONS = 5


class OneScore(ScoreForm):
    kind = "one number"
    has_number_cells = True

    def __init__(self, name: str, class_name: str, options: LogOptions) -> None:
        super().__init__(name, options)
        label = label_of(class_name or (names.split_score_name(name) or ("", name))[1])
        # The class that the name may spell, and its words.
        self._about: Label = "" if label is None else label
        self._words = [
            word.lower() for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", str(self._about)) if word
        ] or [""]
        ending = _ENDING.search(name)
        self._ending = label_of(ending[1] or ending[2]) if ending else None
        # 0 for a name such as `p_neg`, 1 for one such as `p_yes`.
        self._side = _SIDES.get(lowered(self._about))

    def is_binary(self) -> bool:
        return True

    def needs_survey(self, given: list[Label] | None) -> bool:
        return given is None and not self.options.is_for_rule

    def advice(self) -> str:
        return "pass --labels NEGATIVE,POSITIVE"

    def glimpse(self, values: Values, classes: set[Label]) -> Glimpse | None:
        try:
            order = self._two_classes(self.options.labels, in_order(classes))
        except InputError:
            return None
        scores = values.numbers(self.name)
        whole = 0 if self.options.logits else 100 if self.options.percent else 1
        return Glimpse(order, np.stack([whole - scores, scores]).T)

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        return Reading(read_numbers(frame[self.name], faults))

    def settle(self, seen: Seen, given: list[Label] | None, labels: list[Label]) -> list[Label] | None:
        if self.options.score or seen.pred is None or seen.is_pred_sparse:
            return self._two_classes(given, labels)
        # Beside a decision, a score that no flag names may be that decision's confidence.
        values, classes = seen.values.numbers(self.name), given or seen.truths or labels
        decisions = seen.values.respelt(seen.pred, labels)
        if self._named(classes) is None:
            if len(classes) > 2 or (self._side is None and is_plainly_confidence(values, decisions)):
                return None
            if self._side is None and is_never_below_half(values):
                raise self._may_be_confidence(seen, "is never below 0.5")
        labels = self._two_classes(given, labels)
        if self._named(labels) is None and self._side is None:
            self._check_decisions_follow(seen, values, decisions, labels)
        return labels

    def _check_decisions_follow(
        self, seen: Seen, values: Floats, decisions: Labels, labels: list[Label]
    ) -> None:
        """The second class's score is low where the first is decided. A confidence is high there too."""
        low, high = (np.sort(values[(decisions == label) & ~np.isnan(values)]) for label in labels)
        middle = 0.0 if self.options.logits else _middle_of_scale(values)
        if not len(low) or (not len(high) and middle not in (0, 0.5)):
            raise self._may_be_confidence(seen, "has no decisions for both classes beside it")
        if middle is not None and low[len(low) // 2] > middle:
            raise self._may_be_confidence(seen, f"is mostly high where {quoted(labels[0])} is decided")
        if len(high) and ranking(low, high).share < _LEAST_AGREEMENT:
            raise self._may_be_confidence(seen, "does not rise with the decision")

    def _may_be_confidence(self, seen: Seen, reason: str) -> InputError:
        return InputError(
            f"{seen.file.name}: {quoted(self.name)} {reason} in the first rows, so it may be the confidence "
            f"in {quoted(seen.pred)} or the positive class's probability: "
            "pass it as --confidence or as --score, or as --ignore if it is neither"
        )

    def _two_classes(self, given: list[Label] | None, labels: list[Label]) -> list[Label]:
        """The other class, then the one that the score is about."""
        name, side = quoted(self.name), self._side
        if len(labels) > 2 or (given is not None and len(given) != 2):
            raise InputError(
                f"the one score {name} serves two classes, but there are {len(labels):,}: "
                f"{listed(labels)}. Pass a column for each class (--score 'p_*'), or --pred with "
                "--confidence, or name a stray value with --reject or --missing"
            )
        pair = as_negative_and_positive(labels)
        labels = given or pair or labels
        named = self._named(labels)
        if named is None and side is not None and pair:
            named = pair[side]
        if named is None and len(labels) == 2:
            named = self._named_by_negation(labels)
        if given is not None:
            if named is not None and named != given[1]:
                raise InputError(f"{name} is about {quoted(named)}, so --labels must list that class second")
            return given[::-1] if named is None and side == 0 else given
        if named is None and pair and _NEGATIONS.isdisjoint(self._words):
            named = pair[1]
        if named is None and side != 0 and self.options.is_for_rule:
            named = self.options.known[-1]
        if named is None or len(labels) < 2:
            order = "NEGATIVE,POSITIVE" + ("" if side == 0 else ", with the class that it scores second")
            raise InputError(
                f"cannot tell which class {name} is about; the rows have {listed(labels)}. "
                f"Pass --labels {order}"
            )
        return sorted(labels, key=lambda label: label == named)

    def _named(self, labels: Collection[Label]) -> Label | None:
        speller = Speller(labels)
        found = None if self._about == "" else speller.find(self._about)
        return (
            speller.find(self._ending) if found is None and _NEGATIONS.isdisjoint(self._words[:-1]) else found
        )

    def _named_by_negation(self, labels: list[Label]) -> Label | None:
        """`p_not_fraud` is about the class that is not `fraud`."""
        first, *rest = self._words
        denied = Speller(labels).find("".join(rest)) if first in ("not", "non", "no") else None
        return None if denied is None else labels[1 - labels.index(denied)]


def is_never_below_half(values: Floats) -> bool:
    """As the likelier of two classes' probability is."""
    return not ((values < 0.5) | (values > 1)).any()


def is_plainly_confidence(values: Floats, decisions: Labels) -> bool:
    """Never below a half, and neither always higher nor always lower for one of two decisions."""
    groups = [values[(decisions == label) & ~np.isnan(values)] for label in set(decisions) - {None}]
    common = sorted(groups, key=len)[-2:]
    if len(common) < 2 or len(common[0]) < _FEWEST_DECISIONS or not is_never_below_half(values):
        return False
    return 1 - _LEAST_AGREEMENT < ranking(*common).share < _LEAST_AGREEMENT


def _middle_of_scale(values: Floats) -> float | None:
    """Of probabilities or percentages."""
    return next((top / 2 for top in (1, 100) if not ((values < 0) | (values > top)).any()), None)
