"""Limits on a rule's figures, and the guarantee that a fit seldom gives a rule that breaks them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from infometrics._inputs.labels import Classes, Label, describe_classes, plain_value
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules.options import checked_share

CEILINGS = ("max_reject_rate", "max_error_rate", "max_selective_risk")
FLOORS = ("min_precision", "min_recall")


class Limit(NamedTuple):
    """A ceiling on a figure of the matrix, or a floor on a figure of the class `label`."""

    argument: str
    bound: float
    label: Label | None = None

    @property
    def figure(self) -> str:
        return self.argument[len("max_") :]

    @property
    def is_floor(self) -> bool:
        return self.argument in FLOORS

    def __str__(self) -> str:
        value = {self.label: self.bound} if self.is_floor else self.bound
        return f"{self.argument}={value!r}"


class Limits(NamedTuple):
    """Ceilings and then floors, in the order of the arguments and of the classes."""

    each: tuple[Limit, ...] = ()
    guarantee: float | None = None

    @classmethod
    def checked(cls, asked: Mapping[str, Any], classes: Classes) -> Limits:
        """From `fit_rule`'s arguments by name, in which None asks for nothing."""
        given = {name: value for name, value in asked.items() if value is not None}
        each = [Limit(name, checked_share(given[name], name)) for name in CEILINGS if name in given]
        each += [limit for name in FLOORS if name in given for limit in _floors(name, given[name], classes)]
        if "guarantee" not in given:
            return cls(tuple(each))
        guarantee = checked_share(given["guarantee"], "guarantee", example=90)
        if guarantee in (0, 1):
            raise ValueError(f"guarantee must be above 0 and below 1, such as 0.9, not {guarantee:g}")
        if not each:
            raise ValueError(f"guarantee needs a limit to guarantee: {', '.join(CEILINGS + FLOORS)}")
        return cls(tuple(each), guarantee)

    @property
    def are_just_a_budget(self) -> bool:
        """Whether nothing is asked but perhaps `max_reject_rate`, which a rule does not record."""
        return self.guarantee is None and all(limit.argument == "max_reject_rate" for limit in self.each)

    def as_arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for argument, bound, label in self.each:
            if argument in FLOORS:
                arguments.setdefault(argument, {})[label] = bound
            else:
                arguments[argument] = bound
        return arguments if self.guarantee is None else arguments | {"guarantee": self.guarantee}

    def are_met_by(self, matrix: ConfusionMatrix) -> bool:
        by_class = matrix.per_class() if any(limit.is_floor for limit in self.each) else {}
        return all(
            getattr(matrix, limit.figure) <= limit.bound
            if limit.label is None
            else by_class[limit.label][limit.figure] >= limit.bound
            for limit in self.each
        )

    def tightened(self, by: float) -> Limits:
        """Each bound made stricter by this share of itself."""
        each = (
            limit._replace(bound=min(1.0, limit.bound * (1 + by if limit.is_floor else 1 - by)))
            for limit in self.each
        )
        return self._replace(each=tuple(each))


NO_LIMITS = Limits()


def _floors(name: str, floors: Any, classes: Classes) -> list[Limit]:
    if not hasattr(floors, "items"):
        raise TypeError(
            f"{name} must map a label to a floor, such as {{{classes[-1]!r}: 0.8}}, not {floors!r:.60}"
        )
    places: dict[object, int] = {label: place for place, label in enumerate(classes)}
    bounds: dict[int, float] = {}
    for label, bound in floors.items():
        if (place := places.get(plain_value(label, name))) is None:
            raise ValueError(f"{name} names {label!r:.60}, not one of the labels {describe_classes(classes)}")
        if place in bounds:
            raise ValueError(f"{name} names {label!r:.60} twice")
        bounds[place] = checked_share(bound, f"{name}[{label!r:.60}]", example=80)
    return [Limit(name, bounds[place], classes[place]) for place in sorted(bounds)]
