"""The regions of least expected cost."""

from __future__ import annotations

import numpy as np
from scipy.optimize import bisect

from infometrics._densities.grid import UNDECIDED, make_grid, merge_intervals
from infometrics._densities.mixture import REJECT, Floats, Ints, Mixture
from infometrics._rules.policies import cheapest

_RESOLUTION = 4 * float(np.finfo(np.float64).eps)


def bayes_regions(mixture: Mixture, costs: Floats) -> tuple[Floats, Ints]:
    """Boundaries and decisions. A tie goes to the first decision, so never to a reject."""

    def decide(x: Floats) -> Ints:
        posterior = mixture.posterior(x)
        best = cheapest(posterior.T, costs).astype(np.intp)
        return np.where(posterior.any(axis=0), np.where(best == len(costs), REJECT, best), UNDECIDED)

    def end_of(decision: int, low: float, high: float, precision: float) -> float:
        # Bisection on the decision itself, since the difference in cost may jump or stay at 0.
        def side(x: float) -> int:
            return -1 if decide(np.array([x]))[0] == decision else 1

        return float(bisect(side, low, high, xtol=precision, rtol=_RESOLUTION))

    grid = make_grid(mixture)
    middles = grid.middles
    at_middles = decide(middles)
    boundaries, decisions = [], [at_middles[0]]
    for cell in np.flatnonzero(at_middles[:-1] != at_middles[1:]):
        low, high, edge = middles[cell], middles[cell + 1], grid.edges[cell + 1]
        precision = _RESOLUTION * (high - low + abs(edge))
        # Regions narrower than a cell may lie between the two decisions.
        while decisions[-1] != at_middles[cell + 1]:
            root = end_of(decisions[-1], low, high, precision)
            if edge in grid.jumps and abs(root - edge) < 1e3 * precision + 1e-15:
                root = max(edge, low)
                low = root + 1e3 * precision + 1e-15
            else:
                low = root + 4 * precision
            low = min(low, high)
            boundaries.append(root)
            decisions.append(decide(np.array([low]))[0])
    return merge_intervals(np.array(boundaries), np.array(decisions))
