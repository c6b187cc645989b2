//! The scheme for many columns: one row at a time, along the lanes.
//!
//! The plain algorithm keeps a partial sum in each lane:
//!
//! ```text
//! for each whole vector of the row: step(sums, vector)
//! step(sums, the columns left over, padded)
//! add up the lanes
//! ```
//!
//! This file adds the following to it:
//!
//! - The error of a plain sum grows with its length. So each lane adds only `RUN` terms at a time, and
//!   the runs go into a `Total`. The error then does not depend on the width.
//! - A row that is a plain array of the kernel's type is read in place, and so are 16-bit floats if the kernel
//!   `READS_IN_PLACE`. Any other is converted a chunk at a time, with the same columns in the same lanes,
//!   so the bits are the same. `readers` has both ways.
//! - The columns left over are read as the last whole vector of the row, with the lanes that were
//!   counted already masked. Nothing is read past the end.
//! - Only the run that holds the true class pays for leaving it out.
//! - A pass prefetches either the columns ahead or the next row, as its `Fetch` says.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use half::{bf16, f16};

use super::block::Block;
use super::gather::{gather, rows_to_gather};
use super::kernel::{Fetch, Kernel, OPERANDS, Pass, SCORES, Sweep, Turn, add_compensated};
use super::readers::{Converting, InPlace, Reader};
use super::workspace::{Buffers, Outputs, Tile};
use crate::simd::{
    Mask, Real, Vector, align_stack, dispatch, gather_max, has_few_registers, lane_numbers, prefetch,
};
use crate::{array::Grid, labels::UNKNOWN, parallel::pieces};

/// The vectors in one turn of an unrolled loop.
const UNROLLED: usize = 4;

/// A closure can be given an attribute only where it is an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// The sum of a row's runs, in eight lanes. Float32 runs need only float64, and float64 ones a compensated sum.
#[derive(Clone, Copy)]
struct Total<S: Simd> {
    sum: f64x8<S>,
    lost: f64x8<S>,
}

impl<S: Simd> Total<S> {
    #[inline(always)]
    fn add<T: Real>(&mut self, run: Vector<S, T>) {
        match size_of::<T>() {
            4 => self.sum += T::folded(run),
            _ => add_compensated::<S, f64>(&mut self.sum, &mut self.lost, T::folded(run)),
        }
    }

    #[inline(always)]
    fn value<T: Real>(self) -> T {
        T::of(if size_of::<T>() == 4 { self.sum } else { self.sum + self.lost }.reduce_sum())
    }
}

pub(super) struct Row<S: Simd, T: Real, R> {
    pub simd: S,
    pub reader: R,
    pub class: usize,
    pub picked: T,
    /// After a pass with `NOTES_HIGHEST`: each operand's highest entry, and where the first chunk with it begins.
    pub highest: [(T, usize); OPERANDS],
}

impl<S: Simd, T: Real, R: Reader<T>> Row<S, T, R> {
    #[inline(always)]
    pub fn new(simd: S, reader: R) -> Self {
        align_stack();
        Self { simd, reader, class: 0, picked: T::default(), highest: Default::default() }
    }

    /// The first column in which the operand has this entry, or else 0. A chunk must begin at `from`.
    #[inline(always)]
    pub fn find(&mut self, operand: usize, entry: Vector<S, T>, from: usize) -> usize {
        for (chunk, end) in self.chunks(from) {
            let start = self.reader.chunk(operand, chunk.start..end).wrapping_sub(chunk.start);
            let mut column = chunk.start;
            while column < end {
                let first = column.min(end - T::LANES);
                // SAFETY: the vector lies within the chunk.
                let found = unsafe { R::load(self.simd, start.wrapping_add(first)) }.simd_eq(entry);
                if found.any_true() {
                    return first + found.to_bitmask().trailing_zeros() as usize;
                }
                column += T::LANES;
            }
        }
        0
    }

