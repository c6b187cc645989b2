//! Counts or weighs pairs of integers, in memory that follows the pairs in use.
//!
//! Pairs fall into a dense window that grows to cover the values seen, for as long as it stays
//! small. Blocks that do not fit it go to a hash map.

use foldhash::{HashMap, HashSet};

use crate::BLOCK;
use crate::exact::Exact;
use crate::simd::{Backend, dispatch, prefetch};

/// A window this small is kept four times over, so that equal neighbours do not wait on each other.
const REPLICATED_CELLS: usize = 1 << 10;
/// A weight goes in the window if its exponent is at most this far above the unit's. That leaves
/// 128 - 53 - 43 bits for as many rows as a window takes.
const WEIGHT_RANGE: u64 = 43;
/// Drifting values must not move the window for ever.
const MAX_MOVES: u32 = 16;

/// The values `first..first + 2^bits`.
#[derive(Clone, Copy, Default)]
struct Span {
    first: i64,
    bits: u32,
}

impl Span {
    fn covering((low, high): (i64, i64)) -> Option<Self> {
        let needed = u32::try_from(high.checked_sub(low)?).ok()?.checked_add(1)?;
        let size = needed.checked_next_power_of_two()?;
        Some(Self { first: low.checked_sub(((size - needed) / 2).into())?, bits: size.ilog2() })
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    weighted: bool,
    max_cells: usize,
    spans: [Span; 2],
    seen: Option<[(i64, i64); 2]>,
    moves: u32,
    copies: usize,
    /// The window: one of these two is in use.
    counts: Vec<u32>,
    weights: Vec<u128>,
    /// The window's weights count last places of a float with this exponent field; 0 until one is seen.
    unit_field: u64,
    rows_in_window: u32,
    sparse_counts: HashMap<(i64, i64), u64>,
    sparse_weights: HashMap<(i64, i64), Exact>,
    /// What earlier windows and other threads held.
    settled: Vec<((i64, i64), Exact)>,
    /// Rows whose first value is this are left out.
    ignored: Option<i64>,
}

impl Tally {
    /// `rows` is about how many will be added; few rows get a small window or none.
    pub fn new(weighted: bool, ignored: Option<i64>, rows: usize) -> Self {
        let max_cells = rows.saturating_mul(16).min(if weighted { 1 << 18 } else { 1 << 20 });
        Self { weighted, ignored, max_cells, ..Self::default() }
    }

    /// Adds up to `BLOCK` pairs. A weighted tally needs `weights`, valid wherever the row is not left out.
    pub fn add(&mut self, backend: Backend, firsts: &[i64], seconds: &[i64], weights: &[f64]) {
        let mut cells = [0; BLOCK];
        let cells = &mut cells[..firsts.len()];
        let fits = self.locate(backend, firsts, seconds, cells)
            || self.move_window(backend, firsts, seconds) && self.locate(backend, firsts, seconds, cells);
        if !fits {
            return self.add_sparse(firsts, seconds, weights);
        }
        if self.weighted {
            self.weigh(backend, cells, [firsts, seconds], weights);
        } else {
            self.count(cells, [firsts, seconds]);
        }
        self.rows_in_window += cells.len() as u32;
        if self.rows_in_window > u32::MAX - BLOCK as u32 {
            self.empty_window();
        }
    }

    fn count(&mut self, cells: &[u32], [firsts, seconds]: [&[i64]; 2]) {
        // The window's length is a power of two, so masking stands in for a bounds check.
        let counts = &mut self.counts[..];
        let mask = counts.len().checked_sub(1).expect("a window that fits has cells");
        let (eights, rest) = cells.as_chunks::<8>();
        for (index, eight) in eights.iter().enumerate() {
            prefetch(firsts.as_ptr().wrapping_add(BLOCK + 8 * index).cast());
            prefetch(seconds.as_ptr().wrapping_add(BLOCK + 8 * index).cast());
            for &cell in eight {
                counts[cell as usize & mask] += 1;
            }
        }
        for &cell in rest {
            counts[cell as usize & mask] += 1;
        }
    }

    /// Adds weights as fixed-point integers, and the few that are too large or small for that by hash.
    fn weigh(&mut self, backend: Backend, cells: &[u32], [firsts, seconds]: [&[i64]; 2], weights: &[f64]) {
        let field = |weight: f64| weight.to_bits() >> 52 & 0x7ff;
        if self.unit_field == 0 {
            let usable = weights.iter().filter(|weight| weight.is_normal());
            // Later weights may be 64 times the largest of these.
            let highest = usable.map(|&weight| field(weight) + 6).max();
            self.unit_field = highest.map_or(0, |highest| highest.saturating_sub(WEIGHT_RANGE).max(1));
        }
        let unit_field = self.unit_field.max(1);
        let shift = move |weight: f64| field(weight).wrapping_sub(unit_field);
        let is_outlier = move |weight: f64| (shift(weight) > WEIGHT_RANGE) & (weight != 0.0);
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
            prefetch([firsts, seconds][index & 1].as_ptr().wrapping_add(BLOCK + index).cast());
            sums[cell as usize] += u128::from(high) << 64 | u128::from(low);
        }
        if any_outlier {
            for index in (0..cells.len()).filter(|&index| is_outlier(weights[index])) {
                self.add_sparse(&firsts[index..=index], &seconds[index..=index], &weights[index..=index]);
            }
        }
    }

