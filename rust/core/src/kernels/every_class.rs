//! Cross-entropy in which every class has a term: soft targets and label smoothing, with any options.
//!
//! With a cost of min(-ln p, cap) and a weight for each class, the plain algorithm is:
//!
//! ```text
//! loss = Σ weight × ((1 - smoothing) × target + smoothing / K) × cost
//! ```
//!
//! This is the general kernel, which takes what no quicker one does, and it stays close to that formula:
//!
//! - The targets' part and the uniform part are summed apart, and `scores::settle` mixes them in
//!   float64. A tiny smoothing is then not rounded away, and against an index the first part is one cost
//!   rather than a pass.
//! - A term whose coefficient is 0 is masked rather than multiplied, because its cost may be infinite.
//! - For logits, an infinite sum means either a masked class, where it is right, or an overflow, where
//!   it is not. Only such a row gets the pass that tells which.

use fearless_simd::prelude::*;

use super::check::{Check, as_read};
use super::logits::{MASKED, Partition};
use super::probabilities;
use crate::simd::{Mask, Real, Vector, keep};
use crate::sweep::{
    CLASS_WEIGHTS, Fetch, Figures, Kernel, Pass, SCORES, Sweep, TARGETS, UNIFORM_SCALE, vouch,
};

#[derive(Clone, Copy)]
pub struct EveryClass<const FROM_LOGITS: bool> {
    pub check: Check,
    pub cap: f64,
    pub soft: bool,
    pub smoothed: bool,
    pub class_weighted: bool,
}

/// `sum` + `coefficient` × `cost`, where 0 × inf is 0.
#[inline(always)]
fn add_term<S: Simd, T: Real>(sum: &mut Vector<S, T>, coefficient: Vector<S, T>, cost: Vector<S, T>) {
    *sum = coefficient.mul_add(keep::<S, T>(coefficient.simd_gt(T::of(0.0)), cost), *sum);
}

impl<const FROM_LOGITS: bool> Kernel for EveryClass<FROM_LOGITS> {
    const WEIGHS_EVERY_CLASS: bool = true;
    const PICKS: bool = true;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        if FROM_LOGITS {
            let partition = Partition::of(rows);
            let cap = T::of(self.cap);
            let mut figures = self.weigh(
                rows,
                MASKED,
                #[inline(always)]
                |logit| partition.cost(logit).min(cap),
            );
            let mut sound = (figures.loss + figures.uniform).is_finite();
            if sound.any_false() {
                // Without huge logits nothing can have overflowed, so a class was masked.
                sound |= !rows.any(
                    [(SCORES, MASKED)],
                    #[inline(always)]
                    |[logit]| logit.is_finite() & logit.abs().simd_gt(T::of(1e20)),
                );
            }
            let sound = sound & partition.sound;
            figures.loss = vouch::<S, T>(figures.loss, sound);
            figures
        } else {
            let sound = self.check.passes(rows, SCORES);
            let mut figures = self.weigh(
                rows,
                0.0,
                #[inline(always)]
                |p| probabilities::cost::<S, T>(as_read::<S, T>(p), self.cap),
            );
            figures.loss = vouch::<S, T>(figures.loss, sound);
            figures
        }
    }
}

impl<const FROM_LOGITS: bool> EveryClass<FROM_LOGITS> {
    #[inline(always)]
    fn weigh<S: Simd, T: Real>(
        self,
        rows: &mut impl Sweep<S, T>,
        no_score: f64,
        cost: impl Fn(Vector<S, T>) -> Vector<S, T>,
    ) -> Figures<S, T> {
        let (scores, targets, weights) = ((SCORES, no_score), (TARGETS, 0.0), (CLASS_WEIGHTS, 0.0));
        let mut figures = if !self.soft {
            Figures::new(cost(rows.picked()), Mask::<S, T>::splat(rows.simd(), true))
        } else if self.class_weighted {
            let sound = self.check.passes(rows, TARGETS);
            // A tiny target times a tiny weight could underflow, and hide an infinite cost or the whole mass.
            let pass = Pass::over([scores, targets, weights], Fetch::Next);
            let [loss, mass] = rows.sum(
                pass,
                #[inline(always)]
                |[loss, mass], [score, target, weight]| {
                    let target = as_read::<S, T>(target);
                    add_term::<S, T>(
                        loss,
                        target,
                        keep::<S, T>(weight.simd_gt(T::of(0.0)), weight * cost(score)),
                    );
                    *mass = target.mul_add(weight, *mass);
                },
            );
            Figures { mass, ..Figures::new(loss, sound & mass.simd_gt(T::of(1e-12))) }
        } else {
            let sound = self.check.passes(rows, TARGETS);
            let [loss] = rows.sum(
                Pass::over([scores, targets], Fetch::Next),
                #[inline(always)]
                |[loss], [score, target]| {
                    add_term::<S, T>(loss, as_read::<S, T>(target), cost(score));
                },
            );
            Figures::new(loss, sound)
        };
        if self.smoothed {
            [figures.uniform] = rows.sum(
                Pass::over([scores, weights], Fetch::Next),
                #[inline(always)]
                |[sum], [score, weight]| {
                    add_term::<S, T>(sum, weight * T::of(UNIFORM_SCALE), cost(score));
                },
            );
        }
        figures
    }
}
