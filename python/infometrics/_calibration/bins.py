"""The bins of a reliability table, with their edges rounded as the scores were."""

from __future__ import annotations

import numbers
from typing import NamedTuple

import numpy as np

from infometrics import _native
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.entries import Floats, Mask, to_float64

_MOST_BINS = 100_000
# The bits in the significand of each short float, and the exponent of its least step.
_SHORT_FLOATS = {"float32": (24, -149), "float16": (11, -24), "bfloat16": (8, -133)}
# The most by which rounding can part 1 - p from the float64 of its decimal.
_COMPLEMENT_ROUNDING = 2.0**-53


class Judged(NamedTuple):
    """A stated probability for each counted row, and whether it came true."""

    confidences: Floats
    hits: Mask
    weights: Floats | None
    complements: Mask | None
    """Where the probability is 1 less a lone score."""
    precision: str
    """The name of the float type that the probabilities were given in."""


class Binned(NamedTuple):
    confidence: Floats
    accuracy: Floats
    weight: Floats
    effective_rows: Floats
    error: float


def checked_edges(bins: object) -> Floats:
    """From a number of equal bins, or from the edges themselves."""
    if isinstance(bins, numbers.Integral) and not isinstance(bins, bool):
        if not 1 <= int(bins) <= _MOST_BINS:
            raise ValueError(f"bins is {bins!s:.60}; it must be from 1 to {_MOST_BINS}")
        return np.arange(int(bins) + 1) / float(bins)
    if bins is None or np.isscalar(bins):
        raise TypeError(f"bins is {bins!r:.60}; it must be an integer, or a list of edges")
    given = as_numbers(bins, "bins")
    if given.ndim != 1 or not 2 <= len(given) <= _MOST_BINS + 1:
        raise ValueError(f"bins has shape {given.shape}; it must list from 2 to {_MOST_BINS + 1} edges")
    # An edge that is itself a short float stands for its decimal too.
    edges = given.astype(str).astype(np.float64) if given.dtype.char in "ef" else to_float64(given)
    if not (edges[0] >= 0 and edges[-1] <= 1 and (edges[:-1] < edges[1:]).all()):
        raise ValueError(f"bins is {edges.tolist()!s:.60}; its edges must rise, and lie from 0 to 1")
    return edges


def binned(rows: Judged, edges: Floats) -> Binned:
    if rows.precision in _SHORT_FLOATS:
        of_scores = _widened(edges, _rounded(edges, rows.precision))
        of_complements = _widened(edges, 1 - _rounded(1 - edges, rows.precision))
    else:
        of_scores, of_complements = edges.copy(), edges + _COMPLEMENT_ROUNDING
        of_complements[0] = edges[0] - _COMPLEMENT_ROUNDING
    table, error = _native.reliability(rows[:4], (of_scores, of_complements))
    confidence, accuracy, weight, effective_rows = np.array(table).T.copy()
    return Binned(confidence, accuracy, weight, effective_rows, error)


def _rounded(values: Floats, precision: str) -> Floats:
    bits, least = _SHORT_FLOATS[precision]
    step = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - bits, least))
    rounded: Floats = np.rint(values / step) * step
    return rounded


def _widened(edges: Floats, rounded: Floats) -> Floats:
    """Each edge moved out to its rounded value, so that a score of that value counts as on it.

    Where several edges round to one value, it is on the nearest of them.
    """
    is_nearest = rounded - edges < np.append(edges[1:], np.inf) - rounded
    widened = np.where(is_nearest, np.maximum(edges, rounded), edges)
    widened[0] = min(edges[0], rounded[0])
    return widened
