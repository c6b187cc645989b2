//! Running totals that merge and subtract exactly.

mod bytes;
mod settings;
mod update;

use std::sync::Arc;

use foldhash::HashMap;

pub use settings::{Name, Settings};
pub use update::{Increment, Update};

use crate::confusion::{Cell, Table};
use crate::exact::Exact;
use crate::scores::Totals;
use crate::{Error, Result};

/// Row counts stay below this, so that adding two of them cannot overflow.
const MAX_ROWS: u64 = 1 << 63;

/// Everything but the matrix.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    pub rows: u64,
    /// Rows whose weight is not 1. While there are none, the matrix holds plain counts.
    pub weighted_rows: u64,
    pub invalid_rows: u64,
    /// Over the rows that came with scores.
    pub scored: Totals,
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.weighted_rows += other.weighted_rows;
        self.invalid_rows += other.invalid_rows;
        self.scored.add(&other.scored);
    }

    fn checked_sub(&self, other: &Self) -> Option<Self> {
        Some(Self {
            rows: self.rows.checked_sub(other.rows)?,
            weighted_rows: self.weighted_rows.checked_sub(other.weighted_rows)?,
            invalid_rows: self.invalid_rows.checked_sub(other.invalid_rows)?,
            scored: self.scored.checked_sub(&other.scored)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    settings: Arc<Settings>,
    counts: Counts,
    /// None is zero.
    cells: HashMap<Cell, Exact>,
}

impl State {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, counts: Counts::default(), cells: HashMap::default() }
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// The cells in use, in no order.
    pub fn cells(&self) -> impl Iterator<Item = (Cell, &Exact)> {
        self.cells.iter().map(|(&cell, weight)| (cell, weight))
    }

    pub fn table(&self) -> Table {
        let cells = self.cells().map(|(cell, weight)| (cell, weight.clone()));
        Table::from_cells(self.settings.classes(), self.counts.weighted_rows > 0, cells.collect())
    }

    /// The increment must have been scored under these settings.
    pub fn add(&mut self, increment: &Increment) -> Result<()> {
        self.absorb(&increment.counts, increment.cells.iter().map(|(cell, weight)| (cell, weight)))?;
        for &(cell, weight) in &increment.rows {
            let sum = self.cells.entry(cell).or_default();
            if weight == 1.0 { sum.add_count(1) } else { sum.add_f64(weight) }
        }
        Ok(())
    }

    /// Counts bad rows that the caller has left out already.
    pub fn add_invalid(&mut self, rows: u64) -> Result<()> {
        self.absorb(&Counts { invalid_rows: rows.min(MAX_ROWS), ..Counts::default() }, std::iter::empty())
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.settings.require_same(&other.settings)?;
        self.absorb(&other.counts, other.cells.iter())
    }

    fn absorb<'c>(
        &mut self,
        counts: &Counts,
        cells: impl Iterator<Item = (&'c Cell, &'c Exact)>,
    ) -> Result<()> {
        if (self.counts.rows + counts.rows).max(self.counts.invalid_rows + counts.invalid_rows) >= MAX_ROWS {
            return Err(Error::Argument("an evaluator holds fewer than 2**63 rows".into()));
        }
        self.counts.add(counts);
        cells.for_each(|(&cell, weight)| self.cells.entry(cell).or_default().add(weight));
        Ok(())
    }

    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.settings.require_same(&other.settings)?;
        self.checked_sub(other).filter(Self::is_possible).ok_or_else(|| {
            Error::Argument("cannot subtract rows that were never added: a total would go below 0, or be left without its rows".into())
        })
    }

    fn checked_sub(&self, other: &Self) -> Option<Self> {
        let mut cells = self.cells.clone();
        for (cell, weight) in &other.cells {
            let left = cells.remove(cell)?.checked_sub(weight)?;
            if !left.is_zero() {
                cells.insert(*cell, left);
            }
        }
        Some(Self { settings: self.settings.clone(), counts: self.counts.checked_sub(&other.counts)?, cells })
    }

    /// Whether the totals agree with each other as those of real rows do.
    fn is_possible(&self) -> bool {
        let Counts { rows, weighted_rows, invalid_rows, ref scored } = self.counts;
        let total: Exact = self.cells.values().sum();
        let nested = scored.infinite_rows <= scored.rows && scored.rows <= rows && weighted_rows <= rows;
        let plain = || {
            self.cells.values().all(|count| count.to_u128().is_some())
                && [
                    (&total, rows),
                    (&scored.weight, scored.rows),
                    (&scored.infinite_weight, scored.infinite_rows),
                ]
                .iter()
                .all(|&(weight, count)| *weight == Exact::from(count))
        };
        // Each part has more weight than the part inside it exactly if it has more rows.
        let parts = [
            (0, &Exact::default()),
            (scored.infinite_rows, &scored.infinite_weight),
            (scored.rows, &scored.weight),
            (rows, &total),
        ];
        nested
            && rows.max(invalid_rows) < MAX_ROWS
            && self.cells.len() as u64 <= rows
            && parts
                .windows(2)
                .all(|pair| pair[0].0.partial_cmp(&pair[1].0) == pair[0].1.partial_cmp(pair[1].1))
            && (scored.rows > scored.infinite_rows || scored.loss.is_zero())
            && (weighted_rows > 0 || plain())
    }

    /// Gives the totals so far and starts again.
    pub fn drain(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.settings.clone()))
    }
}
