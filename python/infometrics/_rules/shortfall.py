"""Where no rule meets the limits: which of them binds, and what could be had."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple, Protocol

from infometrics._rules.limits import Limit, Limits

# What could be had is found in this many steps between 0 and 1.
_STEPS = 10_000
_MOST_TRIED, _MOST_OFFERED = 8, 3


class Offer(NamedTuple):
    """A limit as it was asked, and the nearest to it that a search then met; None if there is none."""

    asked: Limit
    possible: Limit | None


class Shortfall(NamedTuple):
    heading: str
    offers: list[Offer]
    condition: str
    """What the offers assume of the other limits."""
    cause: str | None = None
    """A fault in the scores, which loosening a limit would only hide."""

    def worded(self, spell: Callable[[Limit], str] = str, reword: Callable[[str], str] = str) -> str:
        ways = [
            f"{spell(asked)} binds, and "
            + ("has to go" if possible is None else f"{spell(possible)} could be had")
            for asked, possible in self.offers
        ]
        cause = "" if self.cause is None else f". But {reword(self.cause)}"
        return f"{self.heading}: {self.condition}{'; or '.join(ways)}{cause}"


class Reason(Protocol):
    def worded(self, spell: Callable[[Limit], str] = str, reword: Callable[[str], str] = str) -> str: ...


class NoRuleError(ValueError):
    """There is no rule to give. The command line words the `reason` in its own flags."""

    reason: Reason | None = None

    @classmethod
    def of(cls, reason: Reason) -> NoRuleError:
        error = cls(reason.worded())
        error.reason = reason
        return error


def no_rule(
    limits: Limits, rows: int, is_possible: Callable[[Limits], bool], cause: str | None
) -> NoRuleError:
    """The error for limits of which `is_possible` is false."""
    if not is_possible(Limits()):
        return NoRuleError(
            "no rule accepts a row at a finite cost: check the infinite costs, and that costs has a column "
            "for rejecting if y_pred rejects any row"
        )

    def allows(*each: Limit) -> bool:
        return is_possible(limits._replace(each=each))

    each = limits.each
    offers: list[Offer] = []
    for place, limit in enumerate(each[:_MOST_TRIED]):
        before, after = each[:place], each[place + 1 :]
        if len(offers) < _MOST_OFFERED and allows(*before, *after):
            offers.append(offer(before, limit, after, allows))
    condition = "with the others as they are, " if len(each) > 1 else ""
    if not offers:
        first = min(
            bisect_left(each, True, key=lambda x: not allows(*each[: each.index(x) + 1])), len(each) - 1
        )
        offers = [offer(each[:first], each[first], (), allows)]
        condition = f"more than one may have to give. Beside the first {first} of them, "
        condition = condition if first else "more than one may have to give. Even alone, "
    return NoRuleError.of(Shortfall(_heading(limits, rows, offers, is_possible), offers, condition, cause))


def _heading(limits: Limits, rows: int, offers: list[Offer], is_possible: Callable[[Limits], bool]) -> str:
    if limits.guarantee is None:
        return "no rule meets these limits"
    if not is_possible(limits._replace(guarantee=None)):
        return "no rule meets these limits, even without the guarantee"
    asks_perfection = all(asked.bound == (1 if asked.is_floor else 0) for asked, _ in offers)
    return (
        f"no rule can be guaranteed to meet these limits at {limits.guarantee!r} on {rows:,} rows, "
        "though one meets them on the rows themselves. "
        + ("No number of rows shows that a thing never happens" if asks_perfection else "More rows may help")
    )


def offer(
    before: tuple[Limit, ...], limit: Limit, after: tuple[Limit, ...], allows: Callable[..., bool]
) -> Offer:
    """Bisects the looser bounds. The one that it offers has been tried, and met."""
    if limit.is_floor:
        looser = range(math.floor(limit.bound * _STEPS), 0, -1)
    else:
        looser = range(math.ceil(limit.bound * _STEPS), _STEPS)

    def loosened(step: int) -> Limit:
        return limit._replace(bound=step / _STEPS)

    nearest = bisect_left(looser, True, key=lambda step: allows(*before, loosened(step), *after))
    return Offer(limit, loosened(looser[nearest]) if nearest < len(looser) else None)
