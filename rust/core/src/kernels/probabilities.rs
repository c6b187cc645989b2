//! Cross-entropy against an index, and entropy, for rows of probabilities.
//!
//! The plain algorithm checks the row and takes one logarithm:
//!
//! ```text
//! require 0 <= p <= 1 for each p, and Σ p near 1
//! loss = -ln(row[class])
//! ```
//!
//! Nearly all the time goes on the `check`. The logarithm waits for `finish`, which has a row in every lane.

use fearless_simd::prelude::*;

use super::check::{Check, as_read, is_probability};
use crate::simd::{Backend, Real, Vector, dispatch, keep, ln};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, vouch};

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
        let (sound, highest) = self.check.passes_with_highest(rows);
        let mut figures = Figures::new(rows.picked(), sound);
        if DECIDES {
            figures.highest = rows.column_of(highest);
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
