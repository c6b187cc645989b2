//! What a kernel may do with its rows, whether they lie across the lanes or along them.

use fearless_simd::prelude::*;

use crate::simd::{Backend, Bits, Mask, Real, Vector, keep, splat};

pub const SCORES: usize = 0;
pub const TARGETS: usize = 1;
pub const CLASS_WEIGHTS: usize = 2;
pub const OPERANDS: usize = 3;

/// The most columns that the narrow scheme takes.
pub const MAX_WIDTH: usize = 192;

/// Each lane adds up this many terms at a time, which bounds the rounding error.
pub const RUN: usize = 16;

/// Scales `Figures::uniform`, so that without class weights the largest costs do not overflow it.
pub const UNIFORM_SCALE: f64 = 0.5 / crate::MAX_COLUMNS as f64;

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
    /// Treat the true class's entry as -inf. Only `wide` can do so for more than the scores.
    pub without_true_class: bool,
    /// Halve the runs, for sums that will be subtracted from each other.
    pub tight: bool,
}

impl<const N: usize> Pass<N> {
    #[inline(always)]
    pub fn over(operands: [(usize, f64); N], fetch: Fetch) -> Self {
        Self { operands, fetch, without_true_class: false, tight: false }
    }

    #[inline(always)]
    pub fn run(&self) -> usize {
        if self.tight { RUN / 2 } else { RUN }
    }
}

/// The operands whose share of a step is due.
#[derive(Clone, Copy)]
pub enum Turn {
    All,
    Of(usize),
}

impl Turn {
    /// `index` is the operand's place in the pass.
    #[inline(always)]
    pub fn has(self, index: usize) -> bool {
        !matches!(self, Self::Of(due) if due != index)
    }
}

/// Either one row in each lane, or one row whose figures are the same in every lane.
pub trait Sweep<S: Simd, T: Real> {
    /// Whether it is one row.
    const IS_WIDE: bool = false;

    fn simd(&self) -> S;

    /// The true class's score.
    fn picked(&self) -> Vector<S, T>;

    /// The number of the first column that has this score. It means nothing if none has.
    fn column_of(&mut self, score: Vector<S, T>) -> Vector<S, T>;

    /// Calls `step(sums, values)` over all columns and gives each row's sums. The
    /// order of additions depends on the number of columns alone.
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M];

    /// The same, with several steps written out in each turn, which pays only for a short step on a wide row.
    #[inline(always)]
    fn sum_unrolled<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        self.sum(pass, step)
    }

    /// `sum`, for a step too long for AVX2's registers. There a wide row goes through each run once for each
    /// operand. A sum belongs to one turn, so the bits are the same.
    #[inline(always)]
    fn sum_in_turns<const M: usize>(
        &mut self,
        pass: Pass<2>,
        mut step: impl FnMut(Turn, &mut [Vector<S, T>; M], [Vector<S, T>; 2]),
    ) -> [Vector<S, T>; M] {
        self.sum(
            pass,
            #[inline(always)]
            |sums, values| step(Turn::All, sums, values),
        )
    }

    /// A few columns of one row, lane by lane, for a guess at its size. Only `wide` has them.
    #[inline(always)]
    fn first_columns<const N: usize>(&mut self, _operands: [usize; N]) -> [Vector<S, T>; N] {
        [self.splat(f64::NAN); N]
    }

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

    /// For each row, whether the condition holds in any column. It must not hold for the padding.
    #[inline(always)]
    fn any<const N: usize>(
        &mut self,
        operands: [(usize, f64); N],
        condition: impl Fn([Vector<S, T>; N]) -> Mask<S, T>,
    ) -> Mask<S, T> {
        let mut found = Mask::<S, T>::splat(self.simd(), false);
        self.sum::<N, 0>(
            Pass::over(operands, Fetch::Nothing),
            #[inline(always)]
            |_, values| found |= condition(values),
        );
        !self.everywhere(!found)
    }
}

/// A step of Kahan's sum, whose error does not grow with the number of steps.
#[inline(always)]
pub fn add_compensated<S: Simd, T: Real>(
    total: &mut Vector<S, T>,
    lost: &mut Vector<S, T>,
    value: Vector<S, T>,
) {
    let addend = value + *lost;
    let next = *total + addend;
    *lost = keep::<S, T>(next.is_finite(), addend - (next - *total));
    *total = next;
}

/// A kernel's figures for its rows.
pub struct Figures<S: Simd, T: Real> {
    /// NaN where the kernel cannot vouch for the row.
    pub loss: Vector<S, T>,
    /// Σ cₖ × (cost of class k) × `UNIFORM_SCALE`, for label smoothing.
    pub uniform: Vector<S, T>,
    /// Σ cₖ tₖ, for class weights on soft targets.
    pub mass: Vector<S, T>,
    /// The column of the highest score.
    pub highest: Vector<S, T>,
}

impl<S: Simd, T: Real> Figures<S, T> {
    #[inline(always)]
    pub fn new(loss: Vector<S, T>, sound: Mask<S, T>) -> Self {
        let zero = splat::<S, T>(loss.token(), 0.0);
        Self { loss: vouch::<S, T>(loss, sound), uniform: zero, mass: zero, highest: zero }
    }
}

#[inline(always)]
pub fn vouch<S: Simd, T: Real>(loss: Vector<S, T>, sound: Mask<S, T>) -> Vector<S, T> {
    sound.select(loss, splat::<S, T>(loss.token(), f64::NAN))
}

pub trait Kernel: Copy {
    /// Whether `uniform` and `mass` mean anything.
    const WEIGHS_EVERY_CLASS: bool = false;
    /// Whether `highest` does.
    const DECIDES: bool = false;
    /// Whether it uses `Sweep::picked`, if there are index targets.
    const PICKS: bool = false;
    /// Whether its main pass is `without_true_class`. `narrow` then masks that class in the tile beforehand.
    const OMITS_TRUE_CLASS: bool = false;
    /// Whether `wide` is also compiled to read its scores in place. It must use no other operand.
    const READS_IN_PLACE: bool = false;

    /// The most columns at which rows go across the lanes.
    const NARROW_UP_TO: usize = MAX_WIDTH;

    /// A kernel may remember what a block's earlier rows needed, if that changes no bit of a result.
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T>;

    /// A last step on a block's losses, where it has a row in every lane and nothing to wait for.
    #[inline(always)]
    fn finish<T: Real>(self, _backend: Backend, _losses: &mut [T]) {}
}
