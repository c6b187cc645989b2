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
//! - A row that is a plain array of the kernel's type is read in place. Any other is converted a chunk
//!   at a time, with the same columns in the same lanes, so the bits are the same.
//! - The columns left over are read as the last whole vector of the row, with the lanes that were
//!   counted already masked. Nothing is read past the end.
//! - To leave out the true class, its vector is read from a masked copy. Choosing an address takes no
//!   branch, and a branch would be mispredicted once in each row.
//! - A pass prefetches either the columns ahead or the next row, as its `Fetch` says.

use std::hint::{black_box, select_unpredictable};
use std::ops::Range;

use fearless_simd::prelude::*;

use super::block::Block;
use super::gather::{gather, rows_to_gather};
use super::kernel::{Fetch, Kernel, OPERANDS, Pass, SCORES, Sweep, add_compensated};
use super::workspace::{Buffers, Tile};
use crate::simd::{Backend, Mask, Real, Vector, dispatch, load, prefetch};
use crate::{array::Run, labels::UNKNOWN, parallel::pieces};

/// A row that is not a plain array is converted this many columns at a time.
const CHUNK: usize = 1024;
/// How many columns ahead the prefetches run: a chunk is needed whole as soon as it begins.
const LEAD: usize = CHUNK + CHUNK / 4;

#[derive(Clone, Copy)]
struct Source<'a> {
    run: Run<'a>,
    /// Bytes from here to the next row.
    row_stride: isize,
    /// The first column of the chunk that is in the tile.
    loaded: Option<usize>,
}

struct Row<'a, S: Simd, T: Real> {
    simd: S,
    backend: Backend,
    sources: [Source<'a>; OPERANDS],
    tiles: &'a mut [Tile<T>; OPERANDS],
    class: usize,
    picked: T,
}

impl<S: Simd, T: Real> Row<'_, S, T> {
    /// Each chunk's whole vectors, and its end: the last takes the columns left over as well.
    #[inline(always)]
    fn chunks(&self) -> impl Iterator<Item = (Range<usize>, usize)> + use<S, T> {
        let width = self.sources[SCORES].run.len();
        let whole = width / T::LANES * T::LANES;
        pieces(0..whole, CHUNK)
            .map(move |chunk| (chunk.clone(), if chunk.end == whole { width } else { chunk.end }))
    }

    /// Where these columns of an operand lie as `T`, until its next chunk is asked for.
    #[inline(always)]
    fn chunk(&mut self, operand: usize, columns: Range<usize>) -> *const T {
        let source = &mut self.sources[operand];
        if let Some(values) = source.run.as_reals::<T>() {
            return values[columns].as_ptr();
        }
        let tile = &mut self.tiles[operand].0[..columns.len()];
        if source.loaded.replace(columns.start) != Some(columns.start) {
            source.run.slice(columns).read(self.backend, tile);
        }
        tile.as_ptr()
    }

    /// The address to prefetch at the given column, and its advance for each column.
    #[inline(always)]
    fn upcoming(&self, operand: usize, fetch: Fetch, column: usize) -> (*const u8, isize) {
        let Source { run, row_stride, .. } = self.sources[operand];
        let ahead = run.stride().wrapping_mul(LEAD as isize);
        let next_row = fetch == Fetch::Next && row_stride.unsigned_abs() > ahead.unsigned_abs();
        (run.address(column).wrapping_offset(if next_row { row_stride } else { ahead }), run.stride())
    }
}