    /// `Sweep::sum`. What few passes need is a constant, so that the others take no time to compile it.
    #[inline(always)]
    pub fn add_up<
        const N: usize,
        const M: usize,
        const UNROLLS: bool,
        const NOTES_HIGHEST: bool,
        const IN_TURNS: bool,
    >(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(Turn, &mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        let (simd, zero) = (self.simd, self.splat(0.0));
        let width = self.reader.width();
        let whole = width / T::LANES * T::LANES;
        let run = if M == 0 { R::CHUNK } else { T::LANES * pass.run() };
        let mut totals = [Total { sum: f64x8::splat(simd, 0.0), lost: f64x8::splat(simd, 0.0) }; M];
        let mut starts = [std::ptr::null(); N];
        let mut upcoming = [(std::ptr::null(), 0); N];
        let (class, masked) = (T::of(self.class as i32 as f64), self.splat(f64::NEG_INFINITY));
        let mut tops = [masked; N];
        if NOTES_HIGHEST {
            self.highest = [(masked[0], 0); OPERANDS];
        }
        for (chunk, end) in self.chunks(0) {
            for (index, (operand, _)) in pass.operands.into_iter().enumerate() {
                starts[index] = self.reader.chunk(operand, chunk.start..end).wrapping_sub(chunk.start);
                upcoming[index] = self.reader.upcoming(operand, pass.fetch, chunk.start);
            }
            let mut read = inlined(
                #[inline(always)]
                |turn: Turn, column: usize| {
                    let mut values = [zero; N];
                    for index in 0..N {
                        // SAFETY: the vector lies within the chunk.
                        values[index] = unsafe { R::load(simd, starts[index].wrapping_add(column)) };
                        if !turn.has(index) {
                            continue;
                        } else if NOTES_HIGHEST {
                            tops[index] = gather_max::<S, T>(tops[index], values[index]);
                        }
                        if pass.fetch != Fetch::Nothing {
                            let (next, stride) = &mut upcoming[index];
                            prefetch(*next);
                            *next = next.wrapping_offset(stride.wrapping_mul(T::LANES as isize));
                        }
                    }
                    values
                },
            );
            let mut column = chunk.start;
            while column < chunk.end {
                let mut sums = [zero; M];
                let run_end = chunk.end.min(column + run);
                let has_class = pass.without_true_class && self.class.wrapping_sub(column) < run;
                let mut take = inlined(
                    #[inline(always)]
                    |turn: Turn| {
                        let mut column = column;
                        if UNROLLS && !has_class && run_end - column == run {
                            for _ in 0..pass.run() / UNROLLED {
                                for _ in 0..UNROLLED {
                                    step(turn, &mut sums, read(turn, column));
                                    column += T::LANES;
                                }
                            }
                        } else if has_class {
                            let mut numbers = lane_numbers::<S, T>(simd) + T::of(column as i32 as f64);
                            while column < run_end {
                                let mut values = read(turn, column);
                                for value in &mut values {
                                    *value = numbers.simd_eq(class).select(masked, *value);
                                }
                                step(turn, &mut sums, values);
                                (column, numbers) = (column + T::LANES, numbers + T::of(T::LANES as f64));
                            }
                        } else {
                            while column < run_end {
                                step(turn, &mut sums, read(turn, column));
                                column += T::LANES;
                            }
                        }
                    },
                );
                if IN_TURNS && has_few_registers(simd) {
                    take(Turn::Of(0));
                    take(Turn::Of(1));
                } else {
                    take(Turn::All);
                }
                column = run_end;
                for index in 0..M {
                    totals[index].add::<T>(sums[index]);
                }
            }
            for (index, (operand, _)) in pass.operands.into_iter().enumerate() {
                if !NOTES_HIGHEST {
                    break;
                }
                // SAFETY: the chunk is at least a vector long.
                let last = unsafe { R::load(simd, starts[index].wrapping_add(end - T::LANES)) };
                let top = tops[index].max(last).reduce_max();
                let is_higher = top.into() > self.highest[operand].0.into();
                self.highest[operand] =
                    select_unpredictable(is_higher, (top, chunk.start), self.highest[operand]);
            }
        }
        if whole < width {
            // The last vector of the row, without the lanes that were counted already.
            let numbers = lane_numbers::<S, T>(simd) + T::of((width - T::LANES) as i32 as f64);
            let mut fresh = numbers.simd_ge(T::of(whole as i32 as f64));
            if pass.without_true_class {
                fresh &= numbers.simd_ne(class);
            }
            let (mut values, mut sums) = ([zero; N], [zero; M]);
            for (index, (_, nothing)) in pass.operands.into_iter().enumerate() {
                // SAFETY: the last chunk ends with the row and is longer than a vector.
                let last = unsafe { R::load(simd, starts[index].wrapping_add(width - T::LANES)) };
                values[index] = fresh.select(last, self.splat(nothing));
            }
            step(Turn::All, &mut sums, values);
            for index in 0..M {
                totals[index].add::<T>(sums[index]);
            }
        }
        let mut sums = [zero; M];
        for index in 0..M {
            sums[index] = Vector::<S, T>::splat(simd, totals[index].value());
        }
        sums
    }

    /// Each chunk's whole vectors, and its end: the last takes the columns left over as well.
    #[inline(always)]
    fn chunks(&self, from: usize) -> impl Iterator<Item = (Range<usize>, usize)> + use<S, T, R> {
        let width = self.reader.width();
        let whole = width / T::LANES * T::LANES;
        pieces(from..whole, R::CHUNK)
            .map(move |chunk| (chunk.clone(), if chunk.end == whole { width } else { chunk.end }))
    }
}

impl<S: Simd, T: Real, R: Reader<T>> Sweep<S, T> for Row<S, T, R> {
    const IS_WIDE: bool = true;

