//! One threshold: the limits that rejecting harms are tested upwards from -inf, and the others downwards.

use super::line::{Counted, Line};
use super::{Guarantee, grid, group};
use crate::rules::limited::ladder::Ladder;
use crate::rules::scale::key;
use crate::rules::{Decided, Figure, Limit, Terms};
use crate::{Result, memory};

const GRID_STEPS: usize = 1024;

/// The best certified threshold, if there is one. The rows have no weights.
///
/// `may_come_rejected` says that a decision could be a reject already, even if none of these is.
pub fn fit_guaranteed_confidence(
    rows: Decided,
    may_come_rejected: bool,
    terms: Terms,
    guarantee: Guarantee,
) -> Result<Option<f64>> {
    let ladder = Ladder::new(rows)?;
    let pilot = Ladder::new(Decided {
        truth: &guarantee.pilot_of(rows.truth)?,
        decisions: &guarantee.pilot_of(rows.decisions)?,
        confidence: &guarantee.pilot_of(rows.confidence)?,
        ..rows
    })?;
    let never_rejects = terms.forbid_rejects(rows.classes);
    let mut grid = vec![f64::NEG_INFINITY];
    if !never_rejects {
        let knots = memory::collect(pilot.keys().map(|key| (key, 1.0)))?;
        grid = grid::thresholds(&knots, GRID_STEPS.min(rows.truth.len()))?;
    }

    let is_certain =
        |limit: Limit, place| limit.figure == Figure::RejectRate && place == 0 && !may_come_rejected;
    let is_harmed = |limit: Limit| matches!(limit.figure, Figure::RejectRate | Figure::Recall(_));
    let groups = [true, false].map(|upwards| {
        let is_chosen = |limit| is_harmed(limit) == upwards && !(never_rejects && is_certain(limit, 0));
        (upwards, group(terms.limits, is_chosen))
    });
    let groups: Vec<_> = groups.into_iter().filter(|(_, limits)| !limits.is_empty()).collect();

    let mut passes = vec![0; grid.len()];
    for (upwards, limits) in &groups {
        let mut counted = memory::with_capacity(grid.len() * limits.len())?;
        let (mut of_all, mut of_pilot) = (ladder.foot()?, pilot.foot()?);
        for (place, &threshold) in grid.iter().enumerate() {
            ladder.climb_to(&mut of_all, key(threshold))?;
            pilot.climb_to(&mut of_pilot, key(threshold))?;
            counted.extend(limits.iter().map(|&limit| {
                let count = Counted::new(of_all.share(limit.figure), of_pilot.share(limit.figure));
                Counted { tested: count.tested.filter(|_| !is_certain(limit, place)), ..count }
            }));
        }
        let place = |rule: usize| if *upwards { rule } else { grid.len() - 1 - rule };
        let (level, scale) = (guarantee.doubt / groups.len() as f64, guarantee.scale(rows.truth.len()));
        let line = Line { limits, level, scale, rules: grid.len() };
        for rule in line.certified(|rule, limit| counted[place(rule) * limits.len() + limit])? {
            passes[place(rule)] += 1;
        }
    }

    let certified = grid.iter().zip(passes).filter(|&(_, passes)| passes == groups.len());
    let certified: Vec<f64> = certified.map(|(&threshold, _)| threshold).collect();
    ladder.best(terms, |below, above| {
        let next = certified.partition_point(|&threshold| Some(key(threshold)) <= below);
        certified.get(next).copied().filter(|&threshold| Some(key(threshold)) <= above)
    })
}
