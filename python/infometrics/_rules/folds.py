"""Stratified folds that depend on the rows and the seed, but not on the order of the rows."""

from __future__ import annotations

import numbers
from typing import Any, TypeAlias

import numpy as np

from infometrics import _native
from infometrics._inputs.entries import Codes
from infometrics._rules.rows import FittingRows

Generator: TypeAlias = "np.random.Generator | np.random.RandomState"


def assign_folds(rows: FittingRows, cv: object, generator: Generator) -> Codes:
    """Each row's fold, from 0 to `cv` - 1."""
    if isinstance(cv, bool) or not isinstance(cv, numbers.Integral):
        raise TypeError(f"cv must be a number of folds or None, not {cv!r}")
    if not 2 <= int(cv) <= len(rows):
        raise ValueError(f"cv must be from 2 to the number of rows, {len(rows)}, not {cv}")
    evidence = rows.evidence
    probabilities = None if evidence.probabilities is None else evidence.probabilities.ravel()
    permutation = np.arange(len(rows), dtype=np.uint32)
    generator.shuffle(permutation)
    identities = rows.truth, evidence.score, evidence.decisions, rows.weights, probabilities
    return _native.deal_folds(evidence.classes, identities, permutation, int(cv))


def generator_of(random_state: Any) -> Generator:
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return random_state
    if random_state is not None and not isinstance(random_state, numbers.Integral):
        raise TypeError(f"random_state must be an integer, a NumPy generator or None, not {random_state!r}")
    if random_state is not None and random_state < 0:
        raise ValueError(f"random_state must not be negative, and is {random_state}")
    return np.random.default_rng(None if random_state is None else int(random_state))
