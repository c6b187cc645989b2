"""Checks of the options that rules from samples and from densities share."""

from __future__ import annotations

import numbers
from typing import Literal, NamedTuple

import numpy as np

from infometrics._inputs.arrays import real_array
from infometrics._inputs.entries import Floats

Objective = Literal["ni", "ni_accepted"]
RuleObjective = Literal["ni", "ni_accepted", "coverage"]

# Sums and differences of costs must not overflow.
_LARGEST_COST = 1e300


class Goal(NamedTuple):
    """What a search maximises, in the form that the native module takes."""

    accepted_only: bool
    max_reject_rate: float

    @classmethod
    def checked(cls, objective: object, max_reject_rate: object) -> Goal:
        if not isinstance(objective, str) or objective not in ("ni", "ni_accepted"):
            raise ValueError(f"objective must be 'ni' or 'ni_accepted', not {objective!r}")
        budget = 1.0 if max_reject_rate is None else checked_share(max_reject_rate, "max_reject_rate")
        return cls(objective == "ni_accepted", budget)


def checked_share(value: object, name: str, example: int = 5) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number or None, not {value!r:.60}")
    if not 0 <= value <= 1:  # type: ignore[operator]
        raise ValueError(
            f"{name} is a share from 0 to 1, not {value!s:.60}; for {example}% pass {example / 100}"
        )
    return float(value)


def checked_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)


def checked_costs(costs: object) -> Floats:
    """An m × m or m × (m+1) table of costs. An infinite cost rules a decision out for that class."""
    table = real_array(costs, "costs")
    if table.ndim != 2 or len(table) < 2 or table.shape[1] - len(table) not in (0, 1):
        raise ValueError(
            f"costs has shape {table.shape}; expected m × m, or m × (m+1) with the cost of rejecting last, "
            "for two or more classes"
        )
    if (bad := np.argwhere(~((abs(table) <= _LARGEST_COST) | (table == np.inf)))).size:
        row, column = bad[0]
        raise ValueError(
            f"costs: row {row}, column {column} is {table[row, column]}; it must be within ±1e300, or inf"
        )
    return table
