"""Cuts the real line into cells within which the posterior is smooth and nearly constant."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from infometrics._inputs.entries import Floats
from infometrics.densities._mixture import Ints, Mixture, call

# With two classes these make fewer than 4,096 cells, up to which the search under a budget is exact.
_BODY = np.arange(1, 1024) / 1024
_TAIL = np.geomspace(1e-12, 8e-4, 90)
_FAR_TAIL = np.geomspace(1e-100, 1e-13, 60)
_EVEN_STEPS = 512

_SMALLEST_JUMP = 1e-6
_JUMP_PASSES = 4
HALVINGS = 64

UNDECIDED = -2
"""The decision for a stretch where no class has any density."""


@dataclass(frozen=True)
class Grid:
    edges: Floats
    jumps: Floats
    """The edges at which a density starts, ends or jumps."""

    @property
    def middles(self) -> Floats:
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    def including(self, jumps: Floats) -> Grid:
        """This grid with more jumps, and without edges that differ from one by rounding alone."""
        jumps = np.union1d(self.jumps, jumps)
        first = np.searchsorted(jumps, self.edges - 1e-13 * abs(self.edges), side="left")
        last = np.searchsorted(jumps, self.edges + 1e-13 * abs(self.edges), side="right")
        return Grid(np.union1d(self.edges[first == last], jumps), jumps)


def make_grid(mixture: Mixture) -> Grid:
    """Quantiles of every class, even steps across their bulk, and the places where the posterior jumps."""
    ends = [[_support_end(each, side) for side in (0.0, 1.0)] for each in mixture.distributions]
    # Many classes cut the line finely between them, and every one is evaluated in every cell.
    stride = min(16, 1 + len(ends) // 5)
    bodies = np.concatenate([call(each, "ppf", _BODY[::stride]) for each in mixture.distributions])
    bodies = bodies[np.isfinite(bodies)]
    parts = [bodies, np.linspace(bodies.min(), bodies.max(), _EVEN_STEPS)]
    for each, (start, end) in zip(mixture.distributions, ends, strict=True):
        parts += [_tail(each, _TAIL[::stride], upper=False), _tail(each, _TAIL[::stride], upper=True)]
        parts += [_tail(each, _FAR_TAIL[::stride], upper=x > 0) for x in (start, end) if np.isinf(x)]
    edges, support = np.unique(np.concatenate(parts)), np.ravel(ends)
    grid = Grid(edges[np.isfinite(edges)], np.empty(0)).including(support[np.isfinite(support)])
    for _ in range(_JUMP_PASSES):
        jumps = _find_jumps(mixture, grid)
        if not jumps.size:
            break
        grid = grid.including(jumps)
    return grid


def merge_intervals(boundaries: Floats, decisions: Ints) -> tuple[Floats, Ints]:
    """Drops empty intervals, shares undecided ones between their neighbours, and joins equal neighbours."""
    starts, ends = np.append(-np.inf, boundaries), np.append(boundaries, np.inf)
    kept = (decisions != UNDECIDED) & (starts < ends)
    starts, ends, decisions = starts[kept], ends[kept], decisions[kept]
    changes = decisions[:-1] != decisions[1:]
    return (ends[:-1] / 2 + starts[1:] / 2)[changes], decisions[np.append(True, changes)]


def _support_end(distribution: Any, side: float) -> float:
    with contextlib.suppress(ArithmeticError, ValueError):
        end = float(call(distribution, "ppf", np.array([side]))[0])
        if np.isfinite(end):
            return end
    return np.inf if side else -np.inf


def _tail(distribution: Any, probabilities: Floats, *, upper: bool) -> Floats:
    # A numerical ppf may give up this far out, where there is next to no mass to lose.
    with contextlib.suppress(ArithmeticError, ValueError, RuntimeError):
        if not upper:
            return call(distribution, "ppf", probabilities)
        if hasattr(distribution, "isf"):
            return call(distribution, "isf", probabilities)
        return call(distribution, "ppf", 1 - probabilities[probabilities > 1e-16])
    return np.empty(0)


def _find_jumps(mixture: Mixture, grid: Grid) -> Floats:
    """Halves every step towards its larger change: a smooth change halves with it, and a jump stays."""
    unknown = ~np.isin(grid.edges[1:-1], grid.jumps)
    middles = grid.middles
    posterior = mixture.posterior(middles)
    low, high = middles[:-1][unknown], middles[1:][unknown]
    at_low, at_high = posterior[:, :-1][:, unknown], posterior[:, 1:][:, unknown]
    change = abs(at_high - at_low).sum(axis=0)
    suspect = change > _SMALLEST_JUMP
    for _ in range(HALVINGS):
        low, high, change = low[suspect], high[suspect], change[suspect]
        at_low, at_high = at_low[:, suspect], at_high[:, suspect]
        if not low.size:
            break
        middle = low / 2 + high / 2
        at_middle = mixture.posterior(middle)
        left, right = abs(at_middle - at_low).sum(axis=0), abs(at_high - at_middle).sum(axis=0)
        go_left = left > right
        low, high = np.where(go_left, low, middle), np.where(go_left, middle, high)
        at_low, at_high = np.where(go_left, at_low, at_middle), np.where(go_left, at_middle, at_high)
        remaining = np.maximum(left, right)
        suspect, change = remaining > np.maximum(0.75 * change, _SMALLEST_JUMP), remaining
    return high
