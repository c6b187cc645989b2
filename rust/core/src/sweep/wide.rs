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
//!   the runs go into a compensated sum. The error then does not depend on the width.
//! - A row that is a plain array of the kernel's type is read in place, and so is bfloat16 if the kernel
//!   `READS_IN_PLACE`. Any other is converted a chunk at a time, with the same columns in the same lanes,
//!   so the bits are the same. `readers` has both ways.
//! - The columns left over are read as the last whole vector of the row, with the lanes that were
//!   counted already masked. Nothing is read past the end.
//! - To leave out the true class, its vector is read from a masked copy. Choosing an address takes no
//!   branch, and a branch would be mispredicted once in each row.
//! - On AVX-512, arithmetic rather than memory limits a pass over bfloat16, so that loop is unrolled.
//! - A pass prefetches either the columns ahead or the next row, as its `Fetch` says.

use std::hint::{black_box, select_unpredictable};
use std::ops::Range;

use fearless_simd::prelude::*;
use half::bf16;

use super::block::Block;
use super::gather::{gather, rows_to_gather};
use super::kernel::{Fetch, Kernel, OPERANDS, Pass, SCORES, Sweep, add_compensated};
use super::readers::{Converting, InPlace, Reader};
use super::workspace::{Buffers, Outputs, Tile};
use crate::simd::{Mask, Real, Vector, dispatch, is_one_register, lane_numbers, prefetch};
use crate::{array::Grid, labels::UNKNOWN, parallel::pieces};

/// The vectors in one turn of an unrolled loop.
const UNROLLED: usize = 4;

/// A closure can be given an attribute only where it is an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

pub(super) struct Row<S: Simd, T: Real, R> {
    pub simd: S,
    pub reader: R,
    pub class: usize,
    pub picked: T,
}

