//! Two models' losses and decisions and the KL between them, from one pass over wide rows of logits.
//!
//! The plain algorithm runs `IndexLogits` on each model and `LogitDivergence` on both, which takes four
//! exponentials and six passes. This kernel departs from it in these ways:
//!
//! - Each row is shifted by its true class's logit, as `IndexLogits` does. The two sums of exponentials
//!   then have that kernel's bits, and serve the divergence too, so no pass looks for a maximum first.
//! - The divergence is found in both of `LogitDivergence`'s ways at once, so no row is read twice. The way
//!   for small ones needs φ(x) = exp(x) - 1 - x of each gap. That is a short polynomial near 0, and further
//!   out it follows from the two exponentials, so there is no third.
//! - There is no second try. A row that is far, cancels or is invalid gets NaN, and the caller gives it to
//!   the separate kernels while it is still in the cache.

use fearless_simd::prelude::*;

use super::divergence::{LOGITS, SMALL};
use super::logits::{FAR_GAP, FAR_SUM, IndexLogits, MASKED};
use crate::BLOCK;
use crate::simd::{NEAR_ZERO, Vector, exp, exp_remainder_near_zero, keep, ln, ln_1p};
use crate::sweep::{Block, Buffers, Fetch, Kernel, PairKernel, PairSweep, Pass, SCORES, TARGETS, vouch};

/// The figures of a block's rows. Each pair has p's first, which is the operand `TARGETS`.
pub struct PairedLogits {
    pub losses: [[f32; BLOCK]; 2],
    pub decisions: [[u32; BLOCK]; 2],
    /// NaN where the kernel cannot vouch for all of the row's figures.
    pub divergences: [f32; BLOCK],
}

impl PairedLogits {
    /// The fewest columns at which `IndexLogits` adds in the same order.
    pub const FEWEST_COLUMNS: usize = IndexLogits::<true>::NARROW_UP_TO + 1;

    pub fn of(block: &Block, cap: f64, buffers: &mut Buffers<f32>) -> Self {
        let mut found =
            Self { losses: [[0.0; BLOCK]; 2], decisions: [[0; BLOCK]; 2], divergences: [f32::NAN; BLOCK] };
        block.sweep_pairs(&mut found, buffers);
        for sums in &mut found.losses {
            IndexLogits::<true>::new(cap)
                .finish(block.backend, &mut sums[..block.rows.len().next_multiple_of(16)]);
        }
        found
    }
}

impl PairKernel for PairedLogits {
    #[inline(always)]
    fn run<S: Simd>(&mut self, row: &mut impl PairSweep<S>, place: usize) {
        let (true_p, true_q) = (row.picked_from(TARGETS), row.picked_from(SCORES));
        let centre = true_q - true_p;
        let (mut top_p, mut top_q, mut widest) = (true_p, true_q, row.splat(0.0));
        let [others_p, others_q, moment, gaps, remainders] = row.sum(
            Pass { without_true_class: true, ..Pass::over(LOGITS, Fetch::Ahead) },
            #[inline(always)]
            |[others_p, others_q, moment, gaps, remainders], [p, q]| {
                (top_p, top_q) = (top_p.max(p), top_q.max(q));
                let (a, b) = (p - true_p, q - true_q);
                let (term_p, term_q) = (exp::<S, f32>(a), exp::<S, f32>(b));
                (*others_p, *others_q) = (term_p.add_to(*others_p), term_q.add_to(*others_q));
                let (weight, allowed) = (term_p.value(), p.simd_gt(MASKED as f32));
                // A large divergence needs the gap between the very numbers whose exponentials were taken.
                let rounded_gap = keep::<S, f32>(allowed, a - b);
                widest = widest.max(rounded_gap);
                *moment = weight.mul_add(rounded_gap, *moment);
                // A small one needs the digits that the shifts rounded away.
                let gap = (q - p) - centre;
                let weighted_gap = keep::<S, f32>(allowed, weight * gap);
                let near = weighted_gap * gap * exp_remainder_near_zero::<S, f32>(gap);
                let far = term_q.add_to(-weight) - weighted_gap;
                *gaps += weighted_gap;
                *remainders += gap.abs().simd_lt(NEAR_ZERO as f32).select(near, far);
            },
        );
        let (top_p, top_q) = (row.largest(top_p), row.largest(top_q));
        // NaN and +inf fail these tests. A weight that was flushed to 0 must not have had a gap to make up for it.
        let sound = others_p.simd_lt(FAR_SUM as f32)
            & others_q.simd_lt(FAR_SUM as f32)
            & (top_p - true_p).simd_lt(FAR_GAP as f32)
            & (top_q - true_q).simd_lt(FAR_GAP as f32)
            & row.everywhere(widest.simd_lt(1e15));
        let total = others_p + 1.0;
        let large = large(moment / total, (others_q + 1.0) / total);
        let divergence = match large[0] >= SMALL as f32 {
            true => large,
            false => small(gaps / total, remainders / total, centre * centre * (others_p / total)),
        };
        if sound.all_true() && !divergence[0].is_nan() {
            (self.losses[0][place], self.losses[1][place], self.divergences[place]) =
                (others_p[0], others_q[0], divergence[0]);
            self.decisions[0][place] = row.column_in(TARGETS, top_p);
            self.decisions[1][place] = row.column_in(SCORES, top_q);
        }
    }
}

/// The error is relative to the two terms, so they must not cancel much.
#[inline(always)]
fn large<S: Simd>(mean_gap: Vector<S, f32>, ratio: Vector<S, f32>) -> Vector<S, f32> {
    let divergence = mean_gap + ln::<S, f32>(ratio);
    vouch::<S, f32>(divergence, mean_gap.abs().simd_le(divergence.mul_add(4.0, 1.0)) & divergence.is_finite())
}

/// From the mean gap m and the mean of φ, by exp(KL) - 1 = (E\[φ\] - φ(m)) exp(-m).
///
/// `coarseness` is the square of the centre, times the share of the classes that it is subtracted from.
/// Rounding q - p moves each of their gaps by 6e-8 of the centre.
#[inline(always)]
fn small<S: Simd>(
    mean: Vector<S, f32>,
    remainder: Vector<S, f32>,
    coarseness: Vector<S, f32>,
) -> Vector<S, f32> {
    let excess = remainder - mean * mean * exp_remainder_near_zero::<S, f32>(mean);
    let growth = keep::<S, f32>(excess.simd_gt(0.0), excess) * exp::<S, f32>(-mean).value();
    // With the mean well inside the polynomial's range, a gap outside it adds far more than its error.
    let sound = mean.abs().simd_lt(0.2)
        & remainder.simd_le(excess.mul_add(32.0, 2e-10))
        & coarseness.simd_le(excess.mul_add(1e6, 1e-9))
        & growth.simd_lt(2.0 * SMALL as f32);
    vouch::<S, f32>(ln_1p::<S, f32>(growth), sound)
}
