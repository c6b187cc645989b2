"""Decision regions for classes whose densities are known.

A distribution is a frozen one from `scipy.stats`, or anything with `pdf`, `cdf` and `ppf`. Where it also
has `logpdf`, `sf` and `isf`, they are used to keep the digits of the tails.

Regions are found on a grid, and their boundaries are then solved for. The grid holds the densities' jumps,
1,024 quantiles of each class (fewer from five classes up) and the tails. A bump in the posterior that lies
wholly between two grid points is missed. Where no class has any density, the boundary is put in the middle of
the gap.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from infometrics._base.extras import needs_extra
from infometrics._inputs.entries import Floats
from infometrics._metrics.matrix import ConfusionMatrix

with needs_extra("sklearn"):
    from infometrics.densities._bayes import bayes_regions
    from infometrics.densities._information import information_regions

from infometrics._inputs.arrays import real_array, refuse_nan
from infometrics._rules.options import Goal, Objective, checked_costs
from infometrics.densities._mixture import REJECT, Ints, Mixture

__all__ = ["Design", "bayes_design", "evaluate", "mutual_information_design"]


@dataclass(frozen=True, repr=False)
class Design:
    """A division of the real line among decisions. The functions of this module make one.

    Attributes:
        boundaries: Where the decision changes, ascending.
        decisions: A class index, or -1 to reject, for each of the `len(boundaries) + 1` intervals.
        confusion: The joint probability of each true class and decision.

    Examples:
        >>> from scipy.stats import norm
        >>> from infometrics import densities
        >>> design = densities.evaluate([norm(-1), norm(1)], [0.5, 0.5], [-0.5, 0.5], [0, -1, 1])
        >>> design.predict([-2.0, 0.0, 0.5]).tolist()
        [0, -1, 1]
    """

    boundaries: tuple[float, ...]
    decisions: tuple[int, ...]
    confusion: ConfusionMatrix
    _mixture: Mixture = field(compare=False)

    def predict(self, x: ArrayLike) -> Any:
        """The decision at `x`, a number or an array. A boundary belongs to the interval on its right."""
        points = real_array(x, "x")
        refuse_nan(points, "x")
        decided = np.array(self.decisions)[np.searchsorted(self.boundaries, points, side="right")]
        return decided if points.ndim else int(decided)

    def __repr__(self) -> str:
        matrix = self.confusion
        return (
            f"Design(boundaries=[{', '.join(f'{x:.6g}' for x in self.boundaries)}], "
            f"decisions={list(self.decisions)}, ni={matrix.ni:.4g}, "
            f"error_rate={matrix.error_rate:.4g}, reject_rate={matrix.reject_rate:.4g})"
        )


def evaluate(
    distributions: Sequence[Any], priors: ArrayLike, boundaries: ArrayLike, decisions: ArrayLike
) -> Design:
    """The design with the given regions, for any number of classes.

    Args:
        distributions: The feature's distribution in each class.
        priors: Each class's probability. They sum to 1.
        boundaries: Where the decision changes, ascending.
        decisions: A class index, or -1 to reject, for each of the `len(boundaries) + 1` intervals.

    Examples:
        >>> from scipy.stats import norm
        >>> from infometrics import densities
        >>> design = densities.evaluate([norm(-1), norm(1)], [0.5, 0.5], boundaries=[0], decisions=[0, 1])
        >>> round(design.confusion.error_rate, 4)
        0.1587
    """
    mixture = Mixture(distributions, priors)
    cuts, choices = real_array(boundaries, "boundaries"), real_array(decisions, "decisions")
    if cuts.ndim != 1 or np.isnan(cuts).any() or (cuts[1:] < cuts[:-1]).any():
        raise ValueError(f"boundaries must be a list of ascending numbers, not {cuts}")
    if choices.shape != (len(cuts) + 1,):
        raise ValueError(
            f"decisions has shape {choices.shape}, but {len(cuts)} boundaries make {len(cuts) + 1} intervals"
        )
    classes = len(mixture.priors)
    if (unknown := np.flatnonzero(~np.isin(choices, np.arange(REJECT, classes)))).size:
        raise ValueError(
            f"decisions[{unknown[0]}] is {choices[unknown[0]]:g}: "
            f"expected a class from 0 to {classes - 1}, or -1 to reject"
        )
    return _design(mixture, cuts, choices.astype(np.intp))


def mutual_information_design(
    distributions: Sequence[Any],
    priors: ArrayLike,
    *,
    max_reject_rate: float | None = None,
    objective: Objective = "ni",
) -> Design:
    """The design of two classes that maximises NI. It needs no costs.

    Args:
        distributions: The feature's distribution in each of the two classes.
        priors: Each class's probability. They sum to 1.
        max_reject_rate: The most probability that may be rejected. 0 forbids rejecting.
        objective: `"ni"`, or `"ni_accepted"`, under which a reject earns nothing.

    Examples:
        >>> from scipy.stats import norm
        >>> from infometrics import densities
        >>> design = densities.mutual_information_design([norm(-1), norm(1)], [0.5, 0.5])
        >>> design.decisions, [round(boundary, 2) for boundary in design.boundaries]
        ((0, -1, 1), [-0.54, 0.54])

    See Also:
        - [`infometrics.fit_rule`][]: The same from rows instead of densities.
    """
    mixture, goal = Mixture(distributions, priors), Goal.checked(objective, max_reject_rate)
    if len(mixture.priors) != 2:
        raise ValueError(f"distributions must hold two classes, not {len(mixture.priors)}")
    if not mixture.priors.all():
        raise ValueError("priors gives one class probability 0, and NI is undefined for a single class")
    design = _design(mixture, *information_regions(mixture, goal))
    if not design.boundaries:
        warnings.warn("the distributions carry no information about the class", UserWarning, stacklevel=2)
    return design


def bayes_design(distributions: Sequence[Any], priors: ArrayLike, costs: ArrayLike) -> Design:
    """The design of least expected cost, for any number of classes.

    Args:
        distributions: The feature's distribution in each of the m classes.
        priors: Each class's probability. They sum to 1.
        costs: `costs[i][j]` is the cost of decision j on true class i. m × m, or m × (m+1) with the cost
            of rejecting last.

    Examples:
        >>> from scipy.stats import norm
        >>> from infometrics import densities
        >>> design = densities.bayes_design([norm(-1), norm(1)], [0.9, 0.1], costs=[[0, 1], [1, 0]])
        >>> design.decisions, round(design.boundaries[0], 4)
        ((0, 1), 1.0986)

    See Also:
        - [`infometrics.bayes_rule`][]: The same for a model's probabilities.
    """
    mixture, table = Mixture(distributions, priors), checked_costs(costs)
    if len(table) != len(mixture.priors):
        raise ValueError(f"costs has {len(table)} rows, but there are {len(mixture.priors)} distributions")
    return _design(mixture, *bayes_regions(mixture, table))


def _design(mixture: Mixture, boundaries: Floats, decisions: Ints) -> Design:
    confusion = ConfusionMatrix(mixture.joint(boundaries, decisions))
    return Design(tuple(boundaries.tolist()), tuple(decisions.tolist()), confusion, mixture)
