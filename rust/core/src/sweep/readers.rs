//! The two ways in which `wide` gets at a row's scores. Both put the same columns in the same lanes.
//!
//! `Converting` takes any operands in any layout. `InPlace` takes only 16- or 32-bit scores whose
//! rows are plain arrays, and in return its loop has no call, no chunk and no copy.

use std::{ops::Range, slice::from_raw_parts};

use fearless_simd::{f32x16, prelude::*};

use super::kernel::{Fetch, OPERANDS, SCORES};
use super::workspace::Tile;
use crate::MAX_COLUMNS;
use crate::array::Grid;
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

    /// An operand's rows, and the number of the current one.
    fn place(&self, operand: usize) -> (&Grid<'_>, usize);

    /// Where these columns of an operand lie, until its next chunk is asked for.
    fn chunk(&mut self, operand: usize, columns: Range<usize>) -> *const Self::Element;

    /// Safety: `T::LANES` elements at `address` are readable.
    unsafe fn load<S: Simd>(simd: S, address: *const Self::Element) -> Vector<S, T>;

    fn entry(&self, operand: usize, column: usize) -> T;

    #[inline(always)]
    fn width(&self) -> usize {
        self.place(SCORES).0.columns().len
    }

    /// The address to prefetch for an entry, so many rows further on.
    #[inline(always)]
    fn address(&self, operand: usize, rows_on: usize, column: usize) -> *const u8 {
        let (grid, row) = self.place(operand);
        grid.address_by_strides(row + rows_on, column)
    }

    /// The bytes from one column to the next.
    #[inline(always)]
    fn stride(&self, operand: usize) -> isize {
        self.place(operand).0.columns().stride
    }

    /// The address to prefetch at the given column, and its advance for each column.
    #[inline(always)]
    fn upcoming(&self, operand: usize, fetch: Fetch, column: usize) -> (*const u8, isize) {
        let (stride, row_stride) = (self.stride(operand), self.place(operand).0.rows().stride);
        let ahead = stride.wrapping_mul(LEAD as isize);
        let next_row = fetch == Fetch::Next && row_stride.unsigned_abs() > ahead.unsigned_abs();
        (self.address(operand, 0, column).wrapping_offset(if next_row { row_stride } else { ahead }), stride)
    }
}

pub struct Converting<'a, T: Real> {
    backend: Backend,
    grids: &'a [Grid<'a>; OPERANDS],
    /// The operands whose rows are aligned arrays of `T`, which need no converting.
    is_plain: [bool; OPERANDS],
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
        let is_plain = grids.each_ref().map(Grid::has_aligned_rows::<T>);
        Self { backend, grids, is_plain, row: 0, tiles, loaded: [None; OPERANDS] }
    }

    #[inline(always)]
    fn plain(&self, operand: usize, columns: Range<usize>) -> &[T] {
        let grid = &self.grids[operand];
        assert!(self.is_plain[operand] && self.row < grid.rows().len);
        // SAFETY: the row is in the grid, whose axes are even, and it is an aligned array of `T`.
        let row = unsafe { from_raw_parts(grid.address_by_strides(self.row, 0).cast(), grid.columns().len) };
        &row[columns]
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
    fn place(&self, operand: usize) -> (&Grid<'_>, usize) {
        (&self.grids[operand], self.row)
    }

    #[inline(always)]
    fn chunk(&mut self, operand: usize, columns: Range<usize>) -> *const T {
        if self.is_plain[operand] {
            return self.plain(operand, columns).as_ptr();
        }
        let tile = &mut self.tiles[operand].0[..columns.len()];
        if self.loaded[operand].replace(columns.start) != Some(columns.start) {
            self.grids[operand].row(self.row).slice(columns).read(self.backend, tile);
        }
        tile.as_ptr()
    }

    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, address: *const T) -> Vector<S, T> {
        // SAFETY: by this function's contract.
        unsafe { load::<S, T>(simd, address) }
    }

    #[inline(always)]
    fn entry(&self, operand: usize, column: usize) -> T {
        match self.is_plain[operand] {
            true => self.plain(operand, column..column + 1)[0],
            false => T::of(self.grids[operand].row(self.row).value(column)),
        }
    }
}

pub struct InPlace<'a, E> {
    grid: Grid<'a>,
    row: usize,
    values: &'a [E],
}

impl<'a, E: Stored> InPlace<'a, E> {
    pub fn of(grid: &Grid<'a>) -> Option<Self> {
        let values = grid.row(0).as_slice().filter(|_| grid.has_aligned_rows::<E>())?;
        Some(Self { grid: *grid, row: 0, values })
    }
}

impl<E: Stored> Reader<f32> for InPlace<'_, E> {
    type Element = E;
    const CHUNK: usize = MAX_COLUMNS;

    #[inline(always)]
    fn go_to(&mut self, row: usize) {
        self.row = row;
        self.values = self.grid.row(row).as_slice().expect("every row lies as the first does");
    }

    #[inline(always)]
    fn place(&self, _: usize) -> (&Grid<'_>, usize) {
        (&self.grid, self.row)
    }

    #[inline(always)]
    fn stride(&self, _: usize) -> isize {
        size_of::<E>() as isize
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
    fn entry(&self, _: usize, column: usize) -> f32 {
        self.values[column].value() as f32
    }
}
