"""The regions of least expected cost."""

from __future__ import annotations

import numpy as np

from infometrics._inputs.entries import Floats
from infometrics._rules.policies import cheapest
from infometrics.densities._grid import HALVINGS, UNDECIDED, Grid, make_grid, merge_intervals
from infometrics.densities._mixture import REJECT, Ints, Mixture


def bayes_regions(mixture: Mixture, costs: Floats) -> tuple[Floats, Ints]:
    """Boundaries and decisions. A tie goes to the first decision, so never to a reject."""

    def decide(x: Floats) -> Ints:
        posterior = mixture.posterior(x)
        best = cheapest(posterior.T, costs).astype(np.intp)
        return np.where(posterior.any(axis=0), np.where(best == len(costs), REJECT, best), UNDECIDED)

    grid = make_grid(mixture)
    x = _probes(grid)
    decisions = decide(x)
    # A root finder follows one difference of costs. Here that may jump or stay at 0, and a third
    # decision may turn up between two. So halve every step at which the decision changes, all at once.
    for _ in range(HALVINGS):
        changes = decisions[:-1] != decisions[1:]
        kept = np.append(True, changes) | np.append(changes, True)
        x, decisions = x[kept], decisions[kept]
        middles = x[:-1] / 2 + x[1:] / 2
        is_open = (decisions[:-1] != decisions[1:]) & (x[:-1] < middles) & (middles < x[1:])
        steps = np.flatnonzero(is_open & np.isnan(_jump_within_steps(grid, x)))
        if not steps.size:
            break
        x = np.insert(x, steps + 1, middles[steps])
        decisions = np.insert(decisions, steps + 1, decide(middles[steps]))
    jumps = _jump_within_steps(grid, x)
    return merge_intervals(np.where(np.isnan(jumps), x[1:], jumps), decisions)


def _probes(grid: Grid) -> Floats:
    """The middle of each cell, and either side of each jump, clear of the rounding in a density's ends."""
    spread = np.subtract(*np.percentile(grid.edges, [75, 25]))
    beside = 1e-13 * (abs(grid.jumps) + spread)
    middles = grid.middles
    after = np.searchsorted(middles, grid.jumps)
    below = np.maximum(grid.jumps - beside, np.append(-np.inf, middles)[after])
    above = np.minimum(grid.jumps + beside, np.append(middles, np.inf)[after])
    return np.unique(np.concatenate([middles, below, above]))


def _jump_within_steps(grid: Grid, x: Floats) -> Floats:
    """The jump between each point and the next, or NaN."""
    following = np.append(grid.jumps, np.nan)[np.searchsorted(grid.jumps, x[:-1], side="right")]
    return np.where(following <= x[1:], following, np.nan)
