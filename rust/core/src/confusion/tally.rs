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
    weights: Vec<Exact>,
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
        let max_cells = if weighted { (rows / 2).min(1 << 16) } else { rows.saturating_mul(16).min(1 << 20) };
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
            for (&cell, &weight) in cells.iter().zip(weights) {
                self.weights[cell as usize].add_f64(weight);
            }
            return;
        }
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
        self.rows_in_window += cells.len() as u32;
        if self.rows_in_window > u32::MAX - BLOCK as u32 {
            self.empty_window();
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
            self.weights = vec![Exact::default(); cells];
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
        for (cell, weight) in self.weights.iter_mut().enumerate().filter(|(_, weight)| !weight.is_zero()) {
            self.settled.push((pair(cell), std::mem::take(weight)));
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
