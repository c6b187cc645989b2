//! A dense table over a range of keys on each side: `table[first, second] += 1`, or `+= weight`.
//!
//! - Both ranges are powers of two long. So a vector of cells costs a shift and an OR, and one more OR
//!   over the whole block shows that no pair lies outside.
//! - A small table is kept several times over, and neighbouring rows go to different copies. Otherwise a
//!   run of equal pairs, as in an image's mask, would make each addition wait for the one before.
//! - Weights are added as 128-bit fixed-point integers, which is exact.

use super::Cells;
use super::keys::{Key, KeyNumbers};
use crate::exact::Exact;
use crate::simd::{Backend, dispatch, prefetch};
use crate::{BLOCK, Result, interrupt, memory};

const COPIES: usize = 8;
const MOST_COPIED_CELLS: usize = 1 << 13;
/// A weight goes in the window if its exponent is at most this far above the unit's. That leaves
/// 128 - 53 - 43 bits for as many rows as a window takes.
const WEIGHT_RANGE: u64 = 43;

/// The keys `first..first + 2^bits`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Span {
    first: i64,
    pub bits: u32,
}

impl Span {
    pub fn covering((low, high): (i64, i64)) -> Option<Self> {
        let needed = u32::try_from(high.checked_sub(low)?).ok()?.checked_add(1)?;
        let size = needed.checked_next_power_of_two()?;
        Some(Self { first: low.checked_sub(((size - needed) / 2).into())?, bits: size.ilog2() })
    }
}

pub(super) struct Window {
    spans: [Span; 2],
    copy_bits: u32,
    /// One of these two is in use.
    counts: Vec<u32>,
    weights: Vec<u128>,
    /// The weights count last places of a float with this exponent field; 0 until one is seen.
    unit_field: u64,
    rows: u32,
}

impl Window {
    /// `room` is the most cells, copies included, that the rows to come would repay.
    pub fn new(spans: [Span; 2], weighted: bool, room: usize) -> Result<Self> {
        let cells = 1 << (spans[0].bits + spans[1].bits);
        let is_copied = cells <= MOST_COPIED_CELLS && 16 * COPIES * cells <= room;
        let copies = if is_copied && !weighted { COPIES } else { 1 };
        let counts = memory::filled(0, if weighted { 0 } else { cells * copies })?;
        let weights = memory::filled(0, if weighted { cells } else { 0 })?;
        Ok(Self { spans, copy_bits: copies.ilog2(), counts, weights, unit_field: 0, rows: 0 })
    }

    /// Finds each pair's cell, and says whether the window can take them all.
    pub fn locate<K: Key>(&self, backend: Backend, [firsts, seconds]: [&[K]; 2], cells: &mut [u32]) -> bool {
        let ([down, across], copy_bits) = (self.spans, self.copy_bits & 31);
        let (rows, columns) = dispatch!(backend, _ => {
            let (mut rows, mut columns) = (K::default(), K::default());
            for (index, ((cell, &first), &second)) in cells.iter_mut().zip(firsts).zip(seconds).enumerate() {
                let (row, column) = (first.minus(down.first), second.minus(across.first));
                (rows, columns) = (rows | row, columns | column);
                let place = (row.into() as u32) << (across.bits & 31) | column.into() as u32;
                *cell = place << copy_bits | index as u32 & ((1 << copy_bits) - 1);
            }
            (rows.into() as u64, columns.into() as u64)
        });
        rows >> down.bits == 0 && columns >> across.bits == 0 && self.rows <= u32::MAX - BLOCK as u32
    }

    pub fn count<K: Key>(&mut self, cells: &[u32], keys: [&[K]; 2]) {
        self.rows += cells.len() as u32;
        // The window's length is a power of two, so masking stands in for a bounds check.
        let counts = &mut self.counts[..];
        let mask = counts.len().checked_sub(1).expect("a window has cells");
        let (eights, rest) = cells.as_chunks::<8>();
        for (index, eight) in eights.iter().enumerate() {
            // Only wide keys are read where they lie, so only they have a next block to fetch.
            if size_of::<K>() == 8 {
                keys.iter().for_each(|keys| prefetch(keys.as_ptr().wrapping_add(BLOCK + 8 * index).cast()));
            }
            eight.iter().for_each(|&cell| counts[cell as usize & mask] += 1);
        }
        rest.iter().for_each(|&cell| counts[cell as usize & mask] += 1);
    }

