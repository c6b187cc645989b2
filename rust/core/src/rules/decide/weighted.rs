//! The first class with the largest weight × probability, rejected if that probability is below its threshold.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::{Scores, UNSURE};
use crate::array::View;
use crate::kernels::check::{Check, as_read};
use crate::kernels::logits::{MASKED, maximum};
use crate::simd::{Real, exp};
use crate::sweep::{CLASS_WEIGHTS, Fetch, Figures, Kernel, Pass, SCORES, Sweep, TARGETS};
use crate::{Result, memory};

/// Two float64 softmaxes differ by less than this share of a probability, or else by less than `UNDERFLOW`.
const RELATIVE_ERROR: f64 = 1e-12;
const UNDERFLOW: f64 = 1e-300;

#[derive(Debug)]
pub struct WeightedClasses {
    weights: Vec<f64>,
    thresholds: Vec<f64>,
    /// 0, -1, -2 and so on. A kernel does not know which column a lane holds, and the first is the largest.
    ranks: Vec<f64>,
    /// What underflow can do to a weight × probability.
    slack: f64,
}

impl WeightedClasses {
    /// There is a threshold for each weight, and the weights are finite and above 0.
    pub fn new(weights: Vec<f64>, thresholds: Vec<f64>) -> Result<Self> {
        let ranks = memory::collect((0..weights.len()).map(|class| -(class as f64)))?;
        let slack = UNDERFLOW * weights.iter().copied().fold(1.0, f64::max);
        Ok(Self { weights, thresholds, ranks, slack })
    }

    pub(super) fn decide(&self, scores: &Scores, columns: &mut [u32]) {
        let (classes, from_logits) = (self.weights.len(), scores.from_logits);
        let [ranks, weights] = [&self.ranks, &self.weights]
            .map(|row| View::from_slice("", row, &[classes]).repeated(scores.all.len()));
        let kernel = Strongest { check: Check::new(classes, true), from_logits, slack: self.slack };
        scores.sweep::<f64>(kernel, [Some(&ranks), Some(&weights)], |found| {
            for ((column, &p), &class) in columns.iter_mut().zip(&found.loss.0).zip(&found.highest.0) {
                let class = (class as usize).min(classes - 1);
                let doubt = if from_logits { RELATIVE_ERROR * p + UNDERFLOW } else { 0.0 };
                let otherwise =
                    select_unpredictable(p + doubt < self.thresholds[class], classes as u32, UNSURE);
                *column = select_unpredictable(p - doubt >= self.thresholds[class], class as u32, otherwise);
            }
        });
    }
}

/// Its loss is the probability of the strongest class.
#[derive(Clone, Copy)]
struct Strongest {
    check: Check,
    from_logits: bool,
    slack: f64,
}

impl Kernel for Strongest {
    const DECIDES: bool = true;
    // Three operands are too many to transpose in wider rows.
    const NARROW_UP_TO: usize = 24;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let (from_logits, none) = (self.from_logits, rows.splat(MASKED));
        let top = if from_logits { maximum(rows, SCORES) } else { none };
        // Each lane's strongest class so far, and the strength of the next.
        let [mut strongest, mut rank, mut share, mut next] = [none; 4];
        let nothing = if from_logits { MASKED } else { 0.0 };
        let [total] = rows.sum(
            Pass::over([(SCORES, nothing), (TARGETS, MASKED), (CLASS_WEIGHTS, 0.0)], Fetch::Next),
            #[inline(always)]
            |[total], [score, own_rank, weight]| {
                let p = if from_logits { exp::<S, T>(score - top).value() } else { as_read::<S, T>(score) };
                let (strength, is_stronger) = (p * weight, (p * weight).simd_gt(strongest));
                (rank, share) = (is_stronger.select(own_rank, rank), is_stronger.select(p, share));
                (next, strongest) = (next.max(strongest.min(strength)), strongest.max(strength));
                *total += p;
            },
        );
        let best = rows.largest(strongest);
        let first = rows.largest(strongest.simd_eq(best).select(rank, none));
        let is_first = rank.simd_eq(first);
        let share = rows.largest(is_first.select(share, none));
        if !from_logits {
            return Figures { highest: -first, ..Figures::new(share, self.check.passes(rows, SCORES)) };
        }
        let rival = rows.largest(is_first.select(next, strongest));
        let doubt = best * T::of(RELATIVE_ERROR) + total * T::of(self.slack);
        // NaN, +inf and a row with no finite logit all make the total NaN.
        Figures { highest: -first, ..Figures::new(share / total, (best - rival).simd_gt(doubt)) }
    }
}
