"""A decision rule: applying it, printing it and storing it."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from infometrics._inputs.entries import Floats
from infometrics._inputs.label_columns import as_label_column
from infometrics._inputs.labels import Label, Value
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules import stored
from infometrics._rules.decider import Decider
from infometrics._rules.describe import describe
from infometrics._rules.limits import NO_LIMITS
from infometrics._rules.policies import Policy
from infometrics._rules.scores import BadScoreError, Form, Reader


class DecisionRule:
    """Turns scores into a class or a reject.

    `fit_rule`, `bayes_rule`, `threshold_rule` and `from_json` make one. A rule is immutable, picklable,
    compares with `==`, and prints its thresholds, limits and figures.

    On the fitting rows, `predict` reproduces `confusion` exactly. The weights of a per-class rule are in its
    printout and its JSON.

    Examples:
        >>> import infometrics as im
        >>> rule = im.fit_rule([0] * 50 + [1] * 50, [1.0] * 50 + [3.0] * 50)
        >>> rule.predict(2.5), rule.predict([0.0, 4.0]).tolist()
        (1, [0, 1])
        >>> im.DecisionRule.from_json(rule.to_json()) == rule
        True

    See Also:
        - [`infometrics.fit_rule`][]: Fits one to labelled rows.
    """

    __slots__ = ("_confusion", "_decide_row", "_decider", "_held_out", "_limits", "_policy", "_reader")

    def __init__(
        self,
        reader: Reader,
        policy: Policy,
        confusion: ConfusionMatrix | None = None,
        held_out: ConfusionMatrix | None = None,
    ) -> None:
        self._reader, self._policy, self._confusion, self._held_out = reader, policy, confusion, held_out
        self._limits, self._decider = NO_LIMITS, Decider(reader, policy)
        self._decide_row = self._decider.core.decide_row

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes in column order."""
        return tuple(self._reader.labels)

    @property
    def reject(self) -> Value:
        """What `predict` gives for a reject."""
        assert self._reader.reject is not None
        return self._reader.reject

    @property
    def scores(self) -> Form:
        """What `predict` reads: `"probability"`, `"score"`, `"columns"` or `"confidence"`.

        They mean what they do in `threshold_rule`. A rule that was fitted on one score for each row reads a
        `"probability"` if all of them lay from 0 to 1, and then refuses any other number. So does one that
        was fitted on such a confidence.
        """
        return self._reader.form

    @property
    def from_logits(self) -> bool:
        """Whether `predict` reads logits."""
        return self._reader.from_logits

    @property
    def thresholds(self) -> tuple[float, ...]:
        """`(low, high)` for two classes, `(confidence,)` for more, or with `per_class` one for each class.

        A threshold of -inf lies below every score. A Bayes rule that thresholds cannot describe has none.
        """
        return self._policy.thresholds

    @property
    def limits(self) -> dict[str, Any]:
        """The limits and guarantee that were asked for, as `fit_rule`'s arguments.

        It is empty if none was asked for, or `max_reject_rate` alone.
        """
        return self._limits.as_arguments()

    @property
    def confusion(self) -> ConfusionMatrix | None:
        """The matrix on the fitting rows, which flatters the rule. None for a rule that was not fitted."""
        return self._confusion

    @property
    def held_out(self) -> ConfusionMatrix | None:
        """The matrix of each fold decided by a rule fitted on the others.

        None without `cv`, or if no rule met the limits for some fold.
        """
        return self._held_out

    @property
    def implied_costs(self) -> Floats | None:
        """-log P(true i | decision j) on the fitting rows, m × (m+1): the costs that this rule amounts to.

        An empty cell costs inf, as does a decision that was never made. None for a rule that was not fitted.
        """
        if self._confusion is None:
            return None
        counts = self._confusion.counts.astype(np.float64)
        counts /= counts.max()
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(counts > 0, np.log(counts.sum(axis=0)) - np.log(counts), np.inf)

    def predict(
        self, y_score: Any, *, y_pred: Any = None, on_invalid: Literal["raise", "reject"] = "raise"
    ) -> Any:
        """Each row's class or the reject marker: an array for many rows, a plain value for one.

        The scores are read in place. Every row is decided as float64 arithmetic decides it, in any layout and
        on any CPU. The rare rows in which rounding could change the decision take a slower way.

        Args:
            y_score: Scores of the kind that the rule was made for, with any leading axes. A two-class rule
                takes the second class's score or both columns. If it was fitted on columns, a bare pair of
                numbers is one row.
            y_pred: The decisions that `y_score` is the confidence in, if the rule was fitted with them.
            on_invalid: "reject" sends a row with a bad score, such as NaN or None, to review. A bad shape,
                type or `y_pred` still raises.
        """
        if on_invalid not in ("raise", "reject"):
            raise ValueError(f"on_invalid is {on_invalid!r:.60}; it must be 'raise' or 'reject'")
        if (outcome := self._decide_row(y_score, y_pred)) is not None:
            return outcome
        if y_score is None and on_invalid == "reject":
            return self.reject
        reader = self._reader
        scores, shape = reader.arrange(*reader.read_scores(y_score), y_pred is not None)
        decisions = None if y_pred is None else reader.encode(as_label_column(y_pred, "y_pred"), shape)
        try:
            if shape:
                return self._decider.outcomes(scores, decisions, on_invalid == "reject").reshape(shape)
            return self._decider.value(scores, decisions, on_invalid == "reject")
        except BadScoreError as error:
            raise ValueError(self._with_advice(str(error))) from None

    def _with_advice(self, complaint: str) -> str:
        if self.from_logits or self.scores not in ("probability", "confidence"):
            return complaint
        advice = "This rule was made for probabilities, so turn logits or percentages into those first"
        if self._confusion is not None:
            on_any_scale = "score" if self.scores == "probability" else self.scores
            advice += (
                ". If its scores only happened to lie from 0 to 1, use threshold_rule(rule.thresholds, "
                f"labels=rule.labels, reject=rule.reject, scores={on_any_scale!r})"
            )
        return f"{complaint.partition(';')[0]}. {advice}"

    def to_json(self) -> str:
        """The rule and its matrices as strict, versioned JSON, from which `from_json` restores every bit."""
        return stored.dumps(self._parts)

    @classmethod
    def from_json(cls, text: str | bytes) -> DecisionRule:
        """The rule that `to_json` wrote.

        Raises:
            ValueError: The text is damaged, or is of a later version.
        """
        return cls._of(stored.loads(text))

    @classmethod
    def _of(cls, parts: stored.Parts) -> DecisionRule:
        rule = cls(parts.reader, parts.policy, parts.confusion, parts.held_out)
        rule._limits = parts.limits
        return rule

    @property
    def _needs_probabilities(self) -> bool:
        return self._decider.needs_probabilities

    @property
    def _parts(self) -> stored.Parts:
        return stored.Parts(self._reader, self._policy, self._confusion, self._held_out, self._limits)

    def __eq__(self, other: object) -> bool:
        return self._parts == other._parts if isinstance(other, DecisionRule) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.labels, self._policy))

    def __reduce__(self) -> tuple[Any, ...]:
        return DecisionRule.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return describe(self._parts)
