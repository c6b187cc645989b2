//! The quick check of scores, for the kernels and for calibration.
//!
//! Probabilities must lie in [0, 1] and add up to about 1. Logits must not be NaN or +inf, nor all -inf.
//!
//! - Read as unsigned integers, the floats from 0 to 1 are in order, and negative numbers and NaN lie
//!   above them. One integer maximum therefore does the work of two comparisons and a test for NaN.
//! - Values a little outside [0, 1] are allowed, and read as 0 or 1. They are rare, so only a row that
//!   fails the quick check gets a second pass that allows for them.
//! - The kernels' limits are slightly stricter than the documented ones. The scalar path judges the
//!   close calls in float64, so rounding never decides whether a row is refused.

use fearless_simd::prelude::*;

use crate::simd::{Bits, Mask, Real, Vector, keep, splat};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, vouch};

/// A probability this far outside [0, 1] is taken for rounding.
pub const ROUNDING: f64 = 1e-4;

/// How far a row's sum may be from 1.
pub fn sum_tolerance(width: usize) -> f64 {
    (0.005 * width as f64).min(0.05) + 1e-6
}

/// The value from 0 to 1, if it is a probability or a rounding away from one. This is the documented limit.
#[inline(always)]
pub fn as_probability(value: f64) -> Option<f64> {
    (-ROUNDING..=1.0 + ROUNDING).contains(&value).then(|| value.clamp(0.0, 1.0).abs())
}

/// The scores of two classes, from the second one's. The second is NaN if that score is bad.
#[inline(always)]
pub fn both_classes(second: f64, from_logits: bool) -> [f64; 2] {
    match from_logits {
        // The higher logit becomes 0, since a single one may be +inf and one in a row may not.
        true if second > 0.0 => [-second, 0.0],
        true => [0.0, second],
        false => as_probability(second).map_or([f64::NAN; 2], |share| [1.0 - share, share]),
    }
}

/// The check on a row of probabilities.
#[derive(Clone, Copy)]
pub struct Check {
    /// How far from 1 a kernel lets a sum be.
    pub slack: f64,
}

impl Check {
    pub fn new(width: usize, validate: bool) -> Self {
        // The margin exceeds the error of a float32 sum in runs of `RUN`, which leaves close calls to the scalar path.
        Self { slack: if validate { sum_tolerance(width) - 4e-6 } else { f64::INFINITY } }
    }

    #[inline(always)]
    pub fn passes<S: Simd, T: Real>(self, rows: &mut impl Sweep<S, T>, operand: usize) -> Mask<S, T> {
        let [sum] = rows.sum(
            Pass::over([(operand, 0.0)], Fetch::Nothing),
            #[inline(always)]
            |[sum], [value]| *sum += probability_or_nan::<S, T>(value),
        );
        self.is_near_one::<S, T>(sum)
    }

    /// `passes` for the scores, mostly in one quicker pass, and each row's highest score.
    #[inline(always)]
    pub fn passes_with_highest<S: Simd, T: Real>(
        self,
        rows: &mut impl Sweep<S, T>,
    ) -> (Mask<S, T>, Vector<S, T>) {
        let (mut top, mut highest) = (rows.no_bits(), rows.splat(0.0));
        let [sum] = rows.sum(
            Pass::over([(SCORES, 0.0)], Fetch::Ahead),
            #[inline(always)]
            |[sum], [p]| {
                highest = highest.max(p);
                top = top.max(p.to_bits());
                *sum += p;
            },
        );
        let mut sound = self.passes_as_stored(rows, top, sum);
        if sound.any_false() {
            sound |= self.passes(rows, SCORES);
        }
        (sound, rows.largest(highest))
    }

    /// A quicker check, which fails rows that need `as_read`. `top` is the largest of the values'
    /// bits: as unsigned integers, negative numbers and NaN are all above 1.
    #[inline(always)]
    pub fn passes_as_stored<S: Simd, T: Real>(
        self,
        rows: &impl Sweep<S, T>,
        top: Bits<S, T>,
        sum: Vector<S, T>,
    ) -> Mask<S, T> {
        let top = Vector::<S, T>::from_bits(top);
        rows.everywhere(top.simd_le(T::of(1.0)) & top.is_sign_positive()) & self.is_near_one::<S, T>(sum)
    }

    #[inline(always)]
    pub fn is_near_one<S: Simd, T: Real>(self, sum: Vector<S, T>) -> Mask<S, T> {
        (sum - T::of(1.0)).abs().simd_le(T::of(self.slack))
    }
}

/// Whether a value is in [0, 1] or within `ROUNDING` of it. Close calls fail, and go to the scalar path.
#[inline(always)]
pub fn is_probability<S: Simd, T: Real>(value: Vector<S, T>) -> Mask<S, T> {
    (value - T::of(0.5)).abs().simd_lt(T::of(0.5 + 0.99 * ROUNDING))
}

/// A value just outside [0, 1] reads as 0 or 1.
#[inline(always)]
pub fn as_read<S: Simd, T: Real>(value: Vector<S, T>) -> Vector<S, T> {
    keep::<S, T>(value.simd_gt(T::of(0.0)), value.min(T::of(1.0)))
}

/// The value `as_read`. The sum of these is near 1 only in a valid row.
#[inline(always)]
pub fn probability_or_nan<S: Simd, T: Real>(value: Vector<S, T>) -> Vector<S, T> {
    vouch::<S, T>(as_read::<S, T>(value), is_probability::<S, T>(value))
}

/// The logit, with +inf for NaN. The largest of these is finite only in a valid row.
#[inline(always)]
pub fn logit_or_infinity<S: Simd, T: Real>(value: Vector<S, T>) -> Vector<S, T> {
    let infinity = splat::<S, T>(value.token(), f64::INFINITY);
    value.simd_lt(infinity).select(value, infinity)
}

/// The check alone: a row that passes has the loss 0.
#[derive(Clone, Copy)]
pub struct CheckOnly {
    pub check: Check,
    pub from_logits: bool,
}

impl Kernel for CheckOnly {
    // With so little arithmetic, a transpose stops paying at a small width.
    const NARROW_UP_TO: usize = 32;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        if !self.from_logits {
            return Figures::new(rows.splat(0.0), self.check.passes(rows, SCORES));
        }
        let mut top = rows.splat(f64::NEG_INFINITY);
        rows.sum::<1, 0>(
            Pass::over([(SCORES, f64::NEG_INFINITY)], Fetch::Ahead),
            #[inline(always)]
            |_, [logit]| top = top.max(logit_or_infinity::<S, T>(logit)),
        );
        Figures::new(rows.splat(0.0), rows.largest(top).is_finite())
    }
}
