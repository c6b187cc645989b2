//! The addresses that `narrow` prefetches: one in the next tile for each vector of the tile in hand.
//!
//! The plain choice is the same group and column, one tile on. For column-major rows that takes one line
//! from each column in turn, and memory serves stretches of adjacent lines much more quickly. So their
//! tile has `SQUARE` groups, and within each square of that many columns, group and column change places.
//!
//! No stride leads from one column of a data frame to the next, so there each group asks for its lines at once.

use super::kernel::RUN;
use crate::array::{Grid, Rows};
use crate::simd::{Real, prefetch};

/// No run of columns crosses the edge of a square.
pub const SQUARE: usize = RUN;

#[derive(Clone, Copy)]
pub struct Upcoming {
    per_column: isize,
    /// For the columns past the last whole square.
    plain: Walk,
    in_squares: Walk,
}

#[derive(Clone, Copy)]
struct Walk {
    address: *const u8,
    per_group: isize,
    step: isize,
}

impl Upcoming {
    pub const NONE: Self = {
        let nowhere = Walk { address: std::ptr::null(), per_group: 0, step: 0 };
        Self { per_column: 0, plain: nowhere, in_squares: nowhere }
    };

    /// For the tile that begins at row `first`.
    pub fn of<T: Real>(rows: &Rows, first: usize) -> Self {
        if first >= rows.len() {
            return Self::NONE;
        }
        let grid = rows.grid_from(first);
        if !grid.columns().is_even() {
            return Self::NONE;
        }
        let per_group = grid.rows().stride.wrapping_mul(T::LANES as isize);
        if !grid.is_column_major() {
            let plain = Walk { address: grid.address(), per_group, step: per_group / rows.width() as isize };
            return Self { per_column: plain.step, plain, in_squares: plain };
        }
        // A stretch may begin in a line that was read already, so each group's last row is fetched.
        let (address, per_column) = (grid.column(0).address(T::LANES - 1), grid.columns().stride);
        let in_squares = Walk { address, per_group: per_column, step: per_group };
        Self { per_column, plain: Walk { address, per_group, step: per_column }, in_squares }
    }

    /// The address for the first column of a run, and the bytes from each address to the next.
    #[inline(always)]
    pub fn run_from(&self, group: usize, column: usize, width: usize) -> (*const u8, isize) {
        let edge = column / SQUARE * SQUARE;
        let walk = if edge + SQUARE <= width { &self.in_squares } else { &self.plain };
        let offset = [(walk.per_group, group), (self.per_column, edge), (walk.step, column - edge)];
        let mut address = walk.address;
        for (bytes, count) in offset {
            address = address.wrapping_offset(bytes.wrapping_mul(count as isize));
        }
        (address, walk.step)
    }
}

/// The rows from `first` on, if their columns lie apart.
pub fn scattered<'a>(rows: &Rows<'a>, first: usize) -> Option<Grid<'a>> {
    (first < rows.len()).then(|| rows.grid_from(first)).filter(|grid| !grid.columns().is_even())
}

/// Prefetches this row of each column.
#[inline(always)]
pub fn fetch_row(grid: &Grid, row: usize) {
    for column in 0..grid.columns().len {
        prefetch(grid.address_in_column(row, column));
    }
}
