//! What a kernel may do with its rows, whether they lie across the lanes or along them.

use fearless_simd::prelude::*;

use crate::simd::{Bits, Mask, Real, Vector, splat};

pub const SCORES: usize = 0;
pub const TARGETS: usize = 1;
pub const CLASS_WEIGHTS: usize = 2;
pub const OPERANDS: usize = 3;

/// What a pass over the columns should fetch from memory while it computes.
#[derive(Clone, Copy, PartialEq)]
pub enum Fetch {
    /// An earlier or a later pass does it.
    Nothing,
    /// The columns just ahead: for the only pass that matters.
    Ahead,
    /// The next rows: for the slowest of several passes, so that the others find their data cached.
    Next,
}

/// One pass over the columns of `N` operands.
#[derive(Clone, Copy)]
pub struct Pass<const N: usize> {
    /// Each operand, with a value of it that adds nothing, for the lanes past the last column.
    pub operands: [(usize, f64); N],
    pub fetch: Fetch,
    /// Treat the true class's score as -inf.
    pub without_true_class: bool,
    /// Keep the sums' rounding error within about 8 roundings rather than 16.
    pub tight: bool,
}

impl<const N: usize> Pass<N> {
    #[inline(always)]
    pub fn over(operands: [(usize, f64); N], fetch: Fetch) -> Self {
        Self { operands, fetch, without_true_class: false, tight: false }
    }
}

/// Either one row in each lane, or one row whose figures are the same in every lane.
pub trait Sweep<S: Simd, T: Real> {
    fn simd(&self) -> S;

    /// The true class's score.
    fn picked(&self) -> Vector<S, T>;

    /// Calls `step(sums, values, column numbers)` over all columns and gives each row's sums. The
    /// order of additions depends on the number of columns alone.
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N], Vector<S, T>),
    ) -> [Vector<S, T>; M];

    /// Each row's maximum of a value that `step` kept lane by lane.
    fn largest(&self, lanes: Vector<S, T>) -> Vector<S, T>;

    #[inline(always)]
    fn splat(&self, value: f64) -> Vector<S, T> {
        splat::<S, T>(self.simd(), value)
    }

    #[inline(always)]
    fn no_bits(&self) -> Bits<S, T> {
        T::integer(self.simd(), 0)
    }

    /// For each row, whether the condition holds in all of its lanes.
    fn everywhere(&self, condition: Mask<S, T>) -> Mask<S, T>;
}

/// A kernel's figures for its rows.
pub struct Figures<S: Simd, T: Real> {
    /// NaN where the kernel cannot vouch for the row.
    pub loss: Vector<S, T>,
    /// Σ cₖ × (cost of class k), for label smoothing.
    pub uniform: Vector<S, T>,
    /// Σ cₖ tₖ, for class weights on soft targets.
    pub mass: Vector<S, T>,
}

impl<S: Simd, T: Real> Figures<S, T> {
    #[inline(always)]
    pub fn new(loss: Vector<S, T>, sound: Mask<S, T>) -> Self {
        let zero = splat::<S, T>(loss.token(), 0.0);
        Self { loss: vouch::<S, T>(loss, sound), uniform: zero, mass: zero }
    }
}

#[inline(always)]
pub fn vouch<S: Simd, T: Real>(loss: Vector<S, T>, sound: Mask<S, T>) -> Vector<S, T> {
    sound.select(loss, splat::<S, T>(loss.token(), f64::NAN))
}

pub trait Kernel: Copy {
    /// Whether `uniform` and `mass` mean anything.
    const WEIGHS_EVERY_CLASS: bool = false;
    /// Whether it uses `Sweep::picked`, if there are index targets.
    const PICKS: bool = false;

    fn run<S: Simd, T: Real>(self, rows: &mut impl Sweep<S, T>) -> Figures<S, T>;
}

/// The column of each row's highest score, the first on a tie.
#[inline(always)]
pub fn highest<S: Simd, T: Real>(rows: &mut impl Sweep<S, T>) -> Vector<S, T> {
    let (mut best, mut place) = (rows.splat(f64::NEG_INFINITY), rows.splat(0.0));
    let pass = Pass::over([(SCORES, f64::NEG_INFINITY)], Fetch::Next);
    rows.sum::<1, 0>(
        pass,
        #[inline(always)]
        |_, [score], column| {
            place = score.simd_gt(best).select(column, place);
            best = best.max(score);
        },
    );
    let tied = best.simd_eq(rows.largest(best));
    -rows.largest(tied.select(-place, rows.splat(f64::NEG_INFINITY)))
}
