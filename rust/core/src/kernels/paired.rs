//! The KL between wide float32 rows of logits in one pass, and with it both models' losses and decisions.
//!
//! The plain algorithm runs `IndexLogits` on each model and `LogitDivergence` on both, which takes four
//! exponentials and six passes. These kernels depart from it in these ways:
//!
//! - No pass looks for a maximum first. Any one class's logits will do as the shifts, unless the row is far
//!   from them. A comparison takes the true class, so its two sums of exponentials have the bits of
//!   `IndexLogits`. The KL alone takes the highest of p's first few columns.
//! - That class's gap q - p is the centre, which is taken off every gap so that little cancels. Where much
//!   still does, a comparison tries once more, around the mean gap.
//! - A small divergence needs φ(x) = exp(x) - 1 - x of each gap. That is a short polynomial near 0, and further
//!   out it follows from the two exponentials, so there is no third.
//! - Small rows come in crowds, so a comparison leaves φ out while the rows are large. The other sums are the
//!   same either way, so a row's bits do not depend on its neighbours.
//! - A row that is far, cancels even so or is invalid gets NaN, and the caller gives it to the separate kernels while it
//!   is still in the cache.

use fearless_simd::prelude::*;

use super::divergence::{LOGITS, LogitDivergence, SMALL};
use super::logits::{FAR_GAP, IndexLogits, MASKED, quick_odds, quick_pass};
use crate::BLOCK;
use crate::simd::{
    Backend, NEAR_ZERO, Real, Shifted, Term, Vector, dispatch, exp_remainder_near_zero, gather_min, gather_or,
};
use crate::sweep::{Block, Buffers, Kernel, PairKernel, PairSweep, Pass, SCORES, Sweep, TARGETS};

/// A class whose gap is above this has no weight, or else makes q's row far.
const HIGHEST_GAP: f64 = 256.0;
/// A gap below this could make up for a weight that was flushed to 0.
const LOWEST_GAP: f64 = -1e15;

/// Around a centre past this, rounding q - p could lose digits that matter.
const COARSE_CENTRE: f64 = 4.0;

/// A centre is moved to the mean gap only from so near.
const FURTHEST_RECENTRING: f64 = 30.0;
/// A second pass costs more than several needless sums of φ.
const EXPECTS_SMALL_BELOW: f64 = 8.0 * SMALL;

/// What a row's terms are measured from.
#[derive(Clone, Copy)]
struct Origin<S: Simd, T: Real> {
    shifts: [Shifted<S, T>; 2],
    centre: Vector<S, T>,
    /// Whether the gaps must keep the digits that q - p rounds away.
    is_exact: bool,
}

impl<S: Simd, T: Real> Origin<S, T> {
    #[inline(always)]
    fn at([p, q]: [Vector<S, T>; 2]) -> Self {
        let centre = q - p;
        Self {
            shifts: [Shifted::by(p), Shifted::by(q)],
            centre,
            is_exact: centre[0].into().abs() > COARSE_CENTRE,
        }
    }

    /// The gap of a class which p masks is finite, so it has no effect.
    #[inline(always)]
    fn gap<const IS_EXACT: bool>(self, [p, q]: [Vector<S, T>; 2]) -> Vector<S, T> {
        let difference = q - p;
        let mut gap = difference - self.centre;
        if IS_EXACT {
            // Knuth's two-sum recovers what the subtraction rounded away.
            let taken = q - difference;
            gap += capped::<S, T>((q - (difference + taken)) + (taken - p), 1.0);
        }
        capped::<S, T>(gap, HIGHEST_GAP)
    }

    #[inline(always)]
    fn terms(self, [p, q]: [Vector<S, T>; 2]) -> [Term<S, T>; 2] {
        [self.shifts[0].exp(p), self.shifts[1].exp(q)]
    }

    /// KL = ln(Zq / Zp) - mean(q - p), from the sums of both rows' terms and of p's times the gap, or else NaN.
    #[inline(always)]
    fn large(self, [sum_p, sum_q, moment]: [f64; 3]) -> f64 {
        let (mean, centre) = (moment / sum_p, self.centre[0].into());
        let divergence =
            libm::log(sum_q / sum_p) + (self.shifts[0].nats_above(self.shifts[1]) - centre) - mean;
        // The error is relative to the mean gap, which must not dwarf the result.
        if mean.abs() <= 6.0 * divergence + 1.0 && divergence.is_finite() { divergence } else { f64::NAN }
    }
}

/// The lesser of the two, and `ceiling` in place of a NaN.
#[inline(always)]
fn capped<S: Simd, T: Real>(value: Vector<S, T>, ceiling: f64) -> Vector<S, T> {
    // In this order the x86 instruction does that by itself.
    if cfg!(target_arch = "x86_64") { value.min(T::of(ceiling)) } else { value.min_precise(T::of(ceiling)) }
}

