"""The two-class regions of most information.

The best regions are bands of the likelihood ratio. The cells of a grid, ranked by that ratio, go
through the exact search for samples, which finds the right regions to within a cell. A root finder
then moves their boundaries to where the objective is stationary.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import brentq, root
from scipy.special import rel_entr

from infometrics import _native
from infometrics._inputs.entries import Floats
from infometrics._metrics.matrix import ConfusionMatrix
from infometrics._rules.options import Goal
from infometrics.densities._grid import UNDECIDED, make_grid, merge_intervals
from infometrics.densities._mixture import REJECT, Ints, Mixture

Regions = tuple[Floats, Ints]

_DECISION_OF_BAND = np.array([0, REJECT, 1])
# Log likelihood ratios this close are one flat stretch of the posterior.
_FLAT = 1e-9
# A share of the objective that is rounding.
_TIE = 1e-12
# How far to stay below a budget, tried in turn until the rounding in the cdf no longer passes it.
_MARGINS = (1e-15, 1e-13, 1e-11, 1e-9, 1e-7)


def information_regions(mixture: Mixture, goal: Goal) -> Regions:
    """Boundaries and decisions."""
    search = _Search(mixture, goal)
    if goal.max_reject_rate > 0:
        unbudgeted = search.polished(search.whole_cells(1.0))
        if search.is_affordable(unbudgeted):
            return unbudgeted
    candidates = [search.polished(search.whole_cells(0.0))]
    if goal.max_reject_rate > 0:
        # A lesser peak may lie within the budget. Otherwise the best design spends all of it.
        candidates.append(search.polished(search.whole_cells(goal.max_reject_rate)))
        for budget in (goal.max_reject_rate - margin for margin in _MARGINS):
            if budget > 0 and (spending := search.spending(budget)):
                candidates.append(search.polished(spending, budget))
                if search.is_affordable(candidates[-1]):
                    break
    best = candidates[0]
    for regions in filter(search.is_affordable, candidates[1:]):
        if search.value(regions) > search.value(best) * (1 + _TIE):
            best = regions
    return best


class _Search:
    def __init__(self, mixture: Mixture, goal: Goal) -> None:
        self.mixture, self.goal, self.grid = mixture, goal, make_grid(mixture)
        self.masses = mixture.masses(self.grid.edges[1:-1])
        joint = mixture.log_joint(self.grid.middles)
        with np.errstate(all="ignore"):
            ratios = joint[1] - joint[0]
            ratios = np.where(np.isnan(ratios), np.log(self.masses[1] / self.masses[0]), ratios)
            ratios[np.isneginf(joint).all(axis=0) & (self.masses.sum(axis=0) < 1e-14)] = np.nan
            order = np.argsort(ratios)
            self.levels = np.empty_like(ratios)
            """Each cell's rank by likelihood ratio, shared along a flat stretch; NaN without density."""
            self.levels[order] = np.append(0, np.cumsum(np.diff(ratios[order]) > _FLAT))
        self.levels[np.isnan(ratios)] = np.nan
        position = self.masses @ np.arange(len(ratios)) / mixture.priors
        self.direction = 1 if position[0] <= position[1] else -1
        """Which way the second class lies. A flat stretch is divided to match."""

    def is_affordable(self, regions: Regions) -> bool:
        return ConfusionMatrix(self.mixture.joint(*regions)).reject_rate <= self.goal.max_reject_rate

    def value(self, regions: Regions) -> float:
        joint = self.mixture.joint(*regions)
        return float(self._information(joint[:, 0], joint[:, 2], joint[:, 1]))

    def _information(self, first: Floats, rejected: Floats, second: Floats) -> Floats:
        """The objective in nats, from bands whose first axis is the true class."""
        bands = [first, second] if self.goal.accepted_only else [first, rejected, second]
        terms = [rel_entr(band, np.multiply.outer(self.mixture.priors, band.sum(axis=0))) for band in bands]
        information: Floats = np.sum(terms, axis=(0, 1))
        return information

    def whole_cells(self, budget: float) -> Regions:
        """The best regions that are made of whole cells."""
        scores = self.levels
        classes, cells = np.nonzero((self.masses > 0) & ~np.isnan(scores))
        goal = self.goal._replace(max_reject_rate=budget)
        low, high, *_ = _native.fit_bands(
            classes.astype(np.uint32), scores[cells], self.masses[classes, cells], goal
        )
        decisions = _DECISION_OF_BAND[(scores >= low).astype(np.intp) + (scores >= high)]
        return merge_intervals(self.grid.edges[1:-1], np.where(np.isnan(scores), UNDECIDED, decisions))

    def spending(self, budget: float) -> Regions | None:
        """The best regions that reject exactly `budget`, for which one cell is split.

        Between cell edges the objective is convex along the budget, so one of the two cuts is at an edge.
        """
        live = np.flatnonzero(~np.isnan(self.levels))
        ranked = live[np.lexsort((self.direction * live, self.levels[live]))]
        running = np.pad(np.cumsum(self.masses[:, ranked], axis=1), ((0, 0), (1, 0)))
        passed = running.sum(axis=0)
        lows, highs = np.append(passed, passed - budget), np.append(passed + budget, passed)
        below, through = (np.array([np.interp(at, passed, row) for row in running]) for at in (lows, highs))
        bands = np.maximum([below, through - below, running[:, -1:] - through], 0)
        values = np.where((lows > 0) & (highs < passed[-1]), self._information(*bands), -np.inf)
        best = int(values.argmax())
        if values[best] == -np.inf:
            return None

        low_is_split, edge = divmod(best, len(passed))
        cut = lows[best] if low_is_split else highs[best]
        split = int(np.searchsorted(passed, cut, side="right")) - 1
        ranks = np.arange(len(ranked))
        band = np.ones(len(self.levels), dtype=np.intp)
        band[ranked] = (ranks >= edge).astype(np.intp) + (ranks > split)
        return self._split(band, ranked[split], cut - passed[split])

    def _split(self, band: Ints, cell: int, staying: float) -> Regions:
        """Leaves the mass `staying` of one cell in its band and moves the rest to the next band."""
        before, after = band[max(cell - 1, 0)], band[min(cell + 1, len(band) - 1)]
        stays_left = before < after or (before == after and self.direction > 0)
        start, end = self.grid.edges[cell : cell + 2]

        def surplus(x: float) -> float:
            interval = np.array([start, x] if stays_left else [x, end])
            return float(self.mixture.masses(interval)[:, 1].sum() - staying)

        if surplus(start) * surplus(end) <= 0:
            inside = brentq(surplus, start, end, xtol=1e-15 * (end - start))
        else:
            inside = end if stays_left else start
        decisions = np.where(np.isnan(self.levels), UNDECIDED, _DECISION_OF_BAND[band])
        decisions = np.insert(decisions, cell + stays_left, _DECISION_OF_BAND[band[cell] + 1])
        return merge_intervals(np.insert(self.grid.edges[1:-1], cell, inside), decisions)

    def polished(self, regions: Regions, budget: float | None = None) -> Regions:
        """Moves each boundary to where its two decisions gain alike, rejecting exactly `budget` if given.

        A boundary at a jump stays, since the objective has a corner there.
        """
        boundaries, decisions = regions
        free = ~np.isin(boundaries, self.grid.jumps) & self.mixture.posterior(boundaries).any(axis=0)
        left, right = decisions[:-1][free], decisions[1:][free]
        rejecting = (left == REJECT).astype(np.float64) - (right == REJECT)
        if not free.any() or (budget is not None and not rejecting.any()):
            return regions
        cells = np.searchsorted(self.grid.edges[1:-1], boundaries[free])
        scale = 100 * np.diff(self.grid.edges)[cells]

        def moved(unknowns: Floats) -> Floats:
            # Unknowns start at 1, not 0, because the solver's steps and tolerance are relative.
            result = boundaries.copy()
            result[free] += (unknowns[: len(scale)] - 1) * scale
            return result

        def residuals(unknowns: Floats) -> Floats:
            at = moved(np.nan_to_num(unknowns))
            joint = np.maximum(self.mixture.joint(np.sort(at), decisions), 1e-300)
            gain = np.log(joint / joint.sum(axis=0)) - np.log(self.mixture.priors)[:, None]
            if self.goal.accepted_only:
                gain[:, REJECT] = 0
            slopes: Floats = (self.mixture.posterior(at[free]) * (gain[:, left] - gain[:, right])).sum(axis=0)
            if budget is None:
                return slopes
            # The part of the slopes that the budget's Lagrange multiplier cannot explain, and the overspend.
            unexplained = slopes - rejecting * (slopes @ rejecting) / (rejecting @ rejecting)
            return np.asarray(unexplained + rejecting * (joint[:, REJECT].sum() - budget))

        result = moved(root(residuals, np.ones(len(scale)), tol=1e-14).x), decisions
        in_order = np.isfinite(result[0]).all() and (np.diff(result[0]) > 0).all()
        return result if in_order and self.value(result) >= self.value(regions) * (1 - _TIE) else regions
