//! The scheme for many float32 columns that lie column by column: a row in each lane, with the sums of `wide`.
//!
//! `gather` turns such rows into plain ones, but it can hold only a few, so it reads memory in short stretches.
//! Here each column is read where it lies, down a whole block. The bits stay those of a `tight` pass of `wide`,
//! because each row keeps the sums that `wide` keeps in its lanes, and adds the same columns to them in the
//! same order. Two such lanes are finished at a time, so that their sums stay in the first-level cache.

use std::ops::Range;

use fearless_simd::{f32x16, f64x8, prelude::*};

use super::kernel::{MAX_WIDTH, RUN};
use super::workspace::{Aligned, Column, Tile};
use crate::BLOCK;
use crate::array::Grid;
use crate::parallel::pieces;
use crate::simd::{Backend, dispatch, load, prefetch};

const LANES: usize = 16;
const RUN_COLUMNS: usize = LANES * RUN / 2;
/// Columns that are read side by side. More would compete for one place in the cache at some strides.
const ABREAST: usize = 4;

pub trait TallKernel {
    /// Adds these columns' terms to `sum`, in order, for the vector of rows from `first` on.
    fn add<S: Simd, const N: usize>(
        &mut self,
        first: usize,
        columns: [usize; N],
        scores: [f32x16<S>; N],
        sum: f32x16<S>,
    ) -> f32x16<S>;
}

/// Whether `sum_tall` is the quickest way through these rows.
pub fn is_tall(grid: &Grid) -> bool {
    grid.columns().len > MAX_WIDTH && grid.is_column_major() && grid.rows().len >= LANES
}

/// Writes the sum of each row, of at most a block. The lanes past the last row hold any scores.
#[inline(never)]
pub fn sum_tall(
    backend: Backend,
    grid: Grid,
    kernel: &mut impl TallKernel,
    staging: &mut Tile<f32>,
    out: &mut [f32],
) {
    let (width, padded) = (grid.columns().len, grid.rows().len.next_multiple_of(LANES));
    let (whole, mut totals) = (width / LANES * LANES, vec![0.0_f64; LANES / 2 * padded]);
    let mut sums: [Column<f32>; 2] = [(); 2].map(|()| Aligned([0.0; BLOCK]));
    // The columns left over lie in the last lanes of the row's last vector.
    let left_over = (whole < width).then_some((width - LANES, whole..width));
    for (origin, run) in pieces(0..whole, RUN_COLUMNS).map(|run| (run.start, run)).chain(left_over) {
        for (lane, totals) in totals.chunks_exact_mut(padded).enumerate() {
            let lead = if lane + 1 < LANES / 2 { 1 } else { RUN_COLUMNS - lane };
            for (half, sums) in sums.iter_mut().enumerate() {
                let mut reading = Reading { backend, grid, lead, staging, sums: &mut sums.0[..padded] };
                reading.add_lane(kernel, origin + lane + half * LANES / 2, &run);
            }
            let [low, high] = &mut sums;
            dispatch!(backend, _simd => for ((total, low), high) in totals.iter_mut().zip(&mut low.0).zip(&mut high.0) {
                *total += f64::from(std::mem::take(low) + std::mem::take(high));
            });
        }
    }
    dispatch!(backend, simd => for (row, sum) in out.iter_mut().enumerate() {
        *sum = f64x8::from_fn(simd, #[inline(always)] |lane| totals[lane * padded + row]).reduce_sum() as f32;
    });
}

struct Reading<'r> {
    backend: Backend,
    grid: Grid<'r>,
    /// How far on from each column is the one to prefetch.
    lead: usize,
    staging: &'r mut Tile<f32>,
    sums: &'r mut [f32],
}

impl Reading<'_> {
    /// Adds the columns of the run that share a lane with `column`, which is not past the first of them.
    #[inline(always)]
    fn add_lane(&mut self, kernel: &mut impl TallKernel, mut column: usize, run: &Range<usize>) {
        while column + (ABREAST - 1) * LANES < run.end {
            self.add::<ABREAST>(kernel, column);
            column += ABREAST * LANES;
        }
        for column in (column..run.end).step_by(LANES).filter(|column| run.contains(column)) {
            self.add::<1>(kernel, column);
        }
    }

    #[inline(always)]
    fn add<const N: usize>(&mut self, kernel: &mut impl TallKernel, first: usize) {
        let (grid, backend, sums) = (self.grid, self.backend, &mut *self.sums);
        let columns: [usize; N] = std::array::from_fn(|index| first + index * LANES);
        let mut starts = [std::ptr::null(); N];
        for ((start, column), copy) in
            starts.iter_mut().zip(columns).zip(self.staging.0.chunks_exact_mut(BLOCK))
        {
            let run = grid.column(column);
            *start = match run.as_reals::<f32>() {
                Some(scores) if scores.len() == sums.len() => scores.as_ptr(),
                _ => {
                    run.read(backend, &mut copy[..run.len()]);
                    copy.as_ptr()
                }
            };
        }
        let ahead =
            columns.map(|column| grid.column((column + self.lead).min(grid.columns().len - 1)).address(0));
        let stride = grid.rows().stride;
        dispatch!(backend, simd => {
            let (starts, ahead, columns, stride) = (starts, ahead, columns, stride);
            for (row, sum) in (0..).step_by(LANES).zip(sums.chunks_exact_mut(LANES)) {
                let mut scores = [f32x16::splat(simd, 0.0); N];
                for index in 0..N {
                    prefetch(ahead[index].wrapping_offset(stride.wrapping_mul(row as isize)));
                    // SAFETY: each start has a score for every sum, in the array or in its copy.
                    scores[index] = unsafe { load::<_, f32>(simd, starts[index].add(row)) };
                }
                kernel.add(row, columns, scores, f32x16::from_slice(simd, sum)).store_slice(sum);
            }
        });
    }
}
