"""Refuses a rule that makes clearly more errors than the scores' own decisions, unless that was chosen.

NI does not count errors. Where one class is rare, the rule of highest NI buys recall with false alarms.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from infometrics import _native
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules.diagnosis import effective_rows
from infometrics._rules.limits import Limit, Limits
from infometrics._rules.options import Goal
from infometrics._rules.policies import Bands
from infometrics._rules.rows import FittingRows
from infometrics._rules.scores import Reader, are_probabilities
from infometrics._rules.search import Found, Request
from infometrics._rules.shortfall import NoRuleError, Offer, offer

# A rule makes clearly more errors if it makes this many times as many, and more by this many standard errors.
_TIMES_AS_MANY, _STANDARD_ERRORS = 1.2, 3
_CHOOSE_NI = 'objective="ni"'


class RefusedRule(NamedTuple):
    """A rule that was refused, and the decisions that it was held against."""

    rule: ConfusionMatrix
    own: ConfusionMatrix
    source: str
    ceiling: Offer
    """The limit that allows no more errors than before, and the nearest to it that a search met."""
    cause: str | None

    def worded(self, spell: Callable[[Limit], str] = str, reword: Callable[[str], str] = str) -> str:
        rule, own = self.rule.per_class(), self.own.per_class()
        rarer = min(reversed(own), key=lambda label: own[label]["support"])
        asked, possible = self.ceiling
        if possible is None:
            advice = "No limit on errors can be guaranteed on these rows"
        elif possible == asked:
            advice = f"To allow no more errors than before, pass {spell(asked)}"
        else:
            advice = f"So few errors as before cannot be guaranteed; for the fewest, pass {spell(possible)}"
        doubt = "" if self.cause is None else f"Mind that {reword(self.cause)}. "
        return (
            f"this rule would get {_percent(self.rule.error_rate)} of the rows wrong, against "
            f"{_percent(self.own.error_rate)} for {self.source}. Its recall of class {rarer!r:.60} would be "
            f"{_percent(rule[rarer]['recall'])}, against {_percent(own[rarer]['recall'])}. {doubt}"
            f"To trade errors for recall, pass {reword(_CHOOSE_NI)}. {advice}"
        )


def is_clearly_more(after: float, before: float, rows: float) -> bool:
    """Of two error rates on this many rows."""
    spread = math.sqrt((before + after) / rows)
    return after > max(_TIMES_AS_MANY * before, before + _STANDARD_ERRORS * spread)


def no_more_than(error_rate: float) -> Limit:
    """The limit that just allows this rate, in four decimals, or three digits if those are more."""
    steps = 10 ** max(4, 2 - math.floor(math.log10(error_rate))) if error_rate else 1
    bound = math.ceil(error_rate * steps)
    return Limit("max_error_rate", (bound if bound / steps >= error_rate else bound + 1) / steps)


def refuse_more_errors(
    rows: FittingRows,
    request: Request,
    fitted: tuple[Found, ConfusionMatrix],
    is_possible: Callable[[Limits], bool],
    cause: str | None,
) -> None:
    (found, confusion), (reader, _, costs, limits) = fitted, request
    is_limited = costs is not None or any(limit.argument != "max_reject_rate" for limit in limits.each)
    # Any rule but two thresholds keeps the decisions that come with the scores, and only rejects some.
    if is_limited or not isinstance(found.policy, Bands):
        return
    threshold, source = _own_threshold(rows, reader, found)
    own = rows.confusion(Bands(threshold, threshold).decide(rows.evidence), reader.labels)
    if not is_clearly_more(confusion.error_rate, own.error_rate, effective_rows(len(rows), rows.weights)):
        return

    def allows(*each: Limit) -> bool:
        return is_possible(limits._replace(each=each))

    asked = no_more_than(own.error_rate)
    ceiling = Offer(asked, asked) if allows(*limits.each, asked) else offer(limits.each, asked, (), allows)
    raise NoRuleError.of(RefusedRule(confusion, own, source, ceiling, cause))


def _own_threshold(rows: FittingRows, reader: Reader, found: Found) -> tuple[float, str]:
    """The least score that decides the second class without a rule, and the name of those decisions."""
    score = rows.evidence.score
    if reader.from_logits or are_probabilities(score):
        return math.nextafter(0.0 if reader.from_logits else 0.5, 1), "the scores' own decisions"
    threshold = found.most_accurate
    if threshold is None:
        threshold = _native.fit_bands(rows.truth, score, rows.weights, Goal(False, 0.0))[3]
    return threshold, "the best single threshold"


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 or share == 0 else f"{100 * share:.2g}%"
