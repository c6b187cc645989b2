//! Turns long column-major rows into plain ones for `wide`, where a kernel is not written for `tall`.
//!
//! The plain way to read such a row is one element at a time. Each element then costs a whole cache
//! line, and the line is gone before the next row wants it. Here instead:
//!
//! - Many rows are copied at once, so every line that is fetched is used whole.
//! - They are transposed a band of columns at a time, while later columns are prefetched. The hardware
//!   does not foresee such long strides.
//! - The copy has a fixed limit, so a call's memory does not grow with its input.

use crate::array::{Grid, View};
use crate::simd::{Backend, Real, Transposition, dispatch, prefetch};

/// The gathered rows take this much, or more if a vector's worth of them does.
const PREFERRED_BYTES: usize = 1 << 20;
const MOST_BYTES: usize = 4 << 20;
/// A band of columns this tall fits a tile.
const MOST_ROWS: usize = 256;
const LINE_BYTES: usize = 64;
/// Prefetches run about this many cache lines ahead.
const LINES_AHEAD: usize = 32;

/// How many of the grid's rows to gather at once, if that is worth doing.
pub fn rows_to_gather<T: Real>(grid: &Grid) -> Option<usize> {
    if !grid.is_column_major() {
        return None;
    }
    let row_bytes = grid.columns().len * size_of::<T>();
    let preferred = (PREFERRED_BYTES / row_bytes / T::LANES * T::LANES).clamp(T::LANES, MOST_ROWS);
    let count = preferred.min(MOST_BYTES / row_bytes).min(grid.rows().len);
    (count * size_of::<T>() >= 16).then_some(count)
}

/// Copies a grid of `rows_to_gather` rows into `buffer`, a band of `T::LANES` columns at a time.
#[inline(never)]
pub fn gather<'b, T: Real>(backend: Backend, grid: Grid, buffer: &'b mut Vec<T>, tile: &mut [T]) -> Grid<'b> {
    let (count, width, columns) = (grid.rows().len, grid.columns().len, grid.transposed());
    // Rows that lie an odd number of cache lines apart do not compete for one place in the cache.
    let pitch = (width.div_ceil(T::LANES) | 1) * T::LANES;
    if buffer.len() < count * pitch {
        *buffer = vec![T::default(); count * pitch];
    }
    let per_line = (LINE_BYTES / grid.rows().stride.unsigned_abs()).max(1);
    let lead = (LINES_AHEAD * per_line / count).max(1);
    let in_place = columns.has_plain_rows::<T>();
    dispatch!(backend, simd => for band in 0..width.div_ceil(T::LANES) {
        // The last band overlaps the one before it.
        let first = (band * T::LANES).min(width - T::LANES);
        for column in (first + lead..width).take(T::LANES) {
            let run = columns.row(column);
            (0..count - 1).step_by(per_line).for_each(|row| prefetch(run.address(row)));
            prefetch(run.address(count - 1));
        }
        let (source, stride) = if in_place {
            (columns.row(first).address(0), columns.rows().stride)
        } else {
            for (column, cells) in (first..first + T::LANES).zip(tile[..T::LANES * count].chunks_exact_mut(count)) {
                columns.row(column).read(backend, cells);
            }
            (tile.as_ptr().cast(), (count * size_of::<T>()) as isize)
        };
        let band = Transposition { source, stride, groups: 1, columns: count, pitch };
        // SAFETY: the source is `T::LANES` columns of `count` values, which fill 16 bytes or more.
        unsafe { band.write(simd, &mut buffer[first..]) };
    });
    let padded = View::from_slice("", &buffer[..count * pitch], &[count, pitch]).rows(1).grid_from(0);
    padded.transposed().slice(0..width).transposed()
}
