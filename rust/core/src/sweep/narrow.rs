//! The scheme for few columns: a row in each lane.
//!
//! The plain way to sum a row of ten scores is to load it into one vector. That leaves six of sixteen
//! lanes idle, and every sum must then be added across the lanes, which is slow. Here the rows are
//! transposed instead:
//!
//! ```text
//! for each group of LANES rows:
//!     for each column: step(sums, that column of those rows)
//! ```
//!
//! Each lane now runs the scalar algorithm on a row of its own. Around that loop:
//!
//! - Rows are transposed into a tile that fits the first-level cache. Every dtype and layout becomes the
//!   same tile, so each kernel is compiled once and gives the same bits for all of them.
//! - Filling a tile has no arithmetic to hide a wait for memory, so the kernel's pass prefetches the
//!   next tile.
//! - The columns are added in runs of `RUN`, and then the runs are added, which keeps the rounding error
//!   small.
//! - The true class is left out of a sum by counting each lane's class down to 0, which takes no branch.

use fearless_simd::prelude::*;

use super::kernel::{Fetch, Kernel, MAX_WIDTH, OPERANDS, Pass, SCORES, Sweep, add_compensated};
use super::workspace::{Buffers, Outputs, TILE_BYTES};
use super::{block::Block, tiles::fill};
use crate::simd::{self, Bits, Mask, Real, Vector, dispatch, prefetch};
use crate::{array::Rows, parallel::pieces};

/// Column-major scores come from memory quickly only if this many rows are read at a time.
const COLUMN_RUN: usize = 256;
/// Up to here, a tight sum has too few runs for their rounding errors to matter.
const UNCOMPENSATED_WIDTH: usize = 64;

/// Where an operand's next tile will come from.
#[derive(Clone, Copy)]
struct Upcoming {
    address: *const u8,
    per_group: isize,
    per_column: isize,
}

impl Upcoming {
    const NONE: Self = Self { address: std::ptr::null(), per_group: 0, per_column: 0 };

    fn of<T: Real>(rows: &Rows, first: usize) -> Self {
        if first >= rows.len() {
            return Self::NONE;
        }
        let grid = rows.grid_from(first);
        let per_group = grid.rows().stride.wrapping_mul(T::LANES as isize);
        let per_column =
            if grid.is_column_major() { grid.columns().stride } else { per_group / rows.width() as isize };
        Self { address: grid.address(), per_group, per_column }
    }
}

struct Group<'t, S: Simd, T: Real> {
    simd: S,
    width: usize,
    /// Each holds at least `width` vectors.
    tiles: [&'t [T]; OPERANDS],
    upcoming: [Upcoming; OPERANDS],
    classes: Bits<S, T>,
    picked: Vector<S, T>,
}

impl<S: Simd, T: Real> Sweep<S, T> for Group<'_, S, T> {
    #[inline(always)]
    fn simd(&self) -> S {
        self.simd
    }

    #[inline(always)]
    fn picked(&self) -> Vector<S, T> {
        self.picked
    }

    #[inline(always)]
    fn column_of(&mut self, score: Vector<S, T>) -> Vector<S, T> {
        let (mut found, mut number) = (self.splat(0.0), self.splat(self.width as f64));
        for values in self.tiles[SCORES][..self.width * T::LANES].chunks_exact(T::LANES).rev() {
            number -= T::of(1.0);
            found = Vector::<S, T>::from_slice(self.simd, values).simd_eq(score).select(number, found);
        }
        found
    }

    #[inline(always)]
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N]),
    ) -> [Vector<S, T>; M] {
        let (simd, width, zero) = (self.simd, self.width, self.splat(0.0));
        let (mut totals, mut lost, mut until_class) = ([zero; M], [zero; M], self.classes);
        for run in pieces(0..width, if M == 0 { MAX_WIDTH } else { pass.run() }) {
            let mut sums = [zero; M];
            for column in run {
                let mut values = [zero; N];
                for (value, (operand, _)) in values.iter_mut().zip(pass.operands) {
                    // SAFETY: every tile holds `width` vectors.
                    *value = unsafe {
                        simd::load::<S, T>(simd, self.tiles[operand].as_ptr().add(column * T::LANES))
                    };
                    if pass.fetch != Fetch::Nothing {
                        let next = self.upcoming[operand];
                        prefetch(next.address.wrapping_offset(next.per_column.wrapping_mul(column as isize)));
                    }
                }
                if pass.without_true_class {
                    let is_true_class = until_class.simd_eq(self.no_bits());
                    values[0] = is_true_class.select(self.splat(f64::NEG_INFINITY), values[0]);
                    until_class -= T::integer(simd, 1);
                }
                step(&mut sums, values);
            }
            for index in 0..M {
                if pass.tight && width > UNCOMPENSATED_WIDTH {
                    add_compensated::<S, T>(&mut totals[index], &mut lost[index], sums[index]);
                } else {
                    totals[index] += sums[index];
                }
            }
        }
        totals
    }

    #[inline(always)]
    fn largest(&self, lanes: Vector<S, T>) -> Vector<S, T> {
        lanes
    }

    #[inline(always)]
    fn everywhere(&self, condition: Mask<S, T>) -> Mask<S, T> {
        condition
    }
}

