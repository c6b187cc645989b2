//! Kernels for rows of probabilities.

use fearless_simd::prelude::*;

use crate::simd::{Backend, Bits, Mask, Real, Vector, dispatch, keep, ln};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, TARGETS, vouch};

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

/// Leaves close calls to the scalar path.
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
    // So little arithmetic does not repay a transpose for long.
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

/// Σ p ln(p / q). One logarithm of the ratio is both quicker and more exact than two.
#[derive(Clone, Copy)]
pub struct ProbabilityDivergence(pub Check);

impl Kernel for ProbabilityDivergence {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let sound = self.0.passes(rows, TARGETS) & self.0.passes(rows, SCORES);
        let (one, mut steepest) = (rows.splat(1.0), rows.splat(0.0));
        let pass = Pass { tight: true, ..Pass::over([(TARGETS, 0.0), (SCORES, 0.0)], Fetch::Next) };
        let [sum] = rows.sum(
            pass,
            #[inline(always)]
            |[sum], [p, q]| {
                let (p, q) = (as_read::<S, T>(p), as_read::<S, T>(q));
                let ratio = p.simd_gt(T::of(0.0)).select(p / q, one);
                steepest = steepest.max(ratio);
                *sum = p.mul_add(ln::<S, T>(ratio), *sum);
            },
        );
        let moderate = rows.everywhere(steepest.simd_lt(T::of(1e30)));
        let mut figures = Figures::new(keep::<S, T>(sum.simd_gt(T::of(0.0)), sum), sound & moderate);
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