    #[inline(always)]
    fn simd(&self) -> S {
        self.simd
    }

    #[inline(always)]
    fn picked(&self) -> Vector<S, T> {
        Vector::<S, T>::splat(self.simd, self.picked)
    }

    #[inline(always)]
    fn column_of(&mut self, score: Vector<S, T>) -> Vector<S, T> {
        let column = self.find(SCORES, score, 0);
        self.splat(column as f64)
    }

    #[inline(always)]
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        self.add_up::<N, M, false, false, false>(
            pass,
            #[inline(always)]
            |_, sums, values| step(sums, values),
        )
    }

    #[inline(always)]
    fn sum_unrolled<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        self.add_up::<N, M, true, false, false>(
            pass,
            #[inline(always)]
            |_, sums, values| step(sums, values),
        )
    }

    #[inline(always)]
    fn sum_in_turns<const M: usize>(
        &mut self,
        pass: Pass<2>,
        step: impl FnMut(Turn, &mut [Vector<S, T>; M], [Vector<S, T>; 2]),
    ) -> [Vector<S, T>; M] {
        self.add_up::<2, M, false, false, true>(pass, step)
    }

    #[inline(always)]
    fn first_columns<const N: usize>(&mut self, operands: [usize; N]) -> [Vector<S, T>; N] {
        let (mut values, (chunk, end)) =
            ([self.splat(0.0); N], self.chunks(0).next().expect("a row has a vector"));
        for (value, operand) in values.iter_mut().zip(operands) {
            // SAFETY: the chunk is at least a vector long.
            *value = unsafe { R::load(self.simd, self.reader.chunk(operand, chunk.start..end)) };
        }
        values
    }

    #[inline(always)]
    fn largest(&self, lanes: Vector<S, T>) -> Vector<S, T> {
        Vector::<S, T>::splat(self.simd, lanes.reduce_max())
    }

    #[inline(always)]
    fn everywhere(&self, condition: Mask<S, T>) -> Mask<S, T> {
        Mask::<S, T>::splat(self.simd, condition.all_true())
    }
}