    /// Adds the weights, but for any that are too large or too small for the unit. Gives their rows.
    pub fn weigh<K: Key>(
        &mut self,
        backend: Backend,
        cells: &[u32],
        keys: [&[K]; 2],
        weights: &[f64],
    ) -> Vec<usize> {
        self.rows += cells.len() as u32;
        let field = |weight: f64| weight.to_bits() >> 52 & 0x7ff;
        if self.unit_field == 0 {
            let usable = weights.iter().filter(|weight| weight.is_normal());
            // Later weights may be 64 times the largest of these.
            let highest = usable.map(|&weight| field(weight) + 6).max();
            self.unit_field = highest.map_or(0, |highest| highest.saturating_sub(WEIGHT_RANGE).max(1));
        }
        let unit_field = self.unit_field.max(1);
        let shift = move |weight: f64| field(weight).wrapping_sub(unit_field);
        let (mut lows, mut highs) = ([0; BLOCK], [0; BLOCK]);
        let halves = lows.iter_mut().zip(&mut highs).zip(weights);
        let any_outlier = dispatch!(backend, _ => {
            let mut any = 0;
            for ((low, high), &weight) in halves {
                let in_range = u64::from(shift(weight) <= WEIGHT_RANGE).wrapping_neg();
                let mantissa = (weight.to_bits() & ((1 << 52) - 1) | 1 << 52) & in_range;
                (*low, *high) = (mantissa << (shift(weight) & 63), mantissa >> 1 >> (!shift(weight) & 63));
                any |= !in_range & weight.to_bits();
            }
            any != 0
        });
        let sums = &mut self.weights[..];
        for (index, ((&cell, &low), &high)) in cells.iter().zip(&lows).zip(&highs).enumerate() {
            prefetch(keys[index & 1].as_ptr().wrapping_add(BLOCK + index).cast());
            sums[cell as usize] += u128::from(high) << 64 | u128::from(low);
        }
        (0..if any_outlier { cells.len() } else { 0 })
            .filter(|&row| shift(weights[row]) > WEIGHT_RANGE)
            .collect()
    }

    /// Adds another thread's counts, if its window is just like this one.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let is_alike =
            self.spans == other.spans && self.copy_bits == other.copy_bits && self.weights.is_empty();
        let Some(rows) = self.rows.checked_add(other.rows).filter(|_| is_alike) else { return false };
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, other)| *count += other);
        self.rows = rows;
        true
    }

    /// The cells in use, but for the row of the `ignored` key.
    pub fn finish<K: Key>(mut self, numbers: &KeyNumbers, ignored: Option<i64>) -> Result<Cells> {
        if self.copy_bits > 0 {
            self.counts =
                self.counts.as_chunks::<COPIES>().0.iter().map(|copies| copies.iter().sum()).collect();
        }
        if self.weights.is_empty() {
            return self.in_use::<K, _, _>(&self.counts, numbers, ignored, u64::from).map(Cells::Counts);
        }
        let unit = Exact::from(f64::from_bits(self.unit_field << 52)).mul(&f64::EPSILON.into());
        let weight = |sum: u128| Exact::from_limbs(0, &[sum as u64, (sum >> 64) as u64]).mul(&unit);
        self.in_use::<K, _, _>(&self.weights, numbers, ignored, weight).map(Cells::Weights)
    }

    /// Goes through the table in the order of the keys' numbers, so that the cells need no sorting.
    fn in_use<K: Key, Sum: Copy + Default + PartialEq + std::ops::BitOrAssign, Amount>(
        &self,
        table: &[Sum],
        numbers: &KeyNumbers,
        ignored: Option<i64>,
        amount: impl Fn(Sum) -> Amount,
    ) -> Result<Vec<((u32, u32), Amount)>> {
        let ([down, across], zero) = (self.spans, Sum::default());
        let key = |span: Span, offset: usize| K::wrapping(span.first.wrapping_add(offset as i64)).into();
        let (mut rows, mut in_columns, mut total) = (Vec::new(), memory::filled(zero, 1 << across.bits)?, 0);
        let mut number = numbers.numberer();
        for (offset, sums) in table.chunks_exact(1 << across.bits).enumerate() {
            let used = sums.iter().filter(|&&sum| sum != zero).count();
            if used > 0 && Some(key(down, offset)) != ignored {
                in_columns.iter_mut().zip(sums).for_each(|(any, &sum)| *any |= sum);
                memory::push(&mut rows, (number(key(down, offset))?, sums))?;
                total += used;
            }
        }
        let mut columns = Vec::new();
        for offset in (0..in_columns.len()).filter(|&offset| in_columns[offset] != zero) {
            memory::push(&mut columns, (number(key(across, offset))?, offset))?;
        }
        drop(number);
        rows.sort_unstable_by_key(|row| row.0);
        columns.sort_unstable();
        let mut cells = memory::with_capacity(total)?;
        for (index, (row, sums)) in rows.into_iter().enumerate() {
            let used = columns.iter().filter(|column| sums[column.1] != zero);
            cells.extend(used.map(|&(column, offset)| ((row, column), amount(sums[offset]))));
            if index % 64 == 63 {
                interrupt::check()?;
            }
        }
        Ok(cells)
    }
}
