//! The short way for an evaluator's rows that have no weight and need no squares.
//!
//! Such a row adds 1 to a cell and its loss to a sum. Doing both at once, in small tables by segment, takes a
//! fraction of the time that it takes to keep the row and fetch it again. Losses are added as 128-bit
//! fixed-point integers, which is exact. Any row that does not fit is left to the general way.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::keys::NOWHERE;
use crate::confusion::{Cell, Cells};
use crate::evaluator::{self, Increment};
use crate::exact::Exact;
use crate::labels::UNKNOWN;
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, Result, memory};

/// The sums count last places of this float, which is the smallest loss besides 0 that they take.
const SMALLEST_LOSS: f64 = 1.0 / (1_u64 << 38) as f64;
/// The largest loss has an exponent this far above that.
const LOSS_RANGE: u64 = 50;
const MOST_ROWS: usize = 1 << 24;
const _: () = assert!(53 + LOSS_RANGE as u32 + MOST_ROWS.ilog2() <= 128);
/// Takes the place of the high half of any other loss.
const OUT_OF_RANGE: u64 = u64::MAX;
/// Clearing and reading a table must cost less than its rows do.
const CELLS_PER_ROW: usize = 4;
const MOST_CELLS: usize = 1 << 22;

pub(super) struct PlainTally {
    classes: usize,
    has_scores: bool,
    /// The segments from this number on are left to the general way.
    most_segments: usize,
    /// Each segment's matrix.
    counts: Vec<u32>,
    losses: Vec<u128>,
    rows: usize,
}

impl PlainTally {
    /// For a thread that takes about so many `rows`. `None` unless they are plain, and enough to repay a table.
    pub fn new(update: &evaluator::Update, pattern: &evaluator::State, rows: usize) -> Option<Self> {
        let classes = pattern.settings().classes() as usize;
        let most_segments = rows.saturating_mul(CELLS_PER_ROW).min(MOST_CELLS) / classes / (classes + 1);
        let (has_scores, counts, losses) = (update.has_scores(), Vec::new(), Vec::new());
        (most_segments > 0 && !update.is_weighted() && !pattern.keeps_squares()).then_some(Self {
            classes,
            has_scores,
            most_segments,
            counts,
            losses,
            rows: 0,
        })
    }

    fn cells_each(&self) -> usize {
        self.classes * (self.classes + 1)
    }

    /// Whether it must be emptied before another block.
    pub fn is_full(&self) -> bool {
        self.rows + BLOCK > MOST_ROWS
    }

    /// Takes the rows of a block that it can, and makes their numbers `NOWHERE`. Gives whether it left any.
    ///
    /// `segments` have been numbered so far. Without scores, `losses` is empty.
    pub fn take(
        &mut self,
        backend: Backend,
        segments: usize,
        numbers: &mut [u32],
        cells: &[Cell],
        losses: &[f64],
    ) -> Result<bool> {
        let (segments, each, width) = (segments.min(self.most_segments), self.cells_each(), self.classes + 1);
        self.losses.try_reserve(segments - self.losses.len())?;
        self.counts.try_reserve(segments * each - self.counts.len())?;
        self.losses.resize(segments, 0);
        self.counts.resize(segments * each, 0);
        self.rows += cells.len();

        // What needs no table is done first, in vector lanes. A row that does not fit gets no place.
        let (mut places, mut lows, mut highs) = ([0; BLOCK], [0; BLOCK], [0; BLOCK]);
        let (places, numbers) = (&mut places[..cells.len()], &mut numbers[..cells.len()]);
        let [segments, each, width] = [segments, each, width].map(|size| size as u32);
        let halves = lows.iter_mut().zip(&mut highs).zip(losses);
        dispatch!(backend, _ => for ((low, high), &loss) in halves {
            [*low, *high] = fixed_point(loss);
        });
        let rows = places.iter_mut().zip(&*numbers).zip(cells).zip(&highs);
        dispatch!(backend, _ => for (((place, &number), &(class, decision)), &high) in rows {
            let cell = class.wrapping_mul(width).wrapping_add(decision);
            let fits = (number < segments) & (class < UNKNOWN) & (high != OUT_OF_RANGE);
            *place = select_unpredictable(fits, number.wrapping_mul(each).wrapping_add(cell), NOWHERE);
        });

        let (counts, sums, mut left_any) = (&mut self.counts[..], &mut self.losses[..], false);
        for ((number, &place), (&low, &high)) in numbers.iter_mut().zip(&*places).zip(lows.iter().zip(&highs))
        {
            let Some(count) = counts.get_mut(place as usize) else {
                left_any |= *number != NOWHERE;
                continue;
            };
            sums[*number as usize] += u128::from(high) << 64 | u128::from(low);
            (*count, *number) = (*count + 1, NOWHERE);
        }
        Ok(left_any)
    }

    /// Gives `receive` each segment's number and totals, and starts again.
    pub fn empty(&mut self, mut receive: impl FnMut(usize, Increment) -> Result<()>) -> Result<()> {
        let (unit, width) = (Exact::from(SMALLEST_LOSS * f64::EPSILON), self.classes + 1);
        for (number, (counts, &loss)) in self.counts.chunks(self.cells_each()).zip(&self.losses).enumerate() {
            let mut cells = Vec::new();
            for (place, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
                memory::push(
                    &mut cells,
                    (((place / width) as u32, (place % width) as u32), u64::from(count)),
                )?;
            }
            let rows = cells.iter().map(|(_, count)| count).sum();
            let loss =
                self.has_scores.then(|| Exact::from_limbs(0, &[loss as u64, (loss >> 64) as u64]).mul(&unit));
            receive(number, Increment::of_plain_rows(rows, Arc::new(Cells::Counts(cells)), loss))?;
        }
        self.counts.clear();
        self.losses.clear();
        self.rows = 0;
        Ok(())
    }
}

/// The low and the high half of a loss in last places of `SMALLEST_LOSS`.
#[inline(always)]
fn fixed_point(loss: f64) -> [u64; 2] {
    let bits = loss.abs().to_bits();
    let shift = (bits >> 52).wrapping_sub(SMALLEST_LOSS.to_bits() >> 52);
    let mantissa = select_unpredictable(bits == 0, 0, bits & ((1 << 52) - 1) | 1 << 52);
    let fits = (shift <= LOSS_RANGE) | (bits == 0);
    [mantissa << (shift & 63), select_unpredictable(fits, mantissa >> 1 >> (!shift & 63), OUT_OF_RANGE)]
}
