//! A dense table over a range of keys on each side: `table[first, second] += 1`, or `+= weight`.
//!
//! - Both ranges are powers of two long. So a vector of cells costs two products and an OR, and one more OR
//!   over the whole block shows that no pair lies outside.
//! - A small table is kept several times over, and neighbouring rows go to different copies. Otherwise a
//!   run of equal pairs, as in an image's mask, would make each addition wait for the one before.
//! - Memory's ports bound the additions, so one load fetches the places of two or four.
//! - Weights are added as 128-bit fixed-point integers, which is exact.

use std::hint::black_box;

use super::Cells;
use super::KeyNumbers;
use crate::dtype::Key;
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

#[repr(align(64))]
struct Places<K: Key>([K::Place; BLOCK]);

pub(super) struct Window<K: Key> {
    spans: [Span; 2],
    copy_bits: u32,
    /// One of these two is in use.
    counts: Vec<u32>,
    weights: Vec<u128>,
    /// The weights count last places of a float with this exponent field; 0 until one is seen.
    unit_field: u64,
    rows: u32,
    /// Where the last block's pairs lie in the table.
    places: Box<Places<K>>,
}

impl<K: Key> Window<K> {
    /// `room` is the most cells, copies included, that the rows to come would repay.
    pub fn new(spans: [Span; 2], weighted: bool, room: usize) -> Result<Self> {
        let cells = 1 << (spans[0].bits + spans[1].bits);
        let is_copied = cells <= MOST_COPIED_CELLS && 16 * COPIES * cells <= room;
        let copies = if is_copied && !weighted { COPIES } else { 1 };
        let counts = memory::filled(0, if weighted { 0 } else { cells * copies })?;
        let weights = memory::filled(0, if weighted { cells } else { 0 })?;
        let places = Box::new(Places([K::Place::default(); BLOCK]));
        Ok(Self { spans, copy_bits: copies.ilog2(), counts, weights, unit_field: 0, rows: 0, places })
    }

    /// Finds each pair's place in the table and gives their number, if the window can take them all.
    #[inline(always)]
    fn locate(&mut self, backend: Backend, [firsts, seconds]: [&[K]; 2]) -> Option<usize> {
        let ([down, across], count) = (self.spans, firsts.len().min(seconds.len()));
        let (top, left) = (K::wrapping(down.first), K::wrapping(across.first));
        // Knowing that these are powers of two, the optimiser would turn the products back into shifts.
        let steps = black_box([1 << (across.bits + self.copy_bits), 1 << self.copy_bits]);
        let places = &mut self.places.0[..count];
        let (rows, columns) = dispatch!(backend, _ => {
            // Read in the loop, the 64 bits of `steps` would set the width of its lanes.
            let (top, left, steps) = (top, left, steps);
            let (mut rows, mut columns) = (K::default(), K::default());
            for ((place, &first), &second) in places.iter_mut().zip(firsts).zip(seconds) {
                let (row, column) = (first.wrapping_sub(top), second.wrapping_sub(left));
                (rows, columns) = (rows | row, columns | column);
                *place = K::place([row, column], steps);
            }
            (rows, columns)
        });
        let is_inside = rows.into() as u64 >> down.bits == 0 && columns.into() as u64 >> across.bits == 0;
        self.rows = self.rows.checked_add(count as u32).filter(|_| is_inside)?;
        Some(count)
    }

    /// Counts up to `BLOCK` pairs, or none of them if it cannot take them all.
    pub fn count(&mut self, backend: Backend, keys: [&[K]; 2]) -> Option<()> {
        let count = self.locate(backend, keys)?;
        let places = &self.places.0[..count];
        // SAFETY: the places are aligned, and `locate` has shown that each lies in the table, with its copies.
        unsafe {
            match self.copy_bits {
                0 => increment::<K, 1>(&mut self.counts, places, keys),
                _ => increment::<K, COPIES>(&mut self.counts, places, keys),
            }
        }
        Some(())
    }

    /// The same for weights. It leaves out those too large or too small for its unit, and gives their rows.
    pub fn weigh(&mut self, backend: Backend, keys: [&[K]; 2], weights: &[f64]) -> Option<Vec<usize>> {
        let count = self.locate(backend, keys)?;
        let cells = &self.places.0[..count];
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
            sums[cell.into() as usize] += u128::from(high) << 64 | u128::from(low);
        }
        let rows = 0..if any_outlier { cells.len() } else { 0 };
        Some(rows.filter(|&row| shift(weights[row]) > WEIGHT_RANGE).collect())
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
    pub fn finish(mut self, numbers: &KeyNumbers, ignored: Option<i64>) -> Result<Cells> {
        if self.copy_bits > 0 {
            self.counts =
                self.counts.as_chunks::<COPIES>().0.iter().map(|copies| copies.iter().sum()).collect();
        }
        if self.weights.is_empty() {
            return self.in_use(&self.counts, numbers, ignored, u64::from).map(Cells::Counts);
        }
        let unit = Exact::from(f64::from_bits(self.unit_field << 52)).mul(&f64::EPSILON.into());
        let weight = |sum: u128| Exact::from_limbs(0, &[sum as u64, (sum >> 64) as u64]).mul(&unit);
        self.in_use(&self.weights, numbers, ignored, weight).map(Cells::Weights)
    }

    /// Goes through the table in the order of the keys' numbers, so that the cells need no sorting.
    fn in_use<Sum: Copy + Default + PartialEq + std::ops::BitOrAssign, Amount>(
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

/// Adds 1 at each place, or at one of the `N` - 1 after it, and fetches the next block's keys meanwhile.
///
/// Safety: `places` is aligned to 8 bytes, and `N` counts from each place on are within `counts`.
#[inline(never)]
unsafe fn increment<K: Key, const N: usize>(counts: &mut [u32], places: &[K::Place], keys: [&[K]; 2]) {
    let (sixteens, rest) = places.as_chunks::<16>();
    let bits = 8 * size_of::<K::Place>();
    for (index, sixteen) in sixteens.iter().enumerate() {
        for keys in keys {
            let ahead = keys.as_ptr().wrapping_add(16 * index + BLOCK.max(2048 / size_of::<K>()));
            (0..size_of::<[K; 16]>())
                .step_by(64)
                .for_each(|byte| prefetch(ahead.cast::<u8>().wrapping_add(byte)));
        }
        for word in 0..16 * bits / 64 {
            // SAFETY: by this function's contract. Volatile keeps the optimiser from splitting the load.
            let several = unsafe { sixteen.as_ptr().cast::<u64>().add(word).read_volatile() };
            for part in 0..64 / bits {
                let place = (several >> (part * bits) & u64::MAX >> (64 - bits)) as usize;
                // SAFETY: by this function's contract.
                unsafe { *counts.get_unchecked_mut(place + (word * 64 / bits + part) % N) += 1 };
            }
        }
    }
    rest.iter().for_each(|&place| counts[place.into() as usize] += 1);
}
