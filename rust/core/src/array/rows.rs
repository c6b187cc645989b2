//! An array as numbered rows of equal width.

use std::ops::Range;

use super::{Address, Axis, Run};
use crate::dtype::{Dtype, Format, Key, Stored, with_stored};
use crate::simd::{Backend, Real, prefetch};

/// Rows over any number of leading axes, numbered in C order.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    pub name: &'static str,
    /// The rows along the last leading axis, at index 0 of the others.
    inner: Grid<'a>,
    outer: Vec<Axis<'a>>,
    len: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        name: &'static str,
        start: Address<'a>,
        format: Format,
        leading: impl Iterator<Item = Axis<'a>>,
        columns: Axis<'a>,
    ) -> Self {
        let mut outer = Vec::new();
        let mut rows = Axis::SINGLE;
        let mut len = 1_usize;
        for axis in leading.filter(|axis| axis.len != 1) {
            len = len.saturating_mul(axis.len);
            if rows.len == 1 || rows.continues(&axis) {
                rows = Axis { len: rows.len.saturating_mul(axis.len), ..axis };
            } else {
                outer.push(std::mem::replace(&mut rows, axis));
            }
        }
        let inner = Grid { start, format, rows, columns };
        Self { name, inner, outer, len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn width(&self) -> usize {
        self.inner.columns.len
    }

    pub fn dtype(&self) -> Dtype {
        self.inner.format.dtype
    }

    /// The rows from `first` on that lie along one axis: at least one.
    #[inline]
    pub fn grid_from(&self, first: usize) -> Grid<'a> {
        assert!(first < self.len);
        let mut grid = self.inner;
        let mut within = first;
        if !self.outer.is_empty() {
            within = first % grid.rows.len;
            let mut rest = first / grid.rows.len;
            for axis in self.outer.iter().rev() {
                grid.start = grid.start.step(rest % axis.len, axis);
                rest /= axis.len;
            }
        }
        grid.slice(within..grid.rows.len)
    }

    /// Cuts `rows` into grids, each with its place among them.
    #[inline]
    pub fn grids(&self, rows: Range<usize>) -> impl Iterator<Item = (Range<usize>, Grid<'a>)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            (done < rows.len()).then(|| {
                let grid = self.grid_from(rows.start + done);
                let count = grid.rows.len.min(rows.len() - done);
                done += count;
                (done - count..done, grid.slice(0..count))
            })
        })
    }

    #[inline]
    pub fn row(&self, index: usize) -> Run<'a> {
        self.grid_from(index).row(0)
    }

    /// Converts the first column of the rows from `first` on.
    pub(crate) fn read<T: Real>(&self, backend: Backend, first: usize, out: &mut [T]) {
        for (place, grid) in self.grids(first..first + out.len()) {
            grid.column(0).read(backend, &mut out[place]);
        }
    }

    /// The label keys of `buffer.len()` rows from `first` on: in place if they lie that way. `K` must hold them.
    pub fn keys<'b, K: Key>(&self, backend: Backend, first: usize, buffer: &'b mut [K]) -> &'b [K]
    where
        'a: 'b,
    {
        let direct = self.grid_from(first).column(0).as_slice::<K>();
        if let Some(keys) = direct.and_then(|keys| keys.get(..buffer.len())) {
            return keys;
        }
        for (place, grid) in self.grids(first..first + buffer.len()) {
            grid.column(0).read_keys(backend, &mut buffer[place]);
        }
        buffer
    }
}

/// The rows along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Grid<'a> {
    start: Address<'a>,
    format: Format,
    rows: Axis<'a>,
    columns: Axis<'a>,
}

impl<'a> Grid<'a> {
    pub fn rows(&self) -> Axis<'a> {
        self.rows
    }

    pub fn columns(&self) -> Axis<'a> {
        self.columns
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn address(&self) -> *const u8 {
        self.start.0
    }

    /// Where an element is or would be. If an axis is uneven, that is only good for prefetching.
    #[inline(always)]
    pub fn address_by_strides(&self, row: usize, column: usize) -> *const u8 {
        self.start.step(row, &self.rows.evened()).step(column, &self.columns.evened()).0
    }

    /// The same, where the columns may be uneven.
    #[inline(always)]
    pub fn address_in_column(&self, row: usize, column: usize) -> *const u8 {
        self.start.step(row, &self.rows.evened()).step(column, &self.columns).0
    }

    #[inline]
    pub fn slice(mut self, rows: Range<usize>) -> Self {
        self.rows.cut(rows, &mut self.start);
        self
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    #[inline]
    pub fn row(&self, index: usize) -> Run<'a> {
        assert!(index < self.rows.len);
        Run { start: self.start.step(index, &self.rows), format: self.format, axis: self.columns }
    }

    #[inline]
    pub fn column(&self, index: usize) -> Run<'a> {
        self.transposed().row(index)
    }

    /// All the elements in C order, if they are evenly spaced.
    #[inline]
    pub fn flat(&self) -> Option<Run<'a>> {
        let axis = Axis::even(self.rows.len * self.columns.len, self.columns.stride);
        self.rows.continues(&self.columns).then_some(Run { start: self.start, format: self.format, axis })
    }

    /// Whether a column's elements lie closer together than a row's, without being one element repeated.
    #[inline]
    pub(crate) fn is_column_major(&self) -> bool {
        (1..self.columns.stride.unsigned_abs()).contains(&self.rows.stride.unsigned_abs())
    }

    /// Whether the rows are evenly spaced plain arrays of `T`, though perhaps unaligned ones.
    #[inline]
    pub(crate) fn has_plain_rows<T: Stored>(&self) -> bool {
        self.format == Format { dtype: T::DTYPE, swapped: false }
            && self.columns.stride == size_of::<T>() as isize
            && self.rows.is_even()
    }

    #[inline]
    pub(crate) fn has_aligned_rows<T: Stored>(&self) -> bool {
        self.has_plain_rows::<T>()
            && self.start.0.cast::<T>().is_aligned()
            && self.rows.stride % align_of::<T>() as isize == 0
    }

    /// From each row, the value in the column that `columns` names, or else in the last.
    pub(crate) fn pick<T: Real>(&self, columns: &[u32], out: &mut [T]) {
        assert!(out.len() <= self.rows.len && self.columns.len > 0);
        if self.rows.is_even() && self.columns.is_even() {
            // This copy of the loop knows that it need not look for offsets.
            Self { rows: self.rows.evened(), columns: self.columns.evened(), ..*self }
                .pick_each(columns, out);
        } else {
            self.pick_each(columns, out);
        }
    }

    #[inline(always)]
    fn pick_each<T: Real>(self, columns: &[u32], out: &mut [T]) {
        let (last, Self { start, rows, columns: across, format }) = (self.columns.len - 1, self);
        with_stored!(format.dtype, E => for (row, (value, &column)) in out.iter_mut().zip(columns).enumerate() {
            prefetch(start.step(row + 64, &rows).0);
            let address = start.step(row, &rows).step((column as usize).min(last), &across);
            // SAFETY: the row and the column are both within the grid.
            let stored = unsafe { address.0.cast::<E>().read_unaligned() };
            *value = T::of(if format.swapped { Stored::swap_bytes(stored) } else { stored }.value());
        });
    }
}
