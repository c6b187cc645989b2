//! Cross-entropy against an index, and entropy, for rows of probabilities, with the check that they all
//! share.
//!
//! The plain algorithm checks the row and takes one logarithm:
//!
//! ```text
//! require 0 <= p <= 1 for each p, and Σ p near 1
//! loss = -ln(row[class])
//! ```
//!
//! Nearly all the time goes on the check, so that is where the tricks are:
//!
//! - Read as unsigned integers, the floats from 0 to 1 are in order, and negative numbers and NaN lie
//!   above them. One integer maximum therefore does the work of two comparisons and a test for NaN.
//! - Values a little outside [0, 1] are allowed, and read as 0 or 1. They are rare, so only a row that
//!   fails the quick check gets a second pass that allows for them.
//! - The kernels' limits are slightly stricter than the documented ones. The scalar path judges the
//!   close calls in float64, so rounding never decides whether a row is refused.
//! - The logarithm waits for `finish`, which has a row in every lane.

use fearless_simd::prelude::*;

use crate::simd::{Backend, Bits, Mask, Real, Vector, dispatch, keep, ln};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, vouch};

/// A probability this far outside [0, 1] is taken for rounding.
pub const ROUNDING: f64 = 1e-4;

/// How far a row's sum may be from 1.
pub fn sum_tolerance(width: usize) -> f64 {
    (0.005 * width as f64).min(0.05) + 1e-6
}

/// The check on a row of probabilities.
#[derive(Clone, Copy)]
pub struct Check {
    /// How far from 1 a kernel lets a sum be.
    pub slack: f64,
}

impl Check {
    pub fn new(width: usize, validate: bool) -> Self {
        // The margin exceeds a float32 sum's error, which leaves close calls to the scalar path.
        Self { slack: if validate { sum_tolerance(width) - 4e-6 } else { f64::INFINITY } }
    }

    #[inline(always)]
    pub fn passes<S: Simd, T: Real>(self, rows: &mut impl Sweep<S, T>, operand: usize) -> Mask<S, T> {
        let mut in_range = Mask::<S, T>::splat(rows.simd(), true);
        let [sum] = rows.sum(
            Pass::over([(operand, 0.0)], Fetch::Nothing),
            #[inline(always)]
            |[sum], [value]| {
                in_range &= is_probability::<S, T>(value);
                *sum += as_read::<S, T>(value);
            },
        );
        rows.everywhere(in_range) & self.is_near_one::<S, T>(sum)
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

/// -ln p, but no more than `cap`.
#[inline(always)]
pub fn cost<S: Simd, T: Real>(p: Vector<S, T>, cap: f64) -> Vector<S, T> {
    ln::<S, T>(p).abs().min(T::of(cap))
}

/// Turns whole vectors of probabilities into their costs.
pub fn costs_in_place<T: Real>(backend: Backend, cap: f64, values: &mut [T]) {
    dispatch!(backend, simd => for lanes in values.chunks_exact_mut(T::LANES) {
        let p = Vector::<_, T>::from_slice(simd, lanes);
        vouch::<_, T>(cost::<_, T>(as_read::<_, T>(p), cap), is_probability::<_, T>(p)).store_slice(lanes);
    });
}

#[derive(Clone, Copy)]
pub struct IndexProbabilities<const DECIDES: bool> {
    pub check: Check,
    pub cap: f64,
}

impl<const DECIDES: bool> Kernel for IndexProbabilities<DECIDES> {
    const DECIDES: bool = DECIDES;
    // This kernel does so little arithmetic that a transpose stops paying at a smaller width.
    const NARROW_UP_TO: usize = 48;
    const PICKS: bool = true;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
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
        let mut sound = self.check.passes_as_stored(rows, top, sum);
        if sound.any_false() {
            sound |= self.check.passes(rows, SCORES);
        }
        let mut figures = Figures::new(rows.picked(), sound);
        if DECIDES {
            figures.highest = rows.column_of(rows.largest(highest));
        }
        figures
    }

    fn finish<T: Real>(self, backend: Backend, losses: &mut [T]) {
        costs_in_place(backend, self.cap, losses);
    }
}

#[derive(Clone, Copy)]
pub struct ProbabilityEntropy(pub Check);

impl Kernel for ProbabilityEntropy {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let sound = self.0.passes(rows, SCORES);
        let [sum] = rows.sum(
            Pass::over([(SCORES, 0.0)], Fetch::Next),
            #[inline(always)]
            |[sum], [p]| {
                let p = as_read::<S, T>(p);
                *sum = p.mul_add(keep::<S, T>(p.simd_gt(T::of(0.0)), ln::<S, T>(p)), *sum);
            },
        );
        Figures::new(sum.abs(), sound)
    }
}
