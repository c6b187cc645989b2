//! Two classes under limits: branch and bound over all pairs of cuts.
//!
//! A box of pairs is dropped when even its best corner breaks a limit or cannot beat the best rule so far.
//! Nothing is dropped for its merit until a rule has been found, so "no rule" is always exact.

use super::appraiser::{Appraiser, Merit};
use super::terms::Terms;
use crate::Result;
use crate::rules::pace::Pace;
use crate::rules::roc::{Cut, Roc};
use crate::rules::scale::key;
use crate::rules::span::{Span, split, trimmed};
use crate::rules::{Bands, hull};

/// Each pass skips what cannot gain this much, and leaves the next a better rule to prune against. The
/// last of them bounds the loss where the exact pass, which follows, runs out of splits.
const SLACKS: [f64; 3] = [3e-2, 3e-3, 3e-4];

/// The best ordered rule, or None if none keeps to the limits. Both classes must occur.
pub fn fit_limited_bands(
    truth: &[u32],
    scores: &[f64],
    weights: Option<&[f64]>,
    terms: Terms,
) -> Result<Option<Bands>> {
    let roc = Roc::new(truth, scores, weights)?;
    let Some([low, high]) = best_cuts(&roc, terms)? else { return Ok(None) };
    Ok(Some(Bands { low: roc.threshold(low), high: roc.threshold(high), auc: hull::area(&roc)? }))
}

pub fn best_cuts(roc: &Roc, terms: Terms) -> Result<Option<[Cut; 2]>> {
    let mut cuts = roc.cuts()?;
    // No threshold lies above an infinite score.
    if roc.key_below(roc.end()) == Some(key(f64::INFINITY)) {
        cuts.pop();
    }
    let whole = Span { first: 0, last: cuts.len() - 1 };
    let appraiser = Appraiser::new(roc, terms)?;
    let mut search =
        Search { appraiser, cuts: &cuts, best: None, slack: 0.0, splits_left: 0, pace: Pace::default() };
    let passes = SLACKS.into_iter().map(|slack| (slack, usize::MAX)).chain([(0.0, whole.exact_splits())]);
    for pass in passes {
        (search.slack, search.splits_left) = pass;
        search.explore(search.appraised((whole, whole)))?;
        if search.best.is_none() {
            break;
        }
    }
    Ok(search.best.map(|(cuts, _)| cuts))
}

/// Low cuts, high cuts, and the most that a pair of them can be worth.
type Pairs = (Span, Span, Merit);

struct Search<'a> {
    appraiser: Appraiser<'a>,
    cuts: &'a [Cut],
    best: Option<([Cut; 2], Merit)>,
    slack: f64,
    splits_left: usize,
    pace: Pace,
}

impl Search<'_> {
    fn appraised(&self, (lows, highs): (Span, Span)) -> Option<Pairs> {
        let (lows, highs) = trimmed(lows, highs)?;
        let ends = |span: Span| [self.cuts[span.first], self.cuts[span.last]];
        let merit = if lows.steps() == 0 && highs.steps() == 0 {
            self.appraiser.merit(self.cuts[lows.first], self.cuts[highs.first])
        } else {
            self.appraiser.prospect(ends(lows), ends(highs))
        };
        Some((lows, highs, merit?))
    }

    fn explore(&mut self, pairs: Option<Pairs>) -> Result<()> {
        let Some((lows, highs, merit)) = pairs else { return Ok(()) };
        if self.splits_left == 0
            || self.best.is_some_and(|(_, best)| !self.appraiser.beats(merit, best, self.slack))
        {
            return Ok(());
        }
        if lows.steps() == 0 && highs.steps() == 0 {
            self.best = Some(([self.cuts[lows.first], self.cuts[highs.first]], merit));
            return Ok(());
        }
        self.splits_left -= 1;
        self.pace.did(1)?;
        let [a, b] = split(self.appraiser.roc, self.cuts, lows, highs).map(|half| self.appraised(half));
        let is_b_better = a.zip(b).is_some_and(|(a, b)| self.appraiser.beats(b.2, a.2, 0.0));
        let (first, second) = if is_b_better { (b, a) } else { (a, b) };
        self.explore(first)?;
        self.explore(second)
    }
}
