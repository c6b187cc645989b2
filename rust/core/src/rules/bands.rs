//! Two classes: the best ordered rule of three bands (first class, reject, second class).

use super::limited::bands::best_cuts_within_budget;
use super::roc::{Bands, Roc};
use super::{Goal, hull, judge::Judge, mass::allowance, scale::key};
use crate::Result;

/// The best ordered rule; of equally good ones, the one that rejects least. Both classes must occur.
/// Beside it comes the single threshold that makes the fewest errors, which the same hull gives.
pub fn fit_bands(truth: &[u32], scores: &[f64], weights: Option<&[f64]>, goal: Goal) -> Result<(Bands, f64)> {
    let roc = Roc::new(truth, scores, weights)?;
    let judge = Judge::new(&roc, goal.objective);
    let (vertices, auc) = hull::vertices_and_area(&roc)?;
    let allowed = allowance(roc.mass(Roc::START, roc.end()), goal.max_reject_rate);

    let single = hull::best_single_cut(&judge, &vertices)?;
    let best = if allowed > 0 { hull::best_pair(&judge, &vertices, single)? } else { single };
    // Under a budget that binds, the best cuts may lie off the hull.
    let [mut low, mut high] = match best.rejected <= allowed {
        true => [best.low, best.high],
        false => best_cuts_within_budget(&roc, goal, single.low)?,
    };
    // No threshold lies above an infinite score. Only a rule that tells nothing would need one, and
    // deciding the second class throughout tells as little.
    if high == roc.end() && roc.key_below(high) == Some(key(f64::INFINITY)) {
        (low, high) = (Roc::START, Roc::START);
    }
    let most_accurate =
        vertices.iter().copied().min_by_key(|&cut| roc.errors(cut, cut)).unwrap_or(Roc::START);
    Ok((Bands { low: roc.threshold(low), high: roc.threshold(high), auc }, roc.threshold(most_accurate)))
}
