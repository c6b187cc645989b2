//! Soft targets on probabilities, without class weights or smoothing.
//!
//! The plain algorithm checks both rows, and then:
//!
//! ```text
//! loss = Σ target × min(-ln p, cap), where a target of 0 adds nothing even if p is 0
//! ```
//!
//! `general` does just that. Most of its instructions serve values that most rows lack: zeros,
//! subnormals, clipped scores, and values just outside [0, 1]. So:
//!
//! - `plain` is tried first. It takes the logarithm with no special case, and keeps the smallest and the
//!   largest value to learn afterwards whether that was allowed. Where it was, the bits are those of
//!   `general`.
//! - After one row fails, the rest of the block goes straight to `general`, since such rows come in
//!   crowds.
//! - Both add up half of each logarithm, which is what the series gives, and double the sum once.

use fearless_simd::prelude::*;

use super::check::{Check, as_read, is_probability};
use crate::simd::{Mask, Real, Vector, half_ln, half_ln_of_normal, keep};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, TARGETS};

#[derive(Clone, Copy)]
pub struct SoftProbabilities {
    pub check: Check,
    cap: f64,
    /// No probability from here up is clipped.
    unclipped: f64,
    /// After one row that needs `general`, trying `plain` first is likely to be wasted.
    met_awkward_row: bool,
}

impl SoftProbabilities {
    pub fn new(check: Check, cap: f64) -> Self {
        Self { check, cap, unclipped: libm::exp(-cap) * 1.001, met_awkward_row: false }
    }

    /// Every score of a plain row is above this.
    #[inline(always)]
    pub fn floor<T: Real>(self) -> T {
        T::of(self.unclipped.max(T::SMALLEST_NORMAL))
    }

    /// Half of Σ t ln p. Vouches for rows that lie in [0, 1], with no score that is 0, subnormal or clipped.
    #[inline(always)]
    fn plain<S: Simd, T: Real>(self, rows: &mut impl Sweep<S, T>) -> (Vector<S, T>, Mask<S, T>) {
        let (mut top, mut bottom) = (rows.no_bits(), rows.splat(1.0));
        // In one pass, the sums would leave no registers for the logarithm's constants.
        // The scores come twice, because their sum and their minimum need different padding.
        let [scores, targets] = rows.sum(
            Pass::over([(SCORES, 0.0), (TARGETS, 0.0), (SCORES, 1.0)], Fetch::Nothing),
            #[inline(always)]
            |[scores, targets], [p, target, p_again]| {
                top = top.max(p.to_bits().max(target.to_bits()));
                bottom = bottom.min(p_again);
                *scores += p;
                *targets += target;
            },
        );
        let [log] = rows.sum(
            Pass::over([(SCORES, 1.0), (TARGETS, 0.0)], Fetch::Next),
            #[inline(always)]
            |[log], [p, target]| {
                *log = target.mul_add(half_ln_of_normal::<S, T>(p), *log);
            },
        );
        let plain = self.check.passes_as_stored(rows, top, scores)
            & self.check.is_near_one::<S, T>(targets)
            & rows.everywhere(bottom.simd_gt(self.floor::<T>()));
        (log, plain)
    }

    /// Gives the same bits as `plain` for the rows that it vouches for.
    #[inline(always)]
    fn general<S: Simd, T: Real>(self, rows: &mut impl Sweep<S, T>) -> (Vector<S, T>, Mask<S, T>) {
        let mut in_range = Mask::<S, T>::splat(rows.simd(), true);
        let [log, scores, targets] = rows.sum(
            Pass::over([(SCORES, 0.0), (TARGETS, 0.0)], Fetch::Ahead),
            #[inline(always)]
            |[log, scores, targets], [p, target]| {
                in_range &= is_probability::<S, T>(p) & is_probability::<S, T>(target);
                let (p, target) = (as_read::<S, T>(p), as_read::<S, T>(target));
                *scores += p;
                *targets += target;
                let capped = half_ln::<S, T>(p).max(T::of(-self.cap / 2.0));
                *log = target.mul_add(keep::<S, T>(target.simd_gt(T::of(0.0)), capped), *log);
            },
        );
        let sums_pass = self.check.is_near_one::<S, T>(scores) & self.check.is_near_one::<S, T>(targets);
        (log, rows.everywhere(in_range) & sums_pass)
    }
}

impl Kernel for SoftProbabilities {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        if !self.met_awkward_row {
            let (log, sound) = self.plain(rows);
            if sound.all_true() {
                return Figures::new((log + log).abs(), sound);
            }
            self.met_awkward_row = true;
        }
        let (log, sound) = self.general(rows);
        Figures::new((log + log).abs(), sound)
    }
}
