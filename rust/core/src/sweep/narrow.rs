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
//!   next tile, in the order that `upcoming` gives.
//! - The columns are added in runs of `RUN`, and then the runs are added, which keeps the rounding error
//!   small.
//! - A kernel that leaves the true class out of its main pass finds -inf in the tile in place of that
//!   score. Any other pass that must drop or restore it counts each lane's class down to 0, which takes no
//!   branch.

use std::ops::Range;

use fearless_simd::prelude::*;
use smallvec::SmallVec;

use super::kernel::{Fetch, Kernel, MAX_WIDTH, OPERANDS, Pass, SCORES, Sweep, add_compensated};
use super::upcoming::{SQUARE, Upcoming, fetch_row, scattered};
use super::workspace::{Buffers, Outputs, TILE_BYTES};
use super::{block::Block, tiles::fill};
use crate::array::Grid;
use crate::parallel::pieces;
use crate::simd::{self, Bits, Mask, Real, Vector, dispatch, prefetch};

/// Up to here, a tight sum has too few runs for their rounding errors to matter.
const UNCOMPENSATED_WIDTH: usize = 64;

struct Group<'t, S: Simd, T: Real> {
    simd: S,
    width: usize,
    /// Each holds at least `width` vectors.
    tiles: [&'t [T]; OPERANDS],
    upcoming: &'t [Upcoming; OPERANDS],
    /// Its place among the groups of the tile.
    number: usize,
    classes: Bits<S, T>,
    picked: Vector<S, T>,
    /// Whether the tile holds -inf in place of the true class's score.
    omits_true_class: bool,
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
        let (mut found, mut number) = (self.splat(self.width as f64), self.splat(self.width as f64));
        for values in self.tiles[SCORES][..self.width * T::LANES].chunks_exact(T::LANES).rev() {
            number -= T::of(1.0);
            found = Vector::<S, T>::from_slice(self.simd, values).simd_eq(score).select(number, found);
        }
        if self.omits_true_class {
            // A small whole number in the lowest bits of this float is added to its value.
            let carrier = self.splat((1_u64 << T::FRACTION_BITS) as f64);
            let class = Vector::<S, T>::from_bits(carrier.to_bits() | self.classes) - carrier;
            found = (self.picked.simd_eq(score) & class.simd_lt(found)).select(class, found);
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
            let mut upcoming = [(std::ptr::null(), 0); N];
            for (next, (operand, _)) in upcoming.iter_mut().zip(pass.operands) {
                *next = self.upcoming[operand].run_from(self.number, run.start, width);
            }
            for column in run {
                let mut values = [zero; N];
                for (index, (operand, _)) in pass.operands.into_iter().enumerate() {
                    // SAFETY: every tile holds `width` vectors.
                    values[index] = unsafe {
                        simd::load::<S, T>(simd, self.tiles[operand].as_ptr().add(column * T::LANES))
                    };
                    if pass.fetch != Fetch::Nothing {
                        let (next, step) = &mut upcoming[index];
                        prefetch(*next);
                        *next = next.wrapping_offset(*step);
                    }
                }
                if pass.without_true_class != self.omits_true_class {
                    let score =
                        if self.omits_true_class { self.picked } else { self.splat(f64::NEG_INFINITY) };
                    let is_true_class = until_class.simd_eq(self.no_bits());
                    values[0] = is_true_class.select(score, values[0]);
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
    for_each_tile(block, buffers, |tiles| kernel = tiles.run(kernel));
}

/// Fills the tiles with each stretch of the block's rows in turn.
#[inline(always)]
pub fn for_each_tile<T: Real>(block: &Block, buffers: &mut Buffers<T>, mut visit: impl FnMut(&mut Tiles<T>)) {
    let Buffers { tiles, staging, tall_tiles, picks, outputs } = buffers;
    let (backend, width) = (block.backend, block.width());
    let operands = block.operands.iter().flatten().count();
    let group_size = width * T::LANES;
    let mut groups = (TILE_BYTES / size_of::<T>() / operands / group_size).max(1);
    let mut tiles = tiles.each_mut().map(|tile| &mut tile.0[..]);
    if block.operands.iter().flatten().any(|rows| rows.grid_from(block.rows.start).is_column_major()) {
        let tall = block.rows.len().div_ceil(T::LANES).min(SQUARE);
        if groups < tall {
            let size = tall * group_size;
            for ((tile, tall_tile), rows) in tiles.iter_mut().zip(tall_tiles).zip(block.operands) {
                *tile = aligned(tall_tile, rows.map_or(0, |_| size));
            }
        }
        groups = if width < SQUARE { groups.max(tall) } else { tall };
    }
    for rows in pieces(block.rows.clone(), groups * T::LANES) {
        let (mut upcoming, mut frames) = ([Upcoming::NONE; OPERANDS], SmallVec::<[_; OPERANDS]>::new());
        for (operand, source) in block.operands.iter().enumerate() {
            if let Some(source) = source {
                fill(backend, source, rows.clone(), tiles[operand], &mut staging.0);
                // The prefetches run a whole tile ahead even if this one is short, so they leave no gap.
                upcoming[operand] = Upcoming::of::<T>(source, rows.start + groups * T::LANES);
                frames.extend(scattered(source, rows.start + groups * T::LANES));
            }
        }
        visit(&mut Tiles {
            block,
            places: rows.start - block.rows.start..rows.end - block.rows.start,
            tiles: tiles.each_mut().map(|tile| &mut **tile),
            upcoming: &mut upcoming,
            frames: &frames,
            picks: &mut picks.0,
            outputs,
        });
    }
}

/// Some of a block's rows, with a filled tile for each operand.
pub struct Tiles<'t, T: Real> {
    block: &'t Block<'t>,
    /// Their places in the block, and so in the outputs.
    pub places: Range<usize>,
    tiles: [&'t mut [T]; OPERANDS],
    upcoming: &'t mut [Upcoming; OPERANDS],
    frames: &'t [Grid<'t>],
    picks: &'t mut [T],
    pub outputs: &'t mut Outputs<T>,
}

impl<T: Real> Tiles<'_, T> {
    /// Leaves the kernel's unfinished figures in the outputs. One that `OMITS_TRUE_CLASS` spoils the tile of scores.
    #[inline(always)]
    pub fn run<K: Kernel>(&mut self, kernel: K) -> K {
        let (block, offset, width) = (self.block, self.places.start, self.block.width());
        let classes = &block.classes[offset..offset + self.places.len().next_multiple_of(T::LANES)];
        if K::PICKS && block.has_classes {
            pick::<T, K>(self.tiles[SCORES], width, classes, self.picks);
        }
        let filled =
            |operand: usize| &*self.tiles[if block.operands[operand].is_some() { operand } else { SCORES }];
        let loaded = Loaded {
            width,
            tiles: std::array::from_fn(filled),
            upcoming: self.upcoming,
            frames: std::mem::take(&mut self.frames),
            classes,
            picks: self.picks,
        };
        let outputs = &mut *self.outputs;
        dispatch!(block.backend, simd => loaded.sweep(simd, kernel, offset, outputs))
    }

    /// The next kernel takes this operand for its scores.
    pub fn swap_scores_with(&mut self, operand: usize) {
        self.tiles.swap(SCORES, operand);
        self.upcoming.swap(SCORES, operand);
    }
}

/// At least `size` values that begin a cache line: a vector across two lines takes twice as long to move.
fn aligned<T: Real>(buffer: &mut Vec<T>, size: usize) -> &mut [T] {
    if size == 0 {
        return &mut [];
    } else if buffer.len() < size + T::LANES {
        *buffer = vec![T::default(); size + T::LANES];
    }
    let start = buffer.as_ptr().align_offset(64).min(T::LANES);
    &mut buffer[start..]
}

/// A tile's worth of rows, ready for a kernel.
#[derive(Clone, Copy)]
struct Loaded<'t, T: Real> {
    width: usize,
    tiles: [&'t [T]; OPERANDS],
    upcoming: &'t [Upcoming; OPERANDS],
    /// The next tile's rows, for each operand that is `scattered`.
    frames: &'t [Grid<'t>],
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
        let Self { width, mut tiles, upcoming, frames, classes, picks } = self;
        assert!(width > 0 && tiles.iter().all(|tile| tile.len() >= classes.len() * width));
        for (number, (classes, picks)) in
            classes.chunks_exact(T::LANES).zip(picks.chunks_exact(T::LANES)).enumerate()
        {
            let (classes, picked) = (T::integers(simd, classes), Vector::<S, T>::from_slice(simd, picks));
            let omits_true_class = K::OMITS_TRUE_CLASS;
            for frame in frames {
                fetch_row(frame, (number + 1) * T::LANES - 1);
            }
            let figures = kernel.run(&mut Group::<S, T> {
                simd,
                width,
                tiles,
                upcoming,
                number,
                classes,
                picked,
                omits_true_class,
            });
            let place = offset..offset + T::LANES;
            figures.loss.store_slice(&mut outputs.loss.0[place.clone()]);
            if K::WEIGHS_EVERY_CLASS {
                figures.uniform.store_slice(&mut outputs.uniform.0[place.clone()]);
                figures.mass.store_slice(&mut outputs.mass.0[place]);
            } else if K::DECIDES {
                figures.highest.store_slice(&mut outputs.highest.0[place]);
            }
            offset += T::LANES;
            for tile in &mut tiles {
                // SAFETY: by the assertion, each tile holds a group for every vector of classes.
                *tile = unsafe { tile.get_unchecked(width * T::LANES..) };
            }
        }
        kernel
    }
}

/// Copies out each row's score for its class, and masks it in the tile if the kernel asks for that.
fn pick<T: Real, K: Kernel>(tile: &mut [T], width: usize, classes: &[u32], picks: &mut [T]) {
    let groups = tile.chunks_exact_mut(width * T::LANES).zip(classes.chunks_exact(T::LANES));
    for ((group, classes), picks) in groups.zip(picks.chunks_exact_mut(T::LANES)) {
        for lane in 0..T::LANES {
            let column = (classes[lane] as usize).min(width - 1);
            // SAFETY: the group has `width` vectors, and the column is below that.
            let score = unsafe { group.get_unchecked_mut(column * T::LANES + lane) };
            picks[lane] = *score;
            if K::OMITS_TRUE_CLASS {
                *score = T::of(f64::NEG_INFINITY);
            }
        }
    }
}