/// The divergence of a wide float32 row, to the bound of one that is not `SMALL`. It is NaN for any other row.
#[inline(always)]
pub(super) fn in_one_pass<S: Simd, T: Real, R: Sweep<S, T>>(row: &mut R) -> f64 {
    if const { !(R::IS_WIDE && Shifted::<S, T>::IS_AVAILABLE) } {
        return f64::NAN;
    }
    let [p, q] = row.first_columns([TARGETS, SCORES]);
    let top_p = row.largest(p);
    let beside = row.largest(p.simd_eq(top_p).select(q, row.splat(MASKED)));
    let origin = Origin::<S, T>::at([top_p, beside]);
    match (Shifted::<S, T>::takes(top_p) & Shifted::<S, T>::takes(beside)).all_true() {
        true if origin.is_exact => every_class::<S, T, true>(row, origin),
        true => every_class::<S, T, false>(row, origin),
        false => f64::NAN,
    }
}

#[inline(always)]
fn every_class<S: Simd, T: Real, const IS_EXACT: bool>(
    row: &mut impl Sweep<S, T>,
    origin: Origin<S, T>,
) -> f64 {
    let (mut marks, mut lowest) = (row.no_bits(), row.splat(0.0));
    let [sum_p, sum_q, moment] = row.sum_in_turns(
        Pass { without_true_class: false, ..quick_pass(LOGITS) },
        #[inline(always)]
        |turn, [sum_p, sum_q, moment], logits| {
            if turn.has(0) {
                let p = origin.shifts[0].exp(logits[0]);
                let (weight, gap) = (p.value(), origin.gap::<IS_EXACT>(logits));
                (marks, lowest) = (gather_or::<S, T>(marks, p.marks), gather_min::<S, T>(lowest, gap));
                (*sum_p, *moment) = (*sum_p + weight, weight.mul_add(gap, *moment));
            }
            if turn.has(1) {
                let q = origin.shifts[1].exp(logits[1]);
                (marks, *sum_q) = (gather_or::<S, T>(marks, q.marks), q.add_to(*sum_q));
            }
        },
    );
    match (Shifted::<S, T>::in_domain(marks) & lowest.simd_gt(T::of(LOWEST_GAP))).all_true() {
        true => origin.large([sum_p[0].into(), sum_q[0].into(), moment[0].into()]),
        false => f64::NAN,
    }
}

/// The figures of a block's rows. Each pair has p's first, which is the operand `TARGETS`.
pub struct PairedLogits {
    pub losses: [[f32; BLOCK]; 2],
    pub decisions: [[u32; BLOCK]; 2],
    /// NaN where the kernel cannot vouch for all of the row's figures.
    pub divergences: [f32; BLOCK],
    /// The row before was small, or nearly.
    expects_small: bool,
}

impl PairedLogits {
    /// Whether `IndexLogits` adds such rows in the same way.
    pub fn takes(backend: Backend, width: usize) -> bool {
        is_narrow(width) || dispatch!(backend, simd => Shifted::<_, f32>::is_available(simd))
    }

    pub fn of(block: &Block, cap: f64, buffers: &mut Buffers<f32>) -> Self {
        let mut found = Self {
            losses: [[0.0; BLOCK]; 2],
            decisions: [[0; BLOCK]; 2],
            divergences: [f32::NAN; BLOCK],
            expects_small: true,
        };
        if is_narrow(block.width()) {
            found.share_tiles(block, cap, buffers);
        } else {
            block.sweep_pairs(&mut found, buffers);
        }
        for sums in &mut found.losses {
            IndexLogits::<true>::new(cap)
                .finish(block.backend, &mut sums[..block.rows.len().next_multiple_of(16)]);
        }
        found
    }
}

fn is_narrow(width: usize) -> bool {
    const { assert!(IndexLogits::<true>::NARROW_UP_TO == LogitDivergence::NARROW_UP_TO) };
    width <= LogitDivergence::NARROW_UP_TO
}

/// Over the classes other than the true one: the sums of `Origin::large`, and that of p's terms times φ.
/// `levelling` makes q's term equal to p's where the gap is 0. φ needs both terms, so it rules out turns.
#[inline(always)]
fn other_classes<S: Simd, const OMITS_PHI: bool, const IS_EXACT: bool>(
    row: &mut impl PairSweep<S>,
    origin: Origin<S, f32>,
    levelling: Vector<S, f32>,
) -> Option<[Vector<S, f32>; 4]> {
    let zero = row.splat(0.0);
    let mut lowest = zero;
    let sums = row.sum_noting_highest::<4, OMITS_PHI>(
        quick_pass(LOGITS),
        #[inline(always)]
        |turn, [sum_p, sum_q, moment, remainders], logits| {
            let (mut weight, mut gap) = (zero, zero);
            if turn.has(0) {
                let p = origin.shifts[0].exp(logits[0]);
                (weight, gap) = (p.value(), origin.gap::<IS_EXACT>(logits));
                lowest = gather_min::<S, f32>(lowest, gap);
                (*sum_p, *moment) = (p.add_to(*sum_p), weight.mul_add(gap, *moment));
            }
            if !turn.has(1) {
                return;
            }
            let q = origin.shifts[1].exp(logits[1]);
            *sum_q = q.add_to(*sum_q);
            if !OMITS_PHI {
                let square = gap * gap;
                let near = weight * square * exp_remainder_near_zero::<S, f32>(gap);
                let far = (q.fraction * levelling).mul_sub(q.power, weight.mul_add(gap, weight));
                *remainders += square.simd_lt((NEAR_ZERO * NEAR_ZERO) as f32).select(near, far);
            }
        },
    );
    lowest.simd_gt(LOWEST_GAP as f32).all_true().then_some(sums)
}

