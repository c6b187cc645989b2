"""A lone score, which is about one of two classes."""

import re
from collections.abc import Collection

import polars as pl

from ... import names
from ...cells.classes import Encoder
from ...cells.faults import Faults
from ...cells.floats import read_numbers
from ...errors import InputError, listed, quoted
from ...labels import Label, Spellings, in_order, label_of, lowered
from ...options import LogOptions, flag
from ..aliases import NEGATIVE_AND_POSITIVE, as_negative_and_positive
from . import KnownClasses, Reading, ScoreForm, UnnamedClasses

# Without `y`, which in `y_score` is no class.
_SIDES = {word: side for pair in NEGATIVE_AND_POSITIVE if "y" not in pair for side, word in enumerate(pair)}
_NEGATIONS = {"not", "non", "no", "n", "neg", "negative", "false", "0"}
# The class at the end of `.pred_No` or `P (churn=0)`. The number in `score_v0` is none.
_ENDING = re.compile(
    r"(?:(?:class|label|pred)[_ .]?|=)(-?\d+)\W*$|(?:pred[_ .]|=)([^\W\d]\w*)\W*$", re.IGNORECASE
)


class OneScore(ScoreForm):
    kind = "one number"
    is_lone = True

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
        self.side = _SIDES.get(lowered(self._about))

    def read(self, frame: pl.DataFrame, encoder: Encoder, faults: Faults) -> Reading:
        return Reading(read_numbers(frame[self.name], faults))

    def names_a_class(self, labels: Collection[Label]) -> bool:
        return self.side is not None or self._named(labels) is not None

    def classes(self, known: KnownClasses) -> list[Label]:
        """The other class, then the one that the score is about."""
        name, side, given = quoted(self.name), self.side, known.given
        labels = given or in_order(known.truths | known.decided)
        if len(labels) > 2 or (given is not None and len(given) != 2):
            raise InputError(
                f"the one score {name} serves two classes, but there are {len(labels):,}: {listed(labels)}. "
                f"Pass {flag('confidence', self.name)} if it is the confidence in the decision, or "
                f"{flag('ignore', self.name)} if it is something else, in place of any --score"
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
            raise UnnamedClasses(f"cannot tell which class {name} is about; the rows have {listed(labels)}")
        return sorted(labels, key=lambda label: label == named)

    def _named(self, labels: Collection[Label]) -> Label | None:
        spellings = Spellings(labels)
        found = None if self._about == "" else spellings.find(self._about)
        may_end_so = found is None and _NEGATIONS.isdisjoint(self._words[:-1])
        return spellings.find(self._ending) if may_end_so else found

    def _named_by_negation(self, labels: list[Label]) -> Label | None:
        """`p_not_fraud` is about the class that is not `fraud`."""
        first, *rest = self._words
        denied = Spellings(labels).find("".join(rest)) if first in ("not", "non", "no") else None
        return None if denied is None else labels[1 - labels.index(denied)]
