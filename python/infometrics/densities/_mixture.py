"""Class distributions with their priors: densities, posteriors and the mass of intervals."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infometrics._inputs.arrays import real_array
from infometrics._inputs.entries import Floats

Ints = NDArray[np.intp]

REJECT = -1
_PRIOR_SUM_TOLERANCE = 1e-6


def call(distribution: Any, method: str, x: Floats) -> Floats:
    """One method of a distribution at every x, whether or not it takes arrays."""
    function = getattr(distribution, method)
    # The far tails are probed on purpose, and distributions complain about them.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            values = np.asarray(function(x), dtype=np.float64)
            if values.shape == x.shape:
                return values
        except (TypeError, ValueError):
            pass
        return np.array([function(value) for value in x.tolist()], dtype=np.float64).reshape(x.shape)


class Mixture:
    """The joint distribution of the true class and one real feature."""

    # Its name in the pickle of a `Design`, which `stored_names` keeps open.
    __module__ = "infometrics._densities.mixture"

    def __init__(self, distributions: Sequence[Any], priors: ArrayLike) -> None:
        self.distributions = _checked_distributions(distributions)
        self.priors = _checked_priors(priors, len(self.distributions))

    def log_joint(self, x: Floats) -> Floats:
        """log p(class, x), a row for each class."""
        with np.errstate(all="ignore"):
            rows = [
                call(each, "logpdf", x) if hasattr(each, "logpdf") else np.log(call(each, "pdf", x))
                for each in self.distributions
            ]
            joint: Floats = np.array(rows) + np.log(self.priors)[:, None]
        return np.nan_to_num(joint, nan=-np.inf, neginf=-np.inf)

    def posterior(self, x: Floats) -> Floats:
        """P(class | x), a row for each class; all 0 where no class has any density."""
        joint = self.log_joint(x)
        with np.errstate(invalid="ignore"):
            scaled = np.exp(joint - joint.max(axis=0))
            posterior: Floats = np.nan_to_num(scaled / scaled.sum(axis=0))
        return posterior

    def masses(self, boundaries: Floats) -> Floats:
        """The joint probability of each class (rows) and each interval that `boundaries` make."""
        rows = [_interval_probabilities(each, boundaries) for each in self.distributions]
        masses: Floats = np.array(rows) * self.priors[:, None]
        return masses

    def joint(self, boundaries: Floats, decisions: Ints) -> Floats:
        """The m × (m+1) matrix of joint probabilities."""
        classes = len(self.priors)
        columns = np.where(decisions == REJECT, classes, decisions)
        return np.array([np.bincount(columns, row, classes + 1) for row in self.masses(boundaries)])


def _interval_probabilities(distribution: Any, boundaries: Floats) -> Floats:
    finite = np.isfinite(boundaries)
    below = (boundaries > 0).astype(np.float64)
    below[finite] = call(distribution, "cdf", boundaries[finite])
    above = 1 - below
    if hasattr(distribution, "sf"):
        above[finite] = call(distribution, "sf", boundaries[finite])
    below, above = np.concatenate([[0], below, [1]]), np.concatenate([[1], above, [0]])
    # Subtract in the nearer tail, where a small probability keeps its digits.
    probabilities = np.where(below[:-1] < 0.5, np.diff(below), above[:-1] - above[1:])
    if not (probabilities > -1e-9).all():
        raise ValueError(f"distributions: the cdf of {distribution!r} is NaN or does not rise from 0 to 1")
    return np.maximum(probabilities, 0)


def _checked_distributions(distributions: Sequence[Any]) -> tuple[Any, ...]:
    try:
        checked = tuple(distributions)
    except TypeError:
        raise TypeError("distributions must be a sequence with one distribution for each class") from None
    if len(checked) < 2:
        raise ValueError(f"distributions must hold at least two classes, not {len(checked)}")
    for index, each in enumerate(checked):
        if missing := [name for name in ("pdf", "cdf", "ppf") if not callable(getattr(each, name, None))]:
            raise TypeError(
                f"distributions[{index}] has no {' or '.join(missing)}: "
                "pass a continuous distribution, such as scipy.stats.norm(0, 1)"
            )
        if not np.isfinite(call(each, "ppf", np.array([0.5]))).all():
            raise ValueError(f"distributions[{index}] has no finite median: check its parameters")
    return checked


def _checked_priors(priors: ArrayLike, classes: int) -> Floats:
    checked = real_array(priors, "priors")
    if checked.shape != (classes,):
        raise ValueError(f"priors has shape {checked.shape}, but there are {classes} distributions")
    if not (checked >= 0).all() or abs(math.fsum(checked) - 1) > _PRIOR_SUM_TOLERANCE:
        raise ValueError(f"priors must be probabilities that sum to 1, not {checked.tolist()}")
    return checked.copy()
