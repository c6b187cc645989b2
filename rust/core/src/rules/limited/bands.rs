//! Two classes under limits: branch and bound over all pairs of cuts.
//!
//! A box of pairs is dropped when even its best corner breaks a limit or cannot beat the best rule so far.
//! Nothing is dropped for its merit until a rule has been found, so "no rule" is always exact.

use super::appraiser::{Appraiser, Merit};
use super::span::{Span, split, trimmed};
use super::terms::{Aim, Figure, Limit, Terms};
use crate::Result;
use crate::rules::mass::{Mass, allowance};
use crate::rules::pace::Pace;
use crate::rules::roc::{Bands, Cut, Roc};
use crate::rules::scale::key;
use crate::rules::{Goal, hull};

/// Each pass skips what cannot gain this much, and leaves the next a better rule to prune against. The
/// last of them bounds the loss where the exact pass, which follows, runs out of splits.
const SLACKS: [f64; 3] = [3e-2, 3e-3, 3e-4];
/// The same bound under a budget alone, which is promised a rule within 1e-4 of the best.
const BUDGET_SLACK: f64 = 5e-5;
/// The widest bands beside so many evenly spread cuts are tried, as the best band often spends the whole budget.
const SEEDS: usize = 512;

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
    let mut search = Search::new(roc, terms)?;
    for slack in SLACKS {
        search.pass(slack, usize::MAX)?;
        if search.best.is_none() {
            return Ok(None);
        }
    }
    search.pass(0.0, search.whole().exact_splits())?;
    Ok(search.best.map(|(cuts, _)| cuts))
}

/// The most informative rule within a budget. It is no worse than the one that cuts only at `single`.
///
/// With a good rule to start from, the exact pass nearly always ends, so here it comes first.
pub fn best_cuts_within_budget(roc: &Roc, goal: Goal, single: Cut) -> Result<[Cut; 2]> {
    let limits = &[Limit { figure: Figure::RejectRate, bound: goal.max_reject_rate }];
    let mut search = Search::new(roc, Terms { aim: Aim::Information(goal.objective), limits })?;
    search.offer(single, single);
    search.offer_widest_bands(allowance(roc.mass(Roc::START, roc.end()), goal.max_reject_rate));
    search.pass(0.0, search.whole().exact_splits())?;
    if search.splits_left == 0 {
        search.pass(BUDGET_SLACK, usize::MAX)?;
    }
    Ok(search.best.map_or([single; 2], |(cuts, _)| cuts))
}

/// Low cuts, high cuts, and the most that a pair of them can be worth.
type Pairs = (Span, Span, Merit);

struct Search<'a> {
    appraiser: Appraiser<'a>,
    cuts: Vec<Cut>,
    best: Option<([Cut; 2], Merit)>,
    slack: f64,
    splits_left: usize,
    pace: Pace,
}

impl<'a> Search<'a> {
    fn new(roc: &'a Roc, terms: Terms<'a>) -> Result<Self> {
        let mut cuts = roc.cuts()?;
        // No threshold lies above an infinite score.
        if roc.key_below(roc.end()) == Some(key(f64::INFINITY)) {
            cuts.pop();
        }
        let appraiser = Appraiser::new(roc, terms)?;
        Ok(Self { appraiser, cuts, best: None, slack: 0.0, splits_left: 0, pace: Pace::default() })
    }

    fn whole(&self) -> Span {
        Span { first: 0, last: self.cuts.len() - 1 }
    }

    fn pass(&mut self, slack: f64, splits: usize) -> Result<()> {
        (self.slack, self.splits_left) = (slack, splits);
        self.explore(self.appraised((self.whole(), self.whole())))
    }

    fn is_promising(&self, merit: Merit) -> bool {
        self.best.is_none_or(|(_, best)| self.appraiser.beats(merit, best, self.slack))
    }

    fn offer(&mut self, low: Cut, high: Cut) {
        if let Some(merit) = self.appraiser.merit(low, high).filter(|&merit| self.is_promising(merit)) {
            self.best = Some(([low, high], merit));
        }
    }

    fn offer_widest_bands(&mut self, allowed: Mass) {
        let roc = self.appraiser.roc;
        for place in (0..self.cuts.len()).step_by(self.cuts.len().div_ceil(SEEDS)) {
            let cut = self.cuts[place];
            let lowest = self.cuts[..place].partition_point(|&low| roc.mass(low, cut) > allowed);
            let highest =
                place + self.cuts[place + 1..].partition_point(|&high| roc.mass(cut, high) <= allowed);
            self.offer(self.cuts[lowest], cut);
            self.offer(cut, self.cuts[highest]);
        }
    }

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
        if self.splits_left == 0 || !self.is_promising(merit) {
            return Ok(());
        }
        if lows.steps() == 0 && highs.steps() == 0 {
            self.best = Some(([self.cuts[lows.first], self.cuts[highs.first]], merit));
            return Ok(());
        }
        self.splits_left -= 1;
        self.pace.did(1)?;
        let [a, b] = split(self.appraiser.roc, &self.cuts, lows, highs).map(|half| self.appraised(half));
        let is_b_better = a.zip(b).is_some_and(|(a, b)| self.appraiser.beats(b.2, a.2, 0.0));
        let (first, second) = if is_b_better { (b, a) } else { (a, b) };
        self.explore(first)?;
        self.explore(second)
    }
}
