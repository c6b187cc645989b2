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
//! - Float32 rows miss a sum of 1 by about 1e-7, and that alone moves the plain sum by as much. So they add
//!   up p ln(p / q) - p + q, whose terms are never negative. `SumRounding` then says how much of Σ p - Σ q
//!   is more than rounding, and goes back in.
//! - For logits, no probability is formed. In `ordinary`, the two sums of exponentials and the weighted
//!   gaps between the logits come from one pass, and the row takes a single logarithm.
//!   A wide float32 row first tries `paired`, which needs no search for the highest logits.
//! - Those sums are `tight`: they are added in shorter runs, since their errors are not small beside
//!   their difference.
//! - In float32 that still leaves an error near 1e-7, which drowns the divergence between a model and
//!   its own export. So a row below `SMALL` is computed by `small`, whose terms are never negative.
//! - Small rows come in crowds, so after one of them `small` is tried first. It stands alone only where
//!   `ordinary` is sure to have handed over to it, so a row's bits do not depend on its neighbours.
//! - A row whose terms cancel too far, or whose ratio overflows, is left to the scalar path. The
//!   exception is a class that p allows and q rules out. That is common under masks, so one more pass
//!   finds it and gives infinity.

use fearless_simd::prelude::*;

use super::check::{Check, as_read};
use super::logits::{MASKED, maximum};
use super::paired::in_one_pass;
use crate::dtype::Dtype;
use crate::simd::{
    Mask, PART_UNIT, Real, Vector, at_least, at_most, divergence_parts, exp, exp_remainder,
    half_ln_of_normal, keep, ln, ln_1p,
};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, TARGETS, vouch};

/// From here up, the 2e-6 by which `ordinary` may be off is less than a thousandth of the divergence.
pub(super) const SMALL: f64 = 2.5e-3;
/// If `small` gives less than this, then by their error bounds `ordinary` gives less than `SMALL`.
const SURELY_SMALL: f64 = 2.4e-3;
/// Once q gives a class exp(this) times what p does, p's share of that class no longer matters.
const WIDEST_GAP: f64 = 20.0;

/// Up to this ratio of float32 probabilities, a class whose q is subnormal has a negligible p.
const STEEPEST_F32: f64 = 1e20;
/// A float32 p is raised to this, so that neither it nor its distance from a multiple of q is subnormal.
const LEAST_P: f64 = 1e-30;
/// More than all that raising can add to a row. Below it a divergence is 0, as that of two equal rows must be.
const LEAST_F32: f64 = 1e-20;

pub(super) const LOGITS: [(usize, f64); 2] = [(TARGETS, MASKED), (SCORES, MASKED)];

#[derive(Clone, Copy, Default)]
pub struct LogitDivergence {
    /// The rows before were small, so `small` is tried first.
    expects_small: bool,
}

impl Kernel for LogitDivergence {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let divergence = self.divergence(rows);
        Figures::new(divergence, Mask::<S, T>::splat(rows.simd(), true))
    }
}

impl LogitDivergence {
    #[inline(always)]
    fn divergence<S: Simd, T: Real, R: Sweep<S, T>>(&mut self, rows: &mut R) -> Vector<S, T> {
        if const { R::IS_WIDE } { self.of_wide_row(rows) } else { self.of_narrow_rows(rows) }
    }

    #[inline(always)]
    fn of_narrow_rows<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Vector<S, T> {
        let tops = [maximum(rows, TARGETS), maximum(rows, SCORES)];
        let (mut large, had_expected_small) = (rows.splat(0.0), self.expects_small);
        if !had_expected_small {
            large = ordinary(rows, tops);
            if size_of::<T>() == 8 || large.simd_ge(T::of(SMALL)).all_true() {
                return large;
            }
        }
        let little = small(rows, tops);
        self.expects_small = little.simd_lt(T::of(SURELY_SMALL)).all_true();
        if had_expected_small && !self.expects_small {
            large = ordinary(rows, tops);
        }
        large.simd_ge(T::of(SMALL)).select(large, little)
    }

    /// The same steps, but the highest logits are sought only if need be. As a loop it compiles each long pass
    /// once, which would cost narrow rows a tenth of their speed.
    #[inline(always)]
    fn of_wide_row<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Vector<S, T> {
        let (mut large, mut little, mut tops) = (rows.splat(0.0), rows.splat(0.0), None);
        let is_small_first = size_of::<T>() == 4 && self.expects_small;
        for turn in 0..2 {
            let tries_small = is_small_first == (turn == 0);
            if !tries_small {
                let found = in_one_pass(rows);
                large = rows.splat(found);
            }
            if tries_small || large[0].into().is_nan() {
                let known = match tops {
                    Some(tops) => tops,
                    None => *tops.insert([maximum(rows, TARGETS), maximum(rows, SCORES)]),
                };
                if tries_small {
                    little = small(rows, known);
                    self.expects_small = little.simd_lt(T::of(SURELY_SMALL)).all_true();
                } else {
                    large = ordinary(rows, known);
                }
            }
            let is_large = size_of::<T>() == 8 || large.simd_ge(T::of(SMALL)).all_true();
            if is_large || self.expects_small {
                break;
            }
        }
        if size_of::<T>() == 8 { large } else { large.simd_ge(T::of(SMALL)).select(large, little) }
    }
}

