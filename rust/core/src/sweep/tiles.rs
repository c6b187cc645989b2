//! Fills the tiles of `narrow` and of calibration from rows of any type and layout.
//!
//! A tile holds groups of `T::LANES` rows, and each group holds one vector for each column. The plain
//! algorithm is:
//!
//! ```text
//! tile[row / LANES][column][row % LANES] = rows[row][column]
//! ```
//!
//! That moves one number at a time, so there are three quicker ways, which all give the same tile:
//!
//! - Rows that are plain arrays of the kernel's type are transposed straight from the caller's memory.
//! - Column-major rows need no transpose, since a stretch of a column is a vector already. A lone column is
//!   its own tile.
//! - Anything else is first converted into a plain copy, which is then transposed. So are the last few
//!   rows of an array, where a transpose would read past its end.

use std::ops::Range;

use super::workspace::TILE_BYTES;
use crate::array::{Grid, Rows, View};
use crate::parallel::pieces;
use crate::simd::{Backend, Real, Transposition, dispatch};

/// Fills a tile. Lanes past the last row keep whatever they held.
///
/// `tile` and `staging` need room for whole groups and for three more rows, and `tile` for four vectors at least.
#[inline(never)]
pub fn fill<T: Real>(backend: Backend, source: &Rows, rows: Range<usize>, tile: &mut [T], staging: &mut [T]) {
    let width = source.width();
    if width == 1 {
        return source.grids(rows).for_each(|(place, grid)| grid.column(0).read(backend, &mut tile[place]));
    }
    let grid = source.grid_from(rows.start);
    let mut done = 0;
    if grid.rows().len >= rows.len() {
        if (grid.is_column_major() || grid.rows().stride == 0) && rows.len() >= T::LANES {
            return load_columns(backend, grid.slice(0..rows.len()), tile, staging);
        }
        done = transpose_groups(backend, &grid, rows.len(), tile);
    }
    if done < rows.len() {
        let at_once = TILE_BYTES / size_of::<T>() / width / T::LANES * T::LANES;
        for part in pieces(rows.start + done..rows.end, at_once) {
            let tile = &mut tile[(part.start - rows.start) * width..];
            convert_rows(backend, source, part, tile, staging);
        }
    }
}

/// Fills a tile by way of a plain copy of the rows in `staging`.
fn convert_rows<T: Real>(
    backend: Backend,
    source: &Rows,
    rows: Range<usize>,
    tile: &mut [T],
    staging: &mut [T],
) {
    let (width, count) = (source.width(), rows.len().next_multiple_of(T::LANES));
    for (place, grid) in source.grids(rows) {
        let cells = &mut staging[place.start * width..place.end * width];
        match grid.flat() {
            Some(run) => run.read(backend, cells),
            None => cells
                .chunks_exact_mut(width)
                .enumerate()
                .for_each(|(row, cells)| grid.row(row).read(backend, cells)),
        }
    }
    let staged = View::from_slice("", &staging[..(count + 3) * width], &[count + 3, width]);
    transpose_groups(backend, &staged.rows(1).grid_from(0), count, tile);
}

/// Transposes as many whole groups of the first `count` rows as can be read in place.
fn transpose_groups<T: Real>(backend: Backend, grid: &Grid, count: usize, tile: &mut [T]) -> usize {
    let (width, stride) = (grid.columns().len, grid.rows().stride);
    let count = match (grid.has_plain_rows::<T>(), width * size_of::<T>() >= 16) {
        (true, true) => count.min(grid.rows().len),
        // A transpose reads 16 bytes of each row, which here run on into as many as three more rows.
        (true, false) if grid.flat().is_some() => count.min(grid.rows().len.saturating_sub(3)),
        _ => 0,
    };
    let groups = count / T::LANES;
    if groups > 0 {
        let rows = Transposition { source: grid.address(), stride, groups, columns: width, pitch: T::LANES };
        // SAFETY: these rows are in the grid, and so are 16 bytes from the start of each.
        dispatch!(backend, simd => unsafe { rows.write(simd, tile) });
    }
    groups * T::LANES
}

/// Fills a tile from a grid whose columns are easier to read than its rows.
fn load_columns<T: Real>(backend: Backend, grid: Grid, tile: &mut [T], staging: &mut [T]) {
    let (count, width) = (grid.rows().len, grid.columns().len);
    dispatch!(backend, _simd => for column in 0..width {
        let run = grid.column(column);
        let values = match run.as_reals::<T>() {
            Some(values) if count.is_multiple_of(T::LANES) => values,
            _ => {
                run.read(backend, &mut staging[..count]);
                &staging[..count.next_multiple_of(T::LANES)]
            }
        };
        let mut place = tile[column * T::LANES..values.len() * width].as_mut_ptr();
        for lanes in values.chunks_exact(T::LANES) {
            // SAFETY: the tile has a group for each vector of values, and each group has this column.
            unsafe { place.copy_from_nonoverlapping(lanes.as_ptr(), T::LANES) };
            place = place.wrapping_add(width * T::LANES);
        }
    });
}
