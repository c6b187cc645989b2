//! Few columns: a row in each lane, so that no lane idles and nothing is summed across lanes.
//!
//! A tile holds groups of `T::LANES` rows, and each group holds one vector for each column.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::pipeline::Block;
use super::sweep::{Fetch, Kernel, OPERANDS, Pass, SCORES, Sweep};
use super::workspace::{Buffers, TILE_BYTES};
use crate::array::{Grid, Rows, View};
use crate::parallel::pieces;
use crate::simd::{self, Backend, Bits, Mask, Real, Vector, dispatch, prefetch, transpose};

/// The most columns that take this scheme.
pub const MAX_WIDTH: usize = 192;
/// Columns are summed in runs of this many, which bounds the rounding error.
const RUN: usize = 8;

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
            if is_column_major(&grid) { grid.columns().stride } else { per_group / rows.width() as isize };
        Self { address: grid.address(), per_group, per_column }
    }
}

struct Group<'t, S: Simd, T: Real> {
    simd: S,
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
    fn true_column(&self) -> Vector<S, T> {
        let carrier = self.splat((1_u64 << T::FRACTION_BITS) as f64);
        Vector::<S, T>::from_bits(carrier.to_bits() | self.classes) - carrier
    }

    #[inline(always)]
    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, T>; M], [Vector<S, T>; N], Vector<S, T>),
    ) -> [Vector<S, T>; M] {
        let (simd, zero) = (self.simd, self.splat(0.0));
        let width = self.tiles[SCORES].len() / T::LANES;
        let (mut totals, mut number, mut until_class) = ([zero; M], zero, self.classes);
        for run in pieces(0..width, if M == 0 { MAX_WIDTH } else { RUN }) {
            let mut sums = [zero; M];
            for column in run {
                let mut values = [zero; N];
                for (value, (operand, _)) in values.iter_mut().zip(pass.operands) {
                    // SAFETY: `score` cuts every tile to `width` vectors.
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
                step(&mut sums, values, number);
                number += T::of(1.0);
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += sum;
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
pub fn score<T: Real, K: Kernel>(kernel: K, block: &Block, buffers: &mut Buffers<T>) {
    let Buffers { tiles, staging, picks, outputs } = buffers;
    let (backend, width) = (block.backend, block.width());
    let operands = block.operands.iter().flatten().count();
    let group_size = width * T::LANES;
    let groups = (TILE_BYTES / size_of::<T>() / operands / group_size).max(1);
    for rows in pieces(block.rows.clone(), groups * T::LANES) {
        let mut upcoming = [Upcoming::NONE; OPERANDS];
        for (operand, source) in block.operands.iter().enumerate() {
            if let Some(source) = source {
                load(backend, source, rows.clone(), &mut tiles[operand].0, &mut staging.0);
                upcoming[operand] = Upcoming::of::<T>(source, rows.end);
            }
        }
        let offset = rows.start - block.rows.start;
        let classes = &block.classes[offset..offset + rows.len().next_multiple_of(T::LANES)];
        if K::PICKS && block.has_classes {
            pick(&tiles[SCORES].0, width, classes, &mut picks.0);
        }
        dispatch!(backend, simd => for (index, classes) in classes.chunks_exact(T::LANES).enumerate() {
            let cells = index * group_size..(index + 1) * group_size;
            let mut group = Group::<_, T> {
                simd,
                tiles: [&tiles[0].0[cells.clone()], &tiles[1].0[cells.clone()], &tiles[2].0[cells]],
                upcoming,
                classes: T::integers(simd, classes),
                picked: Vector::<_, T>::from_slice(simd, &picks.0[index * T::LANES..][..T::LANES]),
            };
            let place = offset + index * T::LANES..offset + (index + 1) * T::LANES;
            let figures = kernel.run(&mut group);
            figures.loss.store_slice(&mut outputs.loss.0[place.clone()]);
            if K::WEIGHS_EVERY_CLASS {
                figures.uniform.store_slice(&mut outputs.uniform.0[place.clone()]);
                figures.mass.store_slice(&mut outputs.mass.0[place.clone()]);
            } else if K::DECIDES {
                figures.highest.store_slice(&mut outputs.highest.0[place]);
            }
            for next in &mut upcoming {
                next.address = next.address.wrapping_offset(next.per_group);
            }
        });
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

pub fn is_column_major(grid: &Grid) -> bool {
    grid.rows().stride.unsigned_abs() < grid.columns().stride.unsigned_abs()
}

/// Fills a tile. Lanes past the last row keep whatever they held.
#[inline(never)]
fn load<T: Real>(backend: Backend, source: &Rows, rows: Range<usize>, tile: &mut [T], staging: &mut [T]) {
    let width = source.width();
    let grid = source.grid_from(rows.start);
    let mut done = 0;
    if grid.rows().len >= rows.len() {
        if is_column_major(&grid) && rows.len() >= T::LANES {
            return load_columns(backend, grid.slice(0..rows.len()), 0..width, tile, staging);
        }
        done = transpose_groups(backend, &grid, rows.len(), tile);
    }
    if done < rows.len() {
        for (place, grid) in source.grids(rows.start + done..rows.end) {
            let cells = &mut staging[place.start * width..place.end * width];
            match grid.flat() {
                Some(run) => run.read(backend, cells),
                None => cells
                    .chunks_exact_mut(width)
                    .enumerate()
                    .for_each(|(row, cells)| grid.row(row).read(backend, cells)),
            }
        }
        let count = (rows.len() - done).next_multiple_of(T::LANES);
        let staged = View::from_slice("", &staging[..(count + 3) * width], &[count + 3, width]);
        transpose_groups(backend, &staged.rows(1).grid_from(0), count, &mut tile[done * width..]);
    }
}

/// Transposes as many whole groups of the first `count` rows as can be read in place.
fn transpose_groups<T: Real>(backend: Backend, grid: &Grid, count: usize, tile: &mut [T]) -> usize {
    let (width, stride) = (grid.columns().len, grid.rows().stride);
    let count = match (grid.has_plain_rows::<T>(), width * size_of::<T>() >= 16) {
        (true, true) => count.min(grid.rows().len),
        // Sixteen bytes run on into the next three rows at most.
        (true, false) if grid.flat().is_some() => count.min(grid.rows().len.saturating_sub(3)),
        _ => 0,
    };
    let groups = count / T::LANES;
    dispatch!(backend, simd => for group in 0..groups {
        let source = grid.address().wrapping_offset((group * T::LANES) as isize * stride);
        // SAFETY: these rows are in the grid, and so are 16 bytes from the start of each.
        unsafe { transpose::<_, T>(simd, source, stride, width, &mut tile[group * width * T::LANES..], T::LANES) };
    });
    groups * T::LANES
}

/// Fills a tile from some columns of a grid whose columns are easier to read than its rows.
pub fn load_columns<T: Real>(
    backend: Backend,
    grid: Grid,
    columns: Range<usize>,
    tile: &mut [T],
    staging: &mut [T],
) {
    let (count, group_size) = (grid.rows().len, columns.len() * T::LANES);
    dispatch!(backend, simd => for (place, column) in columns.enumerate() {
        let run = grid.column(column);
        let values = match run.as_reals::<T>() {
            Some(values) if count.is_multiple_of(T::LANES) => values,
            _ => {
                run.read(backend, &mut staging[..count]);
                &staging[..count.next_multiple_of(T::LANES)]
            }
        };
        for (group, lanes) in values.chunks_exact(T::LANES).enumerate() {
            let start = group * group_size + place * T::LANES;
            Vector::<_, T>::from_slice(simd, lanes).store_slice(&mut tile[start..start + T::LANES]);
        }
    });
}
