//! Adds up the weights of rows, or their squares, in cells that the caller chooses.

use std::{hint::select_unpredictable, mem::replace, sync::Arc};

use foldhash::HashMap;

use super::{Cell, Cells, KeyNumbers, Tally};
use crate::exact::Exact;
use crate::simd::{Backend, dispatch};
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
    pub fn add(
        &mut self,
        backend: Backend,
        weights: &[f64],
        cells: impl Iterator<Item = Cell>,
    ) -> Result<()> {
        let (count, mut firsts, mut seconds) = (weights.len(), [0; BLOCK], [0; BLOCK]);
        let rows = firsts.iter_mut().zip(&mut seconds).zip(weights.iter().zip(cells));
        dispatch!(backend, _simd => for ((first, second), (&weight, cell)) in rows {
            *first = select_unpredictable(weight > 0.0, cell.0 as i32, -1);
            *second = select_unpredictable(weight > 0.0, cell.1 as i32, 0);
        });
        if count == 0 {
            return Ok(());
        } else if !self.squared {
            return self.tally.add(backend, [&firsts[..count], &seconds[..count]], weights);
        }
        let mut squares = [0.0; BLOCK];
        for (index, &weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
            if SQUARABLE.contains(&weight) {
                squares[index] = weight * weight;
            } else {
                let cell = (replace(&mut firsts[index], -1) as u32, replace(&mut seconds[index], 0) as u32);
                self.extremes.try_reserve(1)?;
                self.extremes.entry(cell).or_default().add_scaled(weighted(weight, weight));
            }
        }
        self.tally.add(backend, [&firsts[..count], &seconds[..count]], &squares[..count])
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
