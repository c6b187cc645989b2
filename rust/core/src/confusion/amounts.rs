//! Adds up the weights of rows, or their squares, in cells that the caller chooses.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Cell, Cells, KeyNumbers, Tally};
use crate::exact::Exact;
use crate::simd::Backend;
use crate::spread::weighted;
use crate::{BLOCK, Result, memory};

/// The weights whose squares are normal floats.
const SQUARABLE: std::ops::Range<f64> = 1e-150..1e150;

pub(crate) struct Amounts<'n> {
    squared: bool,
    tally: Box<Tally<'n, i32>>,
    /// The squares that no float holds.
    extremes: HashMap<Cell, Exact>,
}

impl<'n> Amounts<'n> {
    /// Unless `weighted`, every weight is 0 or 1. `rows` is about how many will be added.
    pub fn of_weights(weighted: bool, numbers: &'n KeyNumbers, rows: usize) -> Self {
        let tally = Box::new(Tally::new(weighted, numbers, Some(-1), rows));
        Self { squared: false, tally, extremes: HashMap::default() }
    }

    pub fn of_squares(weighted: bool, numbers: &'n KeyNumbers, rows: usize) -> Self {
        Self { squared: weighted, ..Self::of_weights(weighted, numbers, rows) }
    }

    /// Adds up to `BLOCK` rows, but none of weight 0. A cell's numbers are below `i32::MAX`.
    pub fn add(&mut self, backend: Backend, weights: &[f64], cell_of: impl Fn(usize) -> Cell) -> Result<()> {
        let (mut firsts, mut seconds, mut amounts) = ([-1; BLOCK], [0; BLOCK], [0.0; BLOCK]);
        for (index, &weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
            let cell = cell_of(index);
            if self.squared && !SQUARABLE.contains(&weight) {
                self.extremes.try_reserve(1)?;
                self.extremes.entry(cell).or_default().add_scaled(weighted(weight, weight));
            } else {
                (firsts[index], seconds[index]) = (cell.0 as i32, cell.1 as i32);
                amounts[index] = if self.squared { weight * weight } else { weight };
            }
        }
        match weights.len() {
            0 => Ok(()),
            count => self.tally.add(backend, [&firsts[..count], &seconds[..count]], &amounts[..count]),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.tally.merge(*other.tally);
        other.extremes.iter().for_each(|(&cell, sum)| self.extremes.entry(cell).or_default().add(sum));
    }

    pub fn finish(self) -> Result<Arc<Cells>> {
        let cells = self.tally.finish()?;
        if self.extremes.is_empty() {
            return Ok(cells);
        }
        cells.plus(&Cells::collect(true, &memory::collect(self.extremes.into_iter())?)?).map(Arc::new)
    }
}