impl<S: Simd, T: Real, R: Reader<T>> Row<S, T, R> {
    /// The first column in which the operand has this entry, or else 0.
    #[inline(always)]
    pub fn find(&mut self, operand: usize, entry: Vector<S, T>) -> usize {
        for (chunk, end) in self.chunks() {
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

    /// Each chunk's whole vectors, and its end: the last takes the columns left over as well.
    #[inline(always)]
    fn chunks(&self) -> impl Iterator<Item = (Range<usize>, usize)> + use<S, T, R> {
        let width = self.reader.width();
        let whole = width / T::LANES * T::LANES;
        pieces(0..whole, R::CHUNK)
            .map(move |chunk| (chunk.clone(), if chunk.end == whole { width } else { chunk.end }))
    }
}

impl<S: Simd, T: Real, R: Reader<T>> Sweep<S, T> for Row<S, T, R> {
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
        let column = self.find(SCORES, score);
        self.splat(column as f64)
    }

    #[inline(always)]
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        let (simd, zero) = (self.simd, self.splat(0.0));
        let width = self.reader.width();
        let whole = width / T::LANES * T::LANES;
        let run = if M == 0 { R::CHUNK } else { T::LANES * pass.run() };
        let unrolls = R::IS_SHORT && pass.fetch == Fetch::Ahead && is_one_register(simd);
        let (mut totals, mut lost) = ([zero; M], [zero; M]);
        let mut starts = [std::ptr::null(); N];
        let mut upcoming = [(std::ptr::null(), 0); N];
        for (chunk, end) in self.chunks() {
            for (index, (operand, _)) in pass.operands.into_iter().enumerate() {
                starts[index] = self.reader.chunk(operand, chunk.start..end).wrapping_sub(chunk.start);
                upcoming[index] = self.reader.upcoming(operand, pass.fetch, chunk.start);
            }
            let class_vector = self.class / T::LANES * T::LANES;
            let (mut copies, mut copy_addresses) = ([zero; N], starts);
            for index in (0..N).filter(|_| pass.without_true_class) {
                let start = class_vector.clamp(chunk.start, chunk.end - T::LANES);
                // SAFETY: the vector lies within the chunk.
                copies[index] =
                    unsafe { R::masked(simd, starts[index].wrapping_add(start), self.class % T::LANES) };
            }
            for (address, copy) in copy_addresses.iter_mut().zip(&copies).filter(|_| pass.without_true_class)
            {
                // The address is hidden from the optimiser, which would otherwise make the choice below
                // twice, once for each half of the vector.
                *address = black_box(copy.as_slice().as_ptr().cast());
            }
            let mut read = inlined(
                #[inline(always)]
                |column: usize| {
                    let mut values = [zero; N];
                    for index in 0..N {
                        let mut address = starts[index].wrapping_add(column);
                        if pass.without_true_class {
                            address =
                                select_unpredictable(column == class_vector, copy_addresses[index], address);
                        }
                        // SAFETY: the address is that of a copy or of a whole vector within the chunk.
                        values[index] = unsafe { R::load(simd, address) };
                        if pass.fetch != Fetch::Nothing {
                            let (next, stride) = &mut upcoming[index];
                            prefetch(*next);
                            *next = next.wrapping_offset(stride.wrapping_mul(T::LANES as isize));
                        }
                    }
                    values
                },
            );
            for columns in pieces(chunk, run) {
                let mut sums = [zero; M];
                let mut column = columns.start;
                while unrolls && column + UNROLLED * T::LANES <= columns.end {
                    let mut together = [[zero; N]; UNROLLED];
                    for values in &mut together {
                        *values = read(column);
                        column += T::LANES;
                    }
                    for &values in &together {
                        step(&mut sums, values);
                    }
                }
                while column < columns.end {
                    step(&mut sums, read(column));
                    column += T::LANES;
                }
                for index in 0..M {
                    add_compensated::<S, T>(&mut totals[index], &mut lost[index], sums[index]);
                }
            }
        }
        if whole < width {
            // The last vector of the row, without the lanes that were counted already.
            let numbers = lane_numbers::<S, T>(simd) + T::of((width - T::LANES) as i32 as f64);
            let mut fresh = numbers.simd_ge(T::of(whole as i32 as f64));
            if pass.without_true_class {
                fresh &= numbers.simd_ne(T::of(self.class as i32 as f64));
            }
            let mut values = [zero; N];
            for (index, (_, nothing)) in pass.operands.into_iter().enumerate() {
                // SAFETY: the last chunk ends with the row and is longer than a vector.
                let last = unsafe { R::load(simd, starts[index].wrapping_add(width - T::LANES)) };
                values[index] = fresh.select(last, self.splat(nothing));
            }
            step(&mut lost, values);
        }
        for (total, lost) in totals.iter_mut().zip(lost) {
            *total = Vector::<S, T>::splat(simd, (*total + lost).reduce_sum());
        }
        totals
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
        let mut grids = [block.scores().grid_from(first); OPERANDS];
        for ((grid, rows), gathered) in grids.iter_mut().zip(block.operands).zip(&mut gathered) {
            let Some(rows) = rows else { continue };
            *grid = rows.grid_from(first).slice(0..count);
            if rows_to_gather::<T>(grid).is_some() {
                *grid = gather(backend, *grid, gathered, &mut staging.0);
            }
        }
        visit(&grids, first - block.rows.start..first - block.rows.start + count);
        first += count;
    }
}

/// Runs the kernel on a block.
#[inline(never)]
pub fn score<T: Real, K: Kernel>(mut kernel: K, block: &Block, buffers: &mut Buffers<T>) {
    let (Buffers { tiles, staging, outputs, .. }, backend) = (buffers, block.backend);
    for_each_grids(block, staging, |grids, places| {
        if K::READS_IN_PLACE
            && let Some(outputs) = outputs.as_f32()
        {
            if let Some(rows) = InPlace::<f32>::of(&grids[SCORES]) {
                kernel = dispatch!(backend, simd => sweep(simd, kernel, rows, block, places, outputs));
                return;
            } else if let Some(rows) = InPlace::<bf16>::of(&grids[SCORES]) {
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
    let mut row = Row { simd, reader, class: 0, picked: T::default() };
    for (index, place) in places.enumerate() {
        if block.classes[place] >= UNKNOWN {
            continue;
        }
        row.reader.go_to(index);
        row.class = block.classes[place] as usize;
        if K::PICKS && block.has_classes {
            // The true class's score is needed first and lies anywhere, so it is fetched two rows early.
            if let Some(&later) = block.classes.get(place + 2) {
                prefetch(row.reader.address(2, later as usize));
            }
            row.picked = row.reader.score(row.class);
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
