//! KL divergence, for rows of probabilities and of logits.
//!
//! The plain algorithm takes the softmax of both rows if they are logits, and then:
//!
//! ```text
//! KL = Σ p (ln p - ln q)
//! ```
//!
//! The terms have both signs and nearly cancel, so accuracy needs as much care as speed:
//!
//! - For probabilities, one logarithm of p / q is both quicker and more exact than two logarithms. The
//!   same pass makes the quick check of both rows, so they are read from memory once. Only a row that
//!   fails it is read again.
//! - For logits, no probability is formed. The two sums of exponentials and the weighted gaps between
//!   the logits come from one pass, and the row takes a single logarithm.
//! - The sums are `tight`: they are added in shorter runs, since their errors are not small beside their
//!   difference.
//! - A row whose terms cancel too far, or whose ratio overflows, is left to the scalar path. The
//!   exception is a class that p allows and q rules out. That is common under masks, so one more pass
//!   finds it and gives infinity.

use fearless_simd::prelude::*;

use super::logits::{MASKED, maximum};
use super::probabilities::{Check, as_read};
use crate::simd::{Real, Vector, exp, half_ln_of_normal, keep, ln};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, TARGETS};

/// With a and b the shifted logits of p and q: KL = Σ exp(a) (a - b) / Zp + ln(Zq / Zp).
#[derive(Clone, Copy)]
pub struct LogitDivergence;

impl Kernel for LogitDivergence {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let (top_p, top_q) = (maximum(rows, TARGETS), maximum(rows, SCORES));
        let mut widest = rows.splat(0.0);
        let pass = Pass { tight: true, ..Pass::over([(TARGETS, MASKED), (SCORES, MASKED)], Fetch::Next) };
        let [sum_p, sum_q, moment] = rows.sum(
            pass,
            #[inline(always)]
            |[sum_p, sum_q, moment], [p, q]| {
                let (a, b) = (p - top_p, q - top_q);
                let gap = keep::<S, T>(p.simd_gt(T::of(MASKED)), a - b);
                widest = widest.max(gap);
                let weight = exp::<S, T>(a).value();
                *sum_p += weight;
                *moment = weight.mul_add(gap, *moment);
                *sum_q = exp::<S, T>(b).add_to(*sum_q);
            },
        );
        let (mean_gap, ratio) = (moment / sum_p, sum_q / sum_p);
        let divergence = mean_gap + ln::<S, T>(ratio);
        // The error is relative to the two terms, so they must not cancel much. And a weight that
        // was flushed to 0 must not have had a gap large enough to make up for it.
        let sound = mean_gap.abs().simd_le(divergence.mul_add(T::of(8.0), T::of(1.0)))
            & (ratio + mean_gap).is_finite()
            & rows.everywhere(widest.simd_lt(T::of(1e20)));
        let mut figures = Figures::new(keep::<S, T>(divergence.simd_gt(T::of(0.0)), divergence), sound);
        if sound.any_false() {
            let unexpected = rows.any(
                pass.operands,
                #[inline(always)]
                |[p, q]| p.simd_gt(T::of(MASKED)) & q.simd_eq(T::of(MASKED)),
            );
            figures.loss = (unexpected & ratio.is_finite()).select(rows.splat(f64::INFINITY), figures.loss);
        }
        figures
    }
}

/// Σ p ln(p / q).
#[derive(Clone, Copy)]
pub struct ProbabilityDivergence(pub Check);

/// Adds half of p ln(p / q) to `sum`, and keeps the largest ratio.
#[inline(always)]
fn add_term<S: Simd, T: Real>(
    sum: &mut Vector<S, T>,
    steepest: &mut Vector<S, T>,
    [p, q]: [Vector<S, T>; 2],
) {
    // This floor also replaces 0 / 0. Only a p that is 0 or subnormal meets it, and that term is negligible.
    let (ratio, floor) = (p / q, Vector::<S, T>::splat(p.token(), T::of(T::SMALLEST_NORMAL)));
    // Only x86's maximum gives its second operand in place of a NaN.
    let ratio = if cfg!(target_arch = "x86_64") {
        ratio.max(floor)
    } else {
        ratio.simd_gt(floor).select(ratio, floor)
    };
    *steepest = steepest.max(ratio);
    *sum = p.mul_add(half_ln_of_normal::<S, T>(ratio), *sum);
}

impl Kernel for ProbabilityDivergence {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let (mut top, mut steepest) = (rows.no_bits(), rows.splat(0.0));
        let pass = Pass { tight: true, ..Pass::over([(TARGETS, 0.0), (SCORES, 0.0)], Fetch::Ahead) };
        let [mut half, sum_p, sum_q] = rows.sum(
            pass,
            #[inline(always)]
            |[half, sum_p, sum_q], [p, q]| {
                top = top.max(p.to_bits().max(q.to_bits()));
                *sum_p += p;
                *sum_q += q;
                add_term::<S, T>(half, &mut steepest, [p, q]);
            },
        );
        let mut sound = self.0.passes_as_stored(rows, top, sum_p) & self.0.is_near_one::<S, T>(sum_q);
        if sound.any_false() {
            sound |= self.0.passes(rows, TARGETS) & self.0.passes(rows, SCORES);
            steepest = rows.splat(0.0);
            [half] = rows.sum(
                Pass { fetch: Fetch::Nothing, ..pass },
                #[inline(always)]
                |[half], [p, q]| {
                    add_term::<S, T>(half, &mut steepest, [as_read::<S, T>(p), as_read::<S, T>(q)])
                },
            );
        }
        let moderate = rows.everywhere(steepest.simd_lt(T::of(1e30)));
        let mut figures = Figures::new(keep::<S, T>(half.simd_gt(T::of(0.0)), half + half), sound & moderate);
        if moderate.any_false() {
            let unexpected = rows.any(
                pass.operands,
                #[inline(always)]
                |[p, q]| p.simd_gt(T::of(0.0)) & q.simd_le(T::of(0.0)),
            );
            figures.loss = (sound & unexpected).select(rows.splat(f64::INFINITY), figures.loss);
        }
        figures
    }
}