impl PairKernel for PairedLogits {
    #[inline(always)]
    fn run<S: Simd>(&mut self, row: &mut impl PairSweep<S>, place: usize) {
        if const { !Shifted::<S, f32>::IS_AVAILABLE } {
            return;
        }
        let (true_p, true_q) = (row.picked_from(TARGETS), row.picked_from(SCORES));
        let (mut origin, mut is_second_try) = (Origin::<S, f32>::at([true_p, true_q]), false);
        let (others_p, others_q, divergence) = loop {
            let ([own_p, own_q], own_gap) =
                (origin.terms([true_p, true_q]), origin.gap::<true>([true_p, true_q]));
            let [own_p, own_q] = [f64::from(own_p.value()[0]), f64::from(own_q.value()[0])];
            let own_gap = if origin.is_exact { f64::from(own_gap[0]) } else { 0.0 };
            let own_change = if own_gap == 0.0 { 0.0 } else { libm::expm1(own_gap) };
            let (with_phi, levelling) = (self.expects_small, row.splat(own_p * (1.0 + own_change) / own_q));
            let sums = match (with_phi, origin.is_exact) {
                (true, true) => other_classes::<S, false, true>(row, origin, levelling),
                (true, false) => other_classes::<S, false, false>(row, origin, levelling),
                (false, true) => other_classes::<S, true, true>(row, origin, levelling),
                (false, false) => other_classes::<S, true, false>(row, origin, levelling),
            };
            let Some([others_p, others_q, moment, remainders]) = sums else { return };
            let (sum_p, sum_q) = (f64::from(others_p[0]) + own_p, f64::from(others_q[0]) + own_q);
            let moment = f64::from(moment[0]) + own_p * own_gap;
            let mut divergence = origin.large([sum_p, sum_q, moment]);
            self.expects_small = divergence < EXPECTS_SMALL_BELOW;
            if divergence < SMALL && !with_phi {
                continue;
            } else if divergence < SMALL {
                let blur = if origin.is_exact { 0.0 } else { f64::from(origin.centre[0]) };
                let remainders = f64::from(remainders[0]) + own_p * (own_change - own_gap);
                divergence =
                    small([moment, remainders, blur * blur * f64::from(others_p[0])].map(|sum| sum / sum_p));
            }
            let mean = moment / sum_p;
            if is_second_try || !(divergence.is_nan() && mean.abs() < FURTHEST_RECENTRING) {
                break (others_p, others_q, divergence);
            }
            (origin.centre, origin.is_exact, is_second_try) = (origin.centre + mean as f32, true, true);
        };
        let models = [(TARGETS, true_p, others_p), (SCORES, true_q, others_q)];
        for (model, (operand, picked, others)) in models.into_iter().enumerate() {
            let ((odds, sound), (top, column)) = (quick_odds::<S, f32>(others, picked), row.highest(operand));
            // NaN fails the first test, and a logit past the domain of the exponential the second.
            if !(sound.all_true() && top - picked[0] < FAR_GAP as f32) {
                return;
            }
            (self.losses[model][place], self.decisions[model][place]) = (odds[0], column);
        }
        self.divergences[place] = divergence as f32;
    }
}

/// From the mean gap m and the mean of φ, by exp(KL) - 1 = (E\[φ\] - φ(m)) exp(-m), or else NaN.
///
/// `coarseness` is the square of the centre, times the share of the classes that it is subtracted from.
/// Rounding q - p moves each of their gaps by 6e-8 of the centre.
fn small([mean, remainder, coarseness]: [f64; 3]) -> f64 {
    let change = libm::expm1(mean);
    let excess = remainder - (change - mean);
    let growth = excess.max(0.0) / (1.0 + change);
    // With the mean well inside the polynomial's range, a gap outside it adds far more than its error.
    let is_sound = mean.abs() < 0.2
        && remainder <= 32.0 * excess + 2e-10
        && coarseness <= 1e6 * excess + 1e-9
        && growth < 2.0 * SMALL;
    if is_sound { libm::log1p(growth) } else { f64::NAN }
}
