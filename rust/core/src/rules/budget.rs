//! Under a reject budget the best cuts may lie off the hull: branch and bound over the whole path.

use super::judge::{Best, Judge, TIE};
use super::mass::Mass;
use super::roc::Cut;

/// Up to this many distinct scores the search is exact, however long it takes.
const ALWAYS_EXACT: usize = 4096;
/// Beyond, it is exact until it has split this many boxes, plus one for every `CUTS_PER_SPLIT` cuts.
const EXACT_SPLITS: usize = 1 << 15;
const CUTS_PER_SPLIT: usize = 16;
/// From then on it skips whatever cannot gain this much NI.
const SLACK: f64 = 5e-5;
/// How many evenly spread cuts are tried first, to have a good rule to prune against.
const SEEDS: usize = 512;

/// The best of `best` and all ordered pairs of cuts that reject at most `allowed`.
pub fn best_pair(judge: &Judge, vertices: &[Cut], allowed: Mass, best: Best) -> Best {
    let cuts = &judge.roc.cuts()[..];
    let last = cuts.len() - 1;
    let exact_splits = if last <= ALWAYS_EXACT { usize::MAX } else { EXACT_SPLITS + last / CUTS_PER_SPLIT };
    let mut search = Search { judge, cuts, allowed, best, exact_splits };
    let spread = cuts.iter().step_by(cuts.len().div_ceil(SEEDS));
    for &cut in spread.chain(vertices.iter().step_by(vertices.len().div_ceil(SEEDS))) {
        search.spend_budget_beside(cut);
    }
    let whole = Span { first: 0, last };
    search.explore(search.bounded(whole, whole));
    search.best
}

/// A stretch of the path, both ends included.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    last: usize,
}

impl Span {
    fn steps(self) -> usize {
        self.last - self.first
    }

    fn halves(self) -> [Self; 2] {
        let middle = self.first.midpoint(self.last);
        [Self { last: middle, ..self }, Self { first: middle + 1, ..self }]
    }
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

    fn bounded(&self, mut lows: Span, mut highs: Span) -> Pairs {
        lows.last = lows.last.min(highs.last);
        highs.first = highs.first.max(lows.first);
        let mut pairs = Pairs { lows, highs, bound: f64::NEG_INFINITY, least_rejected: 0 };
        if lows.first > lows.last {
            return pairs;
        }
        if lows.last < highs.first {
            pairs.least_rejected = self.judge.roc.mass(self.cuts[lows.last], self.cuts[highs.first]);
        }
        if pairs.least_rejected <= self.allowed {
            // No cut in a span beats the one that would put all of its first class below its second.
            let corner = |span: Span| [self.cuts[span.last][0], self.cuts[span.first][1]];
            pairs.bound = self.judge.ordered(corner(lows), corner(highs)).2;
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

    fn explore(&mut self, pairs: Pairs) {
        let Pairs { lows, highs, .. } = pairs;
        if self.is_hopeless(pairs) {
            return;
        }
        if lows.steps() == 0 && highs.steps() == 0 {
            return self.offer(self.cuts[lows.first], self.cuts[highs.first]);
        }
        self.exact_splits = self.exact_splits.saturating_sub(1);
        let [a, b] = if self.is_wider(lows, highs) {
            lows.halves().map(|half| self.bounded(half, highs))
        } else {
            highs.halves().map(|half| self.bounded(lows, half))
        };
        let (first, second) = if a.bound >= b.bound { (a, b) } else { (b, a) };
        self.explore(first);
        self.explore(second);
    }

    /// By mass, which is what makes a bound loose: with weights, a few cuts can hold most of it.
    fn is_wider(&self, span: Span, other: Span) -> bool {
        let mass = |span: Span| self.judge.roc.mass(self.cuts[span.first], self.cuts[span.last]);
        mass(span) >= mass(other)
    }
}
