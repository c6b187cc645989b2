//! Two classes: the best ordered rule of three bands (first class, reject, second class).

use super::{Goal, budget, hull, judge::Judge, mass::allowance, roc::Roc, scale::key};
use crate::Result;

/// The first class below `low`, the second from `high` up, reject between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bands {
    pub low: f64,
    pub high: f64,
    /// The area under the ROC curve, which tells whether the scores run the right way.
    pub auc: f64,
}

/// The best ordered rule; of equally good ones, the one that rejects least. Both classes must occur.
/// Beside it comes the single threshold that makes the fewest errors, which the same hull gives.
pub fn fit_bands(truth: &[u32], scores: &[f64], weights: Option<&[f64]>, goal: Goal) -> Result<(Bands, f64)> {
    let roc = Roc::new(truth, scores, weights)?;
    let judge = Judge::new(&roc, goal.objective);
    let (vertices, auc) = hull::vertices_and_area(&roc)?;
    let allowed = allowance(roc.mass(Roc::START, roc.end()), goal.max_reject_rate);

    let mut best = hull::best_single_cut(&judge, &vertices)?;
    if allowed > 0 {
        let unbudgeted = hull::best_pair(&judge, &vertices, best)?;
        best = if unbudgeted.rejected <= allowed {
            unbudgeted
        } else {
            budget::best_pair(&judge, &vertices, allowed, best)?
        };
    }
    // No threshold lies above an infinite score. Only a rule that tells nothing would need one, and
    // deciding the second class throughout tells as little.
    if best.high == roc.end() && roc.key_below(best.high) == Some(key(f64::INFINITY)) {
        (best.low, best.high) = (Roc::START, Roc::START);
    }
    let most_accurate =
        vertices.iter().copied().min_by_key(|&cut| roc.errors(cut, cut)).unwrap_or(Roc::START);
    Ok((
        Bands { low: roc.threshold(best.low), high: roc.threshold(best.high), auc },
        roc.threshold(most_accurate),
    ))
}