impl<S: Simd, T: Real> Sweep<S, T> for Row<'_, S, T> {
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
        for (chunk, end) in self.chunks() {
            let start = self.chunk(SCORES, chunk.start..end).wrapping_sub(chunk.start);
            let mut column = chunk.start;
            while column < end {
                let first = column.min(end - T::LANES);
                // SAFETY: the vector lies within the chunk.
                let found = unsafe { load::<S, T>(self.simd, start.wrapping_add(first)) }.simd_eq(score);
                if found.any_true() {
                    return self.splat((first + found.to_bitmask().trailing_zeros() as usize) as f64);
                }
                column += T::LANES;
            }
        }
        self.splat(0.0)
    }

    #[inline(always)]
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        let (simd, zero, masked) = (self.simd, self.splat(0.0), self.splat(f64::NEG_INFINITY));
        let width = self.sources[SCORES].run.len();
        let whole = width / T::LANES * T::LANES;
        let lanes = Vector::<S, T>::from_fn(
            simd,
            #[inline(always)]
            |lane| T::of(lane as f64),
        );
        let run = if M == 0 { CHUNK } else { T::LANES * pass.run() };
        let (mut totals, mut lost) = ([zero; M], [zero; M]);
        let mut starts = [std::ptr::null(); N];
        let mut upcoming = [(std::ptr::null(), 0); N];
        for (chunk, end) in self.chunks() {
            for (index, (operand, _)) in pass.operands.into_iter().enumerate() {
                starts[index] = self.chunk(operand, chunk.start..end).wrapping_sub(chunk.start);
                upcoming[index] = self.upcoming(operand, pass.fetch, chunk.start);
            }
            // The vector that holds the true class is read from a masked copy, which takes no branch.
            let class_vector = self.class / T::LANES * T::LANES;
            let mut copy = zero;
            if pass.without_true_class {
                let start = class_vector.clamp(chunk.start, chunk.end - T::LANES);
                let is_true_class = lanes.simd_eq(T::of((self.class % T::LANES) as f64));
                // SAFETY: the vector lies within the chunk.
                copy = is_true_class
                    .select(masked, unsafe { load::<S, T>(simd, starts[0].wrapping_add(start)) });
            }
            // The address is hidden from the optimiser, which would otherwise make the choice below
            // twice, once for each half of the vector.
            let copy_address =
                if pass.without_true_class { black_box(copy.as_slice().as_ptr()) } else { starts[0] };
            for columns in pieces(chunk, run) {
                let mut sums = [zero; M];
                let mut column = columns.start;
                while column < columns.end {
                    let mut values = [zero; N];
                    for index in 0..N {
                        let mut address = starts[index].wrapping_add(column);
                        if pass.without_true_class && index == 0 {
                            address = select_unpredictable(column == class_vector, copy_address, address);
                        }
                        // SAFETY: the address is that of `copy` or of a whole vector within the chunk.
                        values[index] = unsafe { load::<S, T>(simd, address) };
                        if pass.fetch != Fetch::Nothing {
                            let (next, stride) = &mut upcoming[index];
                            prefetch(*next);
                            *next = next.wrapping_offset(stride.wrapping_mul(T::LANES as isize));
                        }
                    }
                    step(&mut sums, values);
                    column += T::LANES;
                }
                for index in 0..M {
                    add_compensated::<S, T>(&mut totals[index], &mut lost[index], sums[index]);
                }
            }
        }
        if whole < width {
            // The last vector of the row, without the lanes that were counted already.
            let numbers = lanes + T::of((width - T::LANES) as f64);
            let mut fresh = numbers.simd_ge(T::of(whole as f64));
            if pass.without_true_class {
                fresh &= numbers.simd_ne(T::of(self.class as f64));
            }
            let mut values = [zero; N];
            for (index, (_, nothing)) in pass.operands.into_iter().enumerate() {
                // SAFETY: the last chunk ends with the row and is longer than a vector.
                let last = unsafe { load::<S, T>(simd, starts[index].wrapping_add(width - T::LANES)) };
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

/// Runs the kernel on a block.
#[inline(never)]
pub fn score<T: Real, K: Kernel>(mut kernel: K, block: &Block, buffers: &mut Buffers<T>) {
    let Buffers { tiles, staging, picks, outputs } = buffers;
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
        let offset = first - block.rows.start;
        dispatch!(backend, simd => for index in 0..count {
            let place = offset + index;
            let class = block.classes[place];
            if class >= UNKNOWN {
                continue;
            }
            if K::PICKS && block.has_classes {
                // The true class's score is needed first and lies anywhere, so it is fetched two rows early.
                if let Some(&later) = block.classes.get(place + 2) {
                    prefetch(grids[SCORES].row(index).address(later as usize).wrapping_offset(grids[SCORES].rows().stride.wrapping_mul(2)));
                }
                picks.0[0] = match grids[SCORES].row(index).as_reals::<T>() {
                    Some(values) => values[class as usize],
                    None => T::of(grids[SCORES].row(index).value(class as usize)),
                };
            }
            let source = |operand: usize| Source { run: grids[operand].row(index), row_stride: grids[operand].rows().stride, loaded: None };
            let mut row = Row { simd, backend, sources: [source(0), source(1), source(2)], tiles, class: class as usize, picked: picks.0[0] };
            let figures = kernel.run(&mut row);
            outputs.loss.0[place] = figures.loss[0];
            if K::WEIGHS_EVERY_CLASS {
                outputs.uniform.0[place] = figures.uniform[0];
                outputs.mass.0[place] = figures.mass[0];
            } else if K::DECIDES {
                outputs.highest.0[place] = figures.highest[0];
            }
        });
        first += count;
    }
}
