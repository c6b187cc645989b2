//! The two ways in which `wide` gets at a row's scores. Both put the same columns in the same lanes.
//!
//! `Converting` takes any operands in any layout. `InPlace` takes only 16- or 32-bit scores whose
//! rows are plain arrays, and in return its loop has no call, no chunk and no copy.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::kernel::{Fetch, OPERANDS, SCORES};
use super::workspace::Tile;
use crate::MAX_COLUMNS;
use crate::array::{Grid, Run};
use crate::dtype::{Dtype, Stored};
use crate::simd::{Backend, Real, Vector, load, load_bfloat16, load_float16};

/// A row that is not a plain array is converted this many columns at a time.
const CHUNK: usize = 1024;
/// How many columns ahead the prefetches run. It exceeds a chunk, which is needed whole as soon as it begins.
const LEAD: usize = 2 * CHUNK;

pub trait Reader<T: Real> {
    type Element;
    /// How many columns `chunk` can give at once, besides those left over at the end of the row.
    const CHUNK: usize;

    /// Moves to this row of the grid.
    fn go_to(&mut self, row: usize);

    /// The current row of an operand, and the bytes from it to the next.
    fn run(&self, operand: usize) -> (Run<'_>, isize);

    /// Where these columns of an operand lie, until its next chunk is asked for.
    fn chunk(&mut self, operand: usize, columns: Range<usize>) -> *const Self::Element;

    /// Safety: `T::LANES` elements at `address` are readable.
    unsafe fn load<S: Simd>(simd: S, address: *const Self::Element) -> Vector<S, T>;

    fn score(&self, column: usize) -> T;

    #[inline(always)]
    fn width(&self) -> usize {
        self.run(SCORES).0.len()
    }

    /// Where a score is or would be, so many rows further on.
    #[inline(always)]
    fn address(&self, rows_on: isize, column: usize) -> *const u8 {
        let (run, row_stride) = self.run(SCORES);
        run.address(column).wrapping_offset(row_stride.wrapping_mul(rows_on))
    }

    /// The address to prefetch at the given column, and its advance for each column.
    #[inline(always)]
    fn upcoming(&self, operand: usize, fetch: Fetch, column: usize) -> (*const u8, isize) {
        let (run, row_stride) = self.run(operand);
        let ahead = run.stride().wrapping_mul(LEAD as isize);
        let next_row = fetch == Fetch::Next && row_stride.unsigned_abs() > ahead.unsigned_abs();
        (run.address(column).wrapping_offset(if next_row { row_stride } else { ahead }), run.stride())
    }
}

pub struct Converting<'a, T: Real> {
    backend: Backend,
    grids: &'a [Grid<'a>; OPERANDS],
    row: usize,
    tiles: &'a mut [Tile<T>; OPERANDS],
    /// The first column of the chunk that is in each tile.
    loaded: [Option<usize>; OPERANDS],
}

impl<'a, T: Real> Converting<'a, T> {
    pub fn new(
        backend: Backend,
        grids: &'a [Grid<'a>; OPERANDS],
        tiles: &'a mut [Tile<T>; OPERANDS],
    ) -> Self {
        Self { backend, grids, row: 0, tiles, loaded: [None; OPERANDS] }
    }
}

impl<T: Real> Reader<T> for Converting<'_, T> {
    type Element = T;
    const CHUNK: usize = CHUNK;

    #[inline(always)]
    fn go_to(&mut self, row: usize) {
        (self.row, self.loaded) = (row, [None; OPERANDS]);
    }

    #[inline(always)]
    fn run(&self, operand: usize) -> (Run<'_>, isize) {
        (self.grids[operand].row(self.row), self.grids[operand].rows().stride)
    }

    #[inline(always)]
    fn chunk(&mut self, operand: usize, columns: Range<usize>) -> *const T {
        let run = self.grids[operand].row(self.row);
        if let Some(values) = run.as_reals::<T>() {
            return values[columns].as_ptr();
        }
        let tile = &mut self.tiles[operand].0[..columns.len()];
        if self.loaded[operand].replace(columns.start) != Some(columns.start) {
            run.slice(columns).read(self.backend, tile);
        }
        tile.as_ptr()
    }

    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, address: *const T) -> Vector<S, T> {
        // SAFETY: by this function's contract.
        unsafe { load::<S, T>(simd, address) }
    }

    #[inline(always)]
    fn score(&self, column: usize) -> T {
        let run = self.run(SCORES).0;
        run.as_reals::<T>().map_or_else(|| T::of(run.value(column)), |values| values[column])
    }
}

pub struct InPlace<'a, E> {
    grid: Grid<'a>,
    values: &'a [E],
}

impl<'a, E: Stored> InPlace<'a, E> {
    pub fn of(grid: &Grid<'a>) -> Option<Self> {
        let values = grid.row(0).as_slice().filter(|_| grid.rows().stride % size_of::<E>() as isize == 0)?;
        Some(Self { grid: *grid, values })
    }
}

impl<E: Stored> Reader<f32> for InPlace<'_, E> {
    type Element = E;
    const CHUNK: usize = MAX_COLUMNS;

    #[inline(always)]
    fn go_to(&mut self, row: usize) {
        self.values = self.grid.row(row).as_slice().expect("every row lies as the first does");
    }

    #[inline(always)]
    fn run(&self, _: usize) -> (Run<'_>, isize) {
        (Run::of(self.values), self.grid.rows().stride)
    }

    #[inline(always)]
    fn chunk(&mut self, _: usize, columns: Range<usize>) -> *const E {
        self.values[columns].as_ptr()
    }

    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, address: *const E) -> f32x16<S> {
        // SAFETY: by this function's contract.
        unsafe {
            match E::DTYPE {
                Dtype::F32 => load::<S, f32>(simd, address.cast()),
                Dtype::BF16 => load_bfloat16(simd, address.cast()),
                Dtype::F16 => load_float16(simd, address.cast()),
                _ => unreachable!("other types are converted"),
            }
        }
    }

    #[inline(always)]
    fn score(&self, column: usize) -> f32 {
        self.values[column].value() as f32
    }
}
