//! Under a reject budget the best cuts may lie off the hull: branch and bound over the whole path.

use super::judge::{Best, Judge, TIE};
use super::mass::Mass;
use super::pace::Pace;
use super::roc::Cut;
use super::span::{Span, split, trimmed};
use crate::Result;

/// Once its exact splits are spent, the search skips whatever cannot gain this much NI.
const SLACK: f64 = 5e-5;
/// How many evenly spread cuts are tried first, to have a good rule to prune against.
const SEEDS: usize = 512;

/// The best of `best` and all ordered pairs of cuts that reject at most `allowed`.
pub fn best_pair(judge: &Judge, vertices: &[Cut], allowed: Mass, best: Best) -> Result<Best> {
    let cuts = &judge.roc.cuts()?[..];
    let whole = Span { first: 0, last: cuts.len() - 1 };
    let mut search =
        Search { judge, cuts, allowed, best, exact_splits: whole.exact_splits(), pace: Pace::default() };
    let spread = cuts.iter().step_by(cuts.len().div_ceil(SEEDS));
    for &cut in spread.chain(vertices.iter().step_by(vertices.len().div_ceil(SEEDS))) {
        search.spend_budget_beside(cut);
    }
    search.explore(search.bounded((whole, whole)))?;
    Ok(search.best)
}

/// All pairs of a low cut from one span and a high cut from another.
#[derive(Clone, Copy)]
struct Pairs {
    lows: Span,
    highs: Span,
    /// No pair within the budget is worth more; -inf if there is none.
    bound: f64,
    least_rejected: Mass,
}

struct Search<'a> {
    judge: &'a Judge<'a>,
    cuts: &'a [Cut],
    allowed: Mass,
    best: Best,
    exact_splits: usize,
    pace: Pace,
}

impl Search<'_> {
    fn offer(&mut self, low: Cut, high: Cut) {
        self.best.offer(self.judge.roc, self.judge.ordered(low, high));
    }

    /// Tries the widest reject bands that start and that end at `cut`.
    fn spend_budget_beside(&mut self, cut: Cut) {
        let fits = |low, high| self.judge.roc.mass(low, high) <= self.allowed;
        let lowest = self.cuts.partition_point(|&low| low < cut && !fits(low, cut));
        let highest = self.cuts.partition_point(|&high| high <= cut || fits(cut, high)) - 1;
        self.offer(self.cuts[lowest], cut);
        self.offer(cut, self.cuts[highest]);
    }

    fn bounded(&self, (lows, highs): (Span, Span)) -> Pairs {
        let empty = Pairs { lows, highs, bound: f64::NEG_INFINITY, least_rejected: 0 };
        let Some((lows, highs)) = trimmed(lows, highs) else { return empty };
        let mut pairs = Pairs { lows, highs, ..empty };
        if lows.last < highs.first {
            pairs.least_rejected = self.judge.roc.mass(self.cuts[lows.last], self.cuts[highs.first]);
        }
        if pairs.least_rejected <= self.allowed {
            let ends = |span: Span| [self.cuts[span.first], self.cuts[span.last]];
            pairs.bound = self.judge.bound(ends(lows), ends(highs));
        }
        pairs
    }

    fn is_hopeless(&self, pairs: Pairs) -> bool {
        let gain = pairs.bound - self.best.value;
        if self.exact_splits == 0 {
            return gain <= SLACK;
        }
        gain < -TIE || (gain <= TIE && pairs.least_rejected >= self.best.rejected)
    }

    fn explore(&mut self, pairs: Pairs) -> Result<()> {
        let Pairs { lows, highs, .. } = pairs;
        if self.is_hopeless(pairs) {
            return Ok(());
        }
        if lows.steps() == 0 && highs.steps() == 0 {
            self.offer(self.cuts[lows.first], self.cuts[highs.first]);
            return Ok(());
        }
        self.exact_splits = self.exact_splits.saturating_sub(1);
        self.pace.did(1)?;
        let [a, b] = split(self.judge.roc, self.cuts, lows, highs).map(|half| self.bounded(half));
        let (first, second) = if a.bound >= b.bound { (a, b) } else { (b, a) };
        self.explore(first)?;
        self.explore(second)
    }
}