    /// Finds each pair's cell, and says whether all are inside the window.
    fn locate(&self, backend: Backend, firsts: &[i64], seconds: &[i64], cells: &mut [u32]) -> bool {
        let [down, across] = self.spans;
        let (copy_bits, copy_mask) = (self.copies.max(1).ilog2(), self.copies.max(1) as u32 - 1);
        self.copies > 0
            && dispatch!(backend, _ => {
                let (mut all_down, mut all_across) = (0, 0);
                for (index, ((cell, &first), &second)) in cells.iter_mut().zip(firsts).zip(seconds).enumerate() {
                    let (row, column) = (first.wrapping_sub(down.first) as u64, second.wrapping_sub(across.first) as u64);
                    all_down |= row;
                    all_across |= column;
                    *cell = ((row << (across.bits & 63) | column) as u32) << (copy_bits & 31) | index as u32 & copy_mask;
                }
                all_down >> down.bits == 0 && all_across >> across.bits == 0
            })
    }

    #[cold]
    fn move_window(&mut self, backend: Backend, firsts: &[i64], seconds: &[i64]) -> bool {
        if self.moves == MAX_MOVES {
            return false;
        }
        let mut seen = self.seen.unwrap_or([(i64::MAX, i64::MIN); 2]);
        for (range, values) in seen.iter_mut().zip([firsts, seconds]) {
            *range = dispatch!(backend, _ => values.iter().fold(*range, |(low, high), &value| (low.min(value), high.max(value))));
        }
        let (Some(down), Some(across)) = (Span::covering(seen[0]), Span::covering(seen[1])) else {
            return false;
        };
        if 1_u64 << (down.bits + across.bits) > self.max_cells as u64 {
            return false;
        }
        self.empty_window();
        let cells = 1 << (down.bits + across.bits);
        (self.spans, self.seen, self.moves) = ([down, across], Some(seen), self.moves + 1);
        self.copies =
            if cells <= REPLICATED_CELLS && 16 * cells <= self.max_cells && !self.weighted { 4 } else { 1 };
        if self.weighted {
            self.weights = vec![0; cells];
        } else {
            self.counts = vec![0; cells * self.copies];
        }
        true
    }

    fn empty_window(&mut self) {
        let [down, across] = self.spans;
        let pair = |cell: usize| {
            let (row, column) = (cell >> across.bits, cell & ((1 << across.bits) - 1));
            (down.first.wrapping_add(row as i64), across.first.wrapping_add(column as i64))
        };
        for (cell, copies) in self.counts.chunks_exact_mut(self.copies.max(1)).enumerate() {
            let count: u64 = copies.iter().map(|&count| u64::from(count)).sum();
            if count != 0 {
                self.settled.push((pair(cell), count.into()));
                copies.fill(0);
            }
        }
        let unit = Exact::from(f64::from_bits(self.unit_field << 52)).mul(&f64::EPSILON.into());
        for (cell, sum) in self.weights.iter_mut().enumerate().filter(|(_, sum)| **sum != 0) {
            let sum = std::mem::take(sum);
            self.settled
                .push((pair(cell), Exact::from_limbs(0, &[sum as u64, (sum >> 64) as u64]).mul(&unit)));
        }
        self.rows_in_window = 0;
    }

    fn add_sparse(&mut self, firsts: &[i64], seconds: &[i64], weights: &[f64]) {
        for (index, (&first, &second)) in firsts.iter().zip(seconds).enumerate() {
            if Some(first) == self.ignored {
                continue;
            }
            if !self.weighted {
                *self.sparse_counts.entry((first, second)).or_default() += 1;
            } else if weights[index] != 0.0 {
                self.sparse_weights.entry((first, second)).or_default().add_f64(weights[index]);
            }
        }
    }

    pub fn sparse_len(&self) -> usize {
        self.sparse_counts.len() + self.sparse_weights.len()
    }

    /// The most distinct values on either side of the pairs outside the window.
    pub fn sparse_distinct(&self) -> usize {
        let pairs = self.sparse_counts.keys().chain(self.sparse_weights.keys());
        let (firsts, seconds): (HashSet<i64>, HashSet<i64>) = pairs.copied().unzip();
        firsts.len().max(seconds.len())
    }

    pub fn merge(&mut self, other: Self) {
        self.settled.extend(other.finish());
    }

    /// The pairs that have weight, in no order, and perhaps more than once each.
    pub fn finish(mut self) -> Vec<((i64, i64), Exact)> {
        self.empty_window();
        self.settled.retain(|&((first, _), _)| Some(first) != self.ignored);
        self.settled.extend(self.sparse_counts.into_iter().map(|(pair, count)| (pair, count.into())));
        self.settled.extend(self.sparse_weights);
        self.settled
    }
}