/// Runs the kernel on a block.
#[inline(never)]
pub fn score<T: Real, K: Kernel>(mut kernel: K, block: &Block, buffers: &mut Buffers<T>) {
    let Buffers { tiles, staging, picks, outputs } = buffers;
    let (backend, width) = (block.backend, block.width());
    let operands = block.operands.iter().flatten().count();
    let group_size = width * T::LANES;
    let mut groups = (TILE_BYTES / size_of::<T>() / operands / group_size).max(1);
    let mut tiles = tiles.each_mut().map(|tile| &mut tile.0[..]);
    let mut tall_tiles: [Vec<T>; OPERANDS];
    let tall = block.rows.len().min(COLUMN_RUN).div_ceil(T::LANES);
    let is_column_major = |rows: &&Rows| rows.grid_from(block.rows.start).is_column_major();
    if groups < tall && block.operands.iter().flatten().any(is_column_major) {
        groups = tall;
        tall_tiles = block.operands.map(|rows| vec![T::default(); rows.map_or(0, |_| groups * group_size)]);
        tiles = tall_tiles.each_mut().map(|tile| &mut tile[..]);
    }
    for rows in pieces(block.rows.clone(), groups * T::LANES) {
        let mut upcoming = [Upcoming::NONE; OPERANDS];
        for (operand, source) in block.operands.iter().enumerate() {
            if let Some(source) = source {
                fill(backend, source, rows.clone(), tiles[operand], &mut staging.0);
                // The prefetches run a whole tile ahead even if this one is short, so they leave no gap.
                upcoming[operand] = Upcoming::of::<T>(source, rows.start + groups * T::LANES);
            }
        }
        let offset = rows.start - block.rows.start;
        let classes = &block.classes[offset..offset + rows.len().next_multiple_of(T::LANES)];
        if K::PICKS && block.has_classes {
            pick(tiles[SCORES], width, classes, &mut picks.0);
        }
        let filled =
            |operand: usize| &*tiles[if block.operands[operand].is_some() { operand } else { SCORES }];
        let loaded = Loaded { width, tiles: std::array::from_fn(filled), upcoming, classes, picks: &picks.0 };
        kernel = dispatch!(backend, simd => loaded.sweep(simd, kernel, offset, outputs));
    }
}

/// A tile's worth of rows, ready for a kernel.
#[derive(Clone, Copy)]
struct Loaded<'t, T: Real> {
    width: usize,
    tiles: [&'t [T]; OPERANDS],
    upcoming: [Upcoming; OPERANDS],
    classes: &'t [u32],
    picks: &'t [T],
}

impl<T: Real> Loaded<'_, T> {
    /// Takes everything by value, so that it can stay in registers.
    #[inline(always)]
    fn sweep<S: Simd, K: Kernel>(
        self,
        simd: S,
        mut kernel: K,
        mut offset: usize,
        outputs: &mut Outputs<T>,
    ) -> K {
        let Self { width, mut tiles, mut upcoming, classes, picks } = self;
        assert!(width > 0 && tiles.iter().all(|tile| tile.len() >= classes.len() * width));
        for (classes, picks) in classes.chunks_exact(T::LANES).zip(picks.chunks_exact(T::LANES)) {
            let (classes, picked) = (T::integers(simd, classes), Vector::<S, T>::from_slice(simd, picks));
            let figures = kernel.run(&mut Group::<S, T> { simd, width, tiles, upcoming, classes, picked });
            let place = offset..offset + T::LANES;
            figures.loss.store_slice(&mut outputs.loss.0[place.clone()]);
            if K::WEIGHS_EVERY_CLASS {
                figures.uniform.store_slice(&mut outputs.uniform.0[place.clone()]);
                figures.mass.store_slice(&mut outputs.mass.0[place]);
            } else if K::DECIDES {
                figures.highest.store_slice(&mut outputs.highest.0[place]);
            }
            offset += T::LANES;
            for (tile, next) in tiles.iter_mut().zip(&mut upcoming) {
                // SAFETY: by the assertion, each tile holds a group for every vector of classes.
                *tile = unsafe { tile.get_unchecked(width * T::LANES..) };
                next.address = next.address.wrapping_offset(next.per_group);
            }
        }
        kernel
    }
}

fn pick<T: Real>(tile: &[T], width: usize, classes: &[u32], picks: &mut [T]) {
    let groups = tile.chunks_exact(width * T::LANES).zip(classes.chunks_exact(T::LANES));
    for ((group, classes), picks) in groups.zip(picks.chunks_exact_mut(T::LANES)) {
        for lane in 0..T::LANES {
            let column = (classes[lane] as usize).min(width - 1);
            // SAFETY: the group has `width` vectors, and the column is below that.
            picks[lane] = unsafe { *group.get_unchecked(column * T::LANES + lane) };
        }
    }
}
