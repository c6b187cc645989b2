//! Tests a line of rules in a fixed order, from the safest to the boldest.
//!
//! A few rules each start with a part of the line's level. A rule that passes hands all that it has to the
//! next, and one that fails hands on nothing.

use crate::rules::limited::terms::{Figure, Limit, Share};
use crate::{Result, interrupt};

/// The first start expects this many times the rows that a flawless rule would need, and each later start
/// this many times the rows of the one before.
const GROWTH: f64 = 1.7;
/// A start is taken to pass if its share lies this many standard errors within the limit.
const CLEAR_PASS: f64 = 1.645;

/// One rule's count for one limit.
#[derive(Clone, Copy)]
pub struct Counted {
    pub pilot: Share,
    /// None where the rule meets the limit whatever the rows are.
    pub tested: Option<Share>,
}

impl Counted {
    pub fn new(all: Share, pilot: Share) -> Self {
        Self { pilot, tested: Some(all.without(pilot)) }
    }
}

/// Limits that are tested together, at one level.
pub struct Line<'a> {
    pub limits: &'a [Limit],
    pub level: f64,
    /// Tested rows for each pilot row.
    pub scale: f64,
    pub rules: usize,
}

impl Line<'_> {
    /// The places of the rules that pass. `count` is given a rule's place and a limit's.
    pub fn certified(&self, count: impl Fn(usize, usize) -> Counted) -> Result<Vec<usize>> {
        let starts = self.starts(|rule, limit| count(rule, limit).pilot);
        let total: f64 = starts.iter().map(|start| start.1).sum();
        let (mut passed, mut level) = (Vec::new(), 0.0);
        for rule in 0..self.rules {
            interrupt::check()?;
            if let Some((_, weight)) = starts.iter().find(|start| start.0 == rule) {
                level += self.level * weight / total;
            }
            let passes = |(place, limit): (usize, &Limit)| {
                count(rule, place).tested.is_none_or(|share| p_value(share, limit.tolerance()) <= level)
            };
            if level > 0.0 && self.limits.iter().enumerate().all(passes) {
                passed.push(rule);
            } else {
                level = 0.0;
            }
        }
        Ok(passed)
    }

    /// A share of a fixed set of rows is safest at the first rule. But a share of the accepted rows is of too
    /// few there to pass, so its starts are spread over the rules by how many rows the pilot expects.
    ///
    /// Each start comes with a weight. Level is wasted on one that fails, so the weight falls quickly with
    /// the pilot's chance of passing, and it rises with the rows accepted. Any weights would keep the proof.
    fn starts(&self, pilot: impl Fn(usize, usize) -> Share) -> Vec<(usize, f64)> {
        let ripeness = |rule: usize| {
            let of_accepted =
                self.limits.iter().enumerate().filter(|(_, limit)| {
                    matches!(limit.figure, Figure::SelectiveRisk | Figure::Precision(_))
                });
            let ratios = of_accepted.map(|(place, limit)| {
                let needed = libm::log(self.level) / libm::log1p(-limit.tolerance());
                pilot(rule, place).among as f64 * self.scale / needed
            });
            ratios.fold(f64::INFINITY, f64::min)
        };
        let (mut starts, mut reached) = (Vec::new(), 1.0);
        for rule in 0..self.rules {
            let (ripeness, is_last) = (ripeness(rule), rule + 1 == self.rules);
            if ripeness > GROWTH * reached || (is_last && (starts.is_empty() || ripeness > reached)) {
                let limits = self.limits.iter().enumerate();
                let chances = limits.map(|(place, limit)| self.chance(pilot(rule, place), limit.tolerance()));
                starts.push((rule, chances.fold(1.0, f64::min).powi(2) * ripeness.clamp(1.0, 1e12)));
                reached = ripeness;
            }
        }
        starts
    }

    /// A rough chance, never 0, that a rule with this count in the pilot passes on the other rows.
    fn chance(&self, pilot: Share, tolerance: f64) -> f64 {
        let rows = (pilot.among as f64).max(1.0);
        let room = tolerance - (pilot.bad as f64 + tolerance / 2.0) / (rows + 1.0);
        let variance = tolerance * (1.0 - tolerance) / rows;
        let of_tested = variance / self.scale;
        let z = (room - CLEAR_PASS * of_tested.sqrt()) / (variance + of_tested).sqrt();
        (libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0).max(1e-9)
    }
}

/// The chance of so few bad rows if each were bad with probability `tolerance`: the exact binomial tail.
/// It is given as 1 from the mean up, where it is too large to be of use.
pub fn p_value(share: Share, tolerance: f64) -> f64 {
    let (bad, rows) = (share.bad as f64, share.among as f64);
    if bad >= rows * tolerance {
        return 1.0;
    }
    let ways = libm::lgamma(rows + 1.0) - libm::lgamma(bad + 1.0) - libm::lgamma(rows - bad + 1.0);
    let last = libm::exp(ways + bad * libm::log(tolerance) + (rows - bad) * libm::log1p(-tolerance));
    let (mut sum, mut term, mut count) = (1.0, 1.0, bad);
    while count > 0.0 && term > 1e-17 * sum {
        term *= count * (1.0 - tolerance) / ((rows - count + 1.0) * tolerance);
        sum += term;
        count -= 1.0;
    }
    last * sum
}