/// Cuts a block into evenly spaced rows, gathered if they are column-major, and gives their places in it.
#[inline(always)]
pub(super) fn for_each_grids<T: Real>(
    block: &Block,
    staging: &mut Tile<T>,
    mut visit: impl FnMut(&[Grid; OPERANDS], Range<usize>),
) {
    let backend = block.backend;
    let mut gathered: [Vec<T>; OPERANDS] = Default::default();
    let mut first = block.rows.start;
    while first < block.rows.end {
        let mut count = block.rows.end - first;
        for grid in block.operands.iter().flatten().map(|rows| rows.grid_from(first)) {
            count = count.min(rows_to_gather::<T>(&grid).unwrap_or(grid.rows().len));
        }
        let places = first - block.rows.start..first - block.rows.start + count;
        if block.classes[places.clone()].iter().all(|&class| class >= UNKNOWN) {
            first += count;
            continue;
        }
        let mut grids = [block.scores().grid_from(first); OPERANDS];
        for ((grid, rows), gathered) in grids.iter_mut().zip(block.operands).zip(&mut gathered) {
            let Some(rows) = rows else { continue };
            *grid = rows.grid_from(first).slice(0..count);
            if rows_to_gather::<T>(grid).is_some() {
                *grid = gather(backend, *grid, gathered, &mut staging.0);
            }
        }
        visit(&grids, places);
        first += count;
    }
}

/// Runs the kernel on a block.
#[inline(never)]
pub fn score<T: Real, K: Kernel>(mut kernel: K, block: &Block, buffers: &mut Buffers<T>) {
    let (Buffers { tiles, staging, outputs, .. }, backend) = (buffers, block.backend);
    for_each_grids(block, staging, |grids, places| {
        if const { K::READS_IN_PLACE && size_of::<T>() == 4 }
            && let Some(outputs) = outputs.as_f32()
        {
            if let Some(rows) = InPlace::<f32>::of(&grids[SCORES]) {
                kernel = dispatch!(backend, simd => sweep(simd, kernel, rows, block, places, outputs));
                return;
            } else if let Some(rows) = InPlace::<bf16>::of(&grids[SCORES]) {
                kernel = dispatch!(backend, simd => sweep(simd, kernel, rows, block, places, outputs));
                return;
            } else if let Some(rows) = InPlace::<f16>::of(&grids[SCORES]) {
                kernel = dispatch!(backend, simd => sweep(simd, kernel, rows, block, places, outputs));
                return;
            }
        }
        let rows = Converting::new(backend, grids, tiles);
        kernel = dispatch!(backend, simd => sweep(simd, kernel, rows, block, places, outputs));
    });
}

/// Runs the kernel on the reader's rows, which have these places in the block.
#[inline(always)]
fn sweep<S: Simd, T: Real, K: Kernel>(
    simd: S,
    mut kernel: K,
    reader: impl Reader<T>,
    block: &Block,
    places: Range<usize>,
    outputs: &mut Outputs<T>,
) -> K {
    let mut row = Row::new(simd, reader);
    for (index, place) in places.enumerate() {
        if block.classes[place] >= UNKNOWN {
            continue;
        }
        row.reader.go_to(index);
        row.class = block.classes[place] as usize;
        if K::PICKS && block.has_classes {
            // The true class's score is needed first and lies anywhere, so it is fetched two rows early.
            if let Some(&later) = block.classes.get(place + 2) {
                prefetch(row.reader.address(SCORES, 2, later as usize));
            }
            row.picked = row.reader.entry(SCORES, row.class);
        }
        let figures = kernel.run(&mut row);
        outputs.loss.0[place] = figures.loss[0];
        if K::WEIGHS_EVERY_CLASS {
            outputs.uniform.0[place] = figures.uniform[0];
            outputs.mass.0[place] = figures.mass[0];
        } else if K::DECIDES {
            outputs.highest.0[place] = figures.highest[0];
        }
    }
    kernel
}
