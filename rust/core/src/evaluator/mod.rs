//! Running totals that merge and subtract exactly.

mod bytes;
mod ledger;
mod settings;
mod update;

use std::sync::Arc;

pub use settings::{Name, Settings};
pub use update::{Increment, Update};

use self::ledger::Ledger;
use crate::confusion::{Cells, Runs, Table};
use crate::exact::Exact;
use crate::scores::Totals;
use crate::{Error, Result};

/// Row counts stay below this, so that adding two of them cannot overflow.
const MAX_ROWS: u64 = 1 << 63;
/// Merging or writing a cell takes about as long as reading this many scores.
const WORK_PER_CELL: usize = 16;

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

/// Adding to a state and cloning it are quick at any size. `work` is what the other methods take.
#[derive(Clone, Debug)]
pub struct State {
    settings: Arc<Settings>,
    counts: Counts,
    ledger: Ledger,
}

/// The merging that a state has put off.
pub struct Backlog(Runs);

/// A backlog that has been worked out. It keeps the old runs, so that freeing them can wait too.
pub struct Merged(Runs, Arc<Cells>);

impl Backlog {
    pub fn work(&self) -> usize {
        WORK_PER_CELL * self.0.len()
    }

    pub fn merge(self) -> Result<Merged> {
        self.0.sum().map(|sum| Merged(self.0, sum))
    }
}

impl State {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, counts: Counts::default(), ledger: Ledger::default() }
    }

    /// `None` if the totals contradict each other.
    fn from_parts(settings: Arc<Settings>, counts: Counts, cells: Cells) -> Result<Option<Self>> {
        let weighted = counts.weighted_rows > 0;
        let Some(cells) = Arc::new(cells).of_kind(weighted)? else { return Ok(None) };
        let total = Table::new(settings.classes(), weighted, &cells)?.total()?;
        let mut state = Self { settings, counts, ledger: Ledger::default() };
        state.ledger.add_cells(&cells);
        Ok(state.is_possible(&total).then_some(state))
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    pub fn work(&self) -> usize {
        WORK_PER_CELL * self.ledger.len()
    }

    fn is_weighted(&self) -> bool {
        self.counts.weighted_rows > 0
    }

    pub fn table(&self) -> Result<Table> {
        Table::new(self.settings.classes(), self.is_weighted(), &self.ledger.sum(self.is_weighted())?)
    }

    /// What should be merged before more is added, so that memory follows the cells in use.
    pub fn backlog(&self) -> Option<Backlog> {
        self.ledger.runs.is_untidy().then(|| Backlog(self.ledger.runs.clone()))
    }

    /// Changes no total, whatever has happened to the state since its backlog was taken.
    pub fn adopt(&mut self, merged: &Merged) {
        self.ledger.runs.replace(&merged.0, merged.1.clone());
    }

    /// The increment must have been scored under these settings.
    pub fn add(&mut self, increment: &Increment) -> Result<()> {
        self.add_counts(&increment.counts)?;
        increment.cells.iter().for_each(|cells| self.ledger.add_cells(cells));
        increment.rows.iter().for_each(|&(cell, weight)| self.ledger.add_row(cell, weight));
        Ok(())
    }

    /// Counts bad rows that the caller has left out already.
    pub fn add_invalid(&mut self, rows: u64) -> Result<()> {
        self.add_counts(&Counts { invalid_rows: rows.min(MAX_ROWS), ..Counts::default() })
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.settings.require_same(&other.settings)?;
        self.add_counts(&other.counts).map(|()| self.ledger.add(&other.ledger))
    }

    /// The part of an addition that can fail, before it has changed a total.
    fn add_counts(&mut self, counts: &Counts) -> Result<()> {
        if (self.counts.rows + counts.rows).max(self.counts.invalid_rows + counts.invalid_rows) >= MAX_ROWS {
            return Err(Error::Argument("an evaluator holds fewer than 2**63 rows".into()));
        }
        self.ledger.make_room(self.is_weighted())?;
        self.counts.add(counts);
        Ok(())
    }

    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.settings.require_same(&other.settings)?;
        let cells = self.table()?.cells().minus(other.table()?.cells())?;
        let parts = self.counts.checked_sub(&other.counts).zip(cells);
        let left = parts.map(|(counts, cells)| Self::from_parts(self.settings.clone(), counts, cells));
        left.transpose()?.flatten().ok_or_else(|| {
            Error::Argument("cannot subtract rows that were never added: a total would go below 0, or be left without its rows".into())
        })
    }

    pub fn equals(&self, other: &Self) -> Result<bool> {
        Ok(self.settings == other.settings
            && self.counts == other.counts
            && self.table()? == other.table()?)
    }

    /// Whether the counts agree with each other, and with the `total` of the cells, as those of real rows do.
    fn is_possible(&self, total: &Exact) -> bool {
        let Counts { rows, weighted_rows, invalid_rows, ref scored } = self.counts;
        let nested = scored.infinite_rows <= scored.rows && scored.rows <= rows && weighted_rows <= rows;
        // Each part has more weight than the part inside it exactly if it has more rows.
        let parts = [
            (0, &Exact::default()),
            (scored.infinite_rows, &scored.infinite_weight),
            (scored.rows, &scored.weight),
            (rows, total),
        ];
        nested
            && rows.max(invalid_rows) < MAX_ROWS
            && self.ledger.len() as u64 <= rows
            && parts
                .windows(2)
                .all(|pair| pair[0].0.partial_cmp(&pair[1].0) == pair[0].1.partial_cmp(pair[1].1))
            && (scored.rows > scored.infinite_rows || scored.loss.is_zero())
            && (weighted_rows > 0 || parts.iter().all(|&(count, weight)| *weight == Exact::from(count)))
    }

    /// Gives the totals so far and starts again.
    pub fn drain(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.settings.clone()))
    }
}