/// With a and b the shifted logits of p and q: KL = Σ exp(a) (a - b) / Zp + ln(Zq / Zp), or else NaN.
#[inline(always)]
fn ordinary<S: Simd, T: Real>(
    rows: &mut impl Sweep<S, T>,
    [top_p, top_q]: [Vector<S, T>; 2],
) -> Vector<S, T> {
    let mut widest = rows.splat(0.0);
    let [sum_p, sum_q, moment] = rows.sum(
        Pass { tight: true, ..Pass::over(LOGITS, Fetch::Next) },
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
    let divergence = vouch::<S, T>(keep::<S, T>(divergence.simd_gt(T::of(0.0)), divergence), sound);
    if sound.all_true() {
        return divergence;
    }
    let unexpected = rows.any(
        LOGITS,
        #[inline(always)]
        |[p, q]| p.simd_gt(T::of(MASKED)) & q.simd_eq(T::of(MASKED)),
    );
    (unexpected & ratio.is_finite()).select(rows.splat(f64::INFINITY), divergence)
}

/// A divergence of up to twice `SMALL`, to a thousandth of itself or 1e-14, or else NaN.
///
/// Let the gaps be e = q - p - centre, let m be their mean under softmax(p), and let φ(x) = exp(x) - 1 - x.
/// Then exp(KL) - 1 = (E\[φ(e)\] - φ(m)) exp(-m), whatever the centre is.
#[inline(always)]
fn small<S: Simd, T: Real>(rows: &mut impl Sweep<S, T>, [top_p, top_q]: [Vector<S, T>; 2]) -> Vector<S, T> {
    let (mut centre, mut recentred) = (top_q - top_p, false);
    loop {
        let (mut lowest, reach, ceiling) =
            (rows.splat(0.0), centre + T::of(WIDEST_GAP), rows.splat(WIDEST_GAP + 1.0));
        let [weights, gaps, remainders] = rows.sum(
            Pass::over(LOGITS, Fetch::Next),
            #[inline(always)]
            |[weights, gaps, remainders], [p, q]| {
                // Raising p changes no digit that matters, and keeps a class that only p masks in the sums.
                let p = at_least::<S, T>(q - reach, p);
                // Knuth's two-sum recovers what the subtraction rounded away.
                let difference = q - p;
                let taken = q - difference;
                let rounded_away = (q - (difference + taken)) + (taken - p);
                // Two masks have no gap of their own. Only a class of weight 0 can reach the ceiling.
                let gap = q.simd_eq(p).select(-centre, (difference - centre) + rounded_away);
                let gap = at_most::<S, T>(ceiling, gap);
                lowest = lowest.min(gap);
                let weight = exp::<S, T>(p - top_p).value();
                *weights += weight;
                *gaps = weight.mul_add(gap, *gaps);
                *remainders = weight.mul_add(exp_remainder::<S, T>(gap), *remainders);
            },
        );
        let (mean, remainder) = (gaps / weights, remainders / weights);
        let excess = remainder - exp_remainder::<S, T>(mean);
        // Huge logits are too coarse for raising p, and a huge gap could make up for a weight flushed to 0.
        let usable = mean.abs().simd_lt(T::of(WIDEST_GAP))
            & (top_p.abs() + top_q.abs()).simd_lt(T::of(1e6))
            & rows.everywhere(lowest.simd_gt(T::of(-1e15)));
        // The error is relative to the remainder, most of which cancels if the centre is far from the mean gap.
        let cancels = usable & remainder.simd_gt(excess.mul_add(T::of(16.0), T::of(2e-10)));
        if recentred || cancels.all_false() {
            let growth = keep::<S, T>(excess.simd_gt(T::of(0.0)), excess) * exp::<S, T>(-mean).value();
            let sound = usable & !cancels & remainder.is_finite() & growth.simd_lt(T::of(2.0 * SMALL));
            return vouch::<S, T>(ln_1p::<S, T>(growth), sound);
        }
        (centre, recentred) = (cancels.select(centre + mean, centre), true);
    }
}

/// How far rounding alone can part the sums of two rows of probabilities.
#[derive(Clone, Copy)]
pub struct SumRounding(f64);

impl SumRounding {
    /// That of a float32 softmax, whose error grows as it adds up more classes. Float64 has none to speak of,
    /// and that of 16 bits cannot be told from a missing class.
    pub fn of(dtypes: [Dtype; 2], width: usize) -> Self {
        match dtypes {
            [Dtype::F32, Dtype::F32 | Dtype::F64] | [Dtype::F64, Dtype::F32] => {
                Self(1.5e-7 * (width.clamp(100, 40_000) as f64).sqrt())
            }
            _ => Self(0.0),
        }
    }

    /// What counts of Σ p - Σ q: nothing up to the rounding, and all from twice that. There is no jump
    /// between the two, so no row is a close call.
    pub fn real_part(self, surplus: f64) -> f64 {
        (2.0 * (surplus.abs() - self.0)).max(0.0).min(surplus.abs()).copysign(surplus)
    }

    #[inline(always)]
    fn real_parts<S: Simd, T: Real>(self, surplus: Vector<S, T>) -> Vector<S, T> {
        let beyond = surplus.abs() - T::of(self.0);
        let size = keep::<S, T>(beyond.simd_gt(T::of(0.0)), beyond + beyond).min(surplus.abs());
        surplus.simd_lt(T::of(0.0)).select(-size, size)
    }
}

/// Σ p ln(p / q), less the rounding in Σ p - Σ q.
#[derive(Clone, Copy)]
pub struct ProbabilityDivergence {
    pub check: Check,
    pub rounding: SumRounding,
}

/// Adds a class's p - q to `surplus`, and its term to the other two sums: in float32 the two parts of
/// p ln(p / q) - p + q, and in float64 half of p ln(p / q). `steepest` keeps the largest
/// p - `STEEPEST_F32` q, or p / q.
#[inline(always)]
fn add_term<S: Simd, T: Real>(
    [first, second, surplus]: [&mut Vector<S, T>; 3],
    steepest: &mut Vector<S, T>,
    [p, q]: [Vector<S, T>; 2],
) {
    *surplus += p - q;
    if size_of::<T>() == 4 {
        *steepest = steepest.max(q.mul_add(T::of(-STEEPEST_F32), p));
        let p = p.max(T::of(LEAST_P));
        let [of_p, rest] = divergence_parts::<S, T>(p, q);
        (*first, *second) = (p.mul_add(of_p, *first), *second + rest);
        return;
    }
    // This floor also replaces 0 / 0. Only a p that is 0 or subnormal meets it, and that term is negligible.
    let (ratio, floor) = (p / q, Vector::<S, T>::splat(p.token(), T::of(T::SMALLEST_NORMAL)));
    // Only x86's maximum gives its second operand in place of a NaN.
    let ratio = if cfg!(target_arch = "x86_64") {
        ratio.max(floor)
    } else {
        ratio.simd_gt(floor).select(ratio, floor)
    };
    *steepest = steepest.max(ratio);
    *first = p.mul_add(half_ln_of_normal::<S, T>(ratio), *first);
}

impl Kernel for ProbabilityDivergence {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let (mut top, mut steepest) = (rows.no_bits(), rows.splat(0.0));
        let pass = Pass { tight: true, ..Pass::over([(TARGETS, 0.0), (SCORES, 0.0)], Fetch::Ahead) };
        let [mut first, mut second, sum_p, mut surplus] = rows.sum(
            pass,
            #[inline(always)]
            |[first, second, sum_p, surplus], [p, q]| {
                top = top.max(p.to_bits().max(q.to_bits()));
                *sum_p += p;
                add_term::<S, T>([first, second, surplus], &mut steepest, [p, q]);
            },
        );
        let mut sound =
            self.check.passes_as_stored(rows, top, sum_p) & self.check.is_near_one::<S, T>(sum_p - surplus);
        if sound.any_false() {
            sound |= self.check.passes(rows, TARGETS) & self.check.passes(rows, SCORES);
            steepest = rows.splat(0.0);
            [first, second, surplus] = rows.sum(
                Pass { fetch: Fetch::Nothing, ..pass },
                #[inline(always)]
                |[first, second, surplus], [p, q]| {
                    add_term::<S, T>(
                        [first, second, surplus],
                        &mut steepest,
                        [as_read::<S, T>(p), as_read::<S, T>(q)],
                    )
                },
            );
        }
        let real = self.rounding.real_parts::<S, T>(surplus);
        let (divergence, least, is_moderate) = if size_of::<T>() == 4 {
            (first.mul_add(T::of(PART_UNIT), second) + real, LEAST_F32, steepest.simd_le(T::of(0.0)))
        } else {
            ((first + first) - (surplus - real), 0.0, steepest.simd_lt(T::of(1e30)))
        };
        let moderate = rows.everywhere(is_moderate);
        let mut figures =
            Figures::new(keep::<S, T>(divergence.simd_gt(T::of(least)), divergence), sound & moderate);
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
