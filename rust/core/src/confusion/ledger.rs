//! Running sums by cell, in a form that is quick to add to and to copy, whatever its size.
//!
//! A caller does both under a lock. So whatever takes long, merging and sorting, is done on a copy.

use std::sync::Arc;

use foldhash::HashMap;

use super::runs::Runs;
use super::{Cell, Cells};
use crate::Result;
use crate::{exact::Exact, spread::weighted};

/// Up to this many cells are added one by one, and more become a run as they are.
pub(crate) const FEW_CELLS: usize = 256;
pub(crate) const MOST_RECENT: usize = 4096;
/// Merging or writing a cell takes about as long as reading this many scores.
pub(crate) const WORK_PER_CELL: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    runs: Runs,
    /// What came in small amounts. None is zero.
    recent: HashMap<Cell, Exact>,
}

impl Ledger {
    pub fn of(cells: impl Into<Arc<Cells>>) -> Self {
        let mut ledger = Self::default();
        ledger.add_cells(&cells.into());
        ledger
    }

    pub fn backlog(&self) -> Option<Backlog> {
        self.runs.is_untidy().then(|| Backlog(self.runs.clone()))
    }

    /// Does nothing unless this ledger begins with the runs that were merged.
    pub fn adopt(&mut self, merged: &Merged) {
        self.runs.replace(&merged.0, merged.1.clone());
    }

    pub fn len(&self) -> usize {
        self.runs.len() + self.recent.len()
    }

    /// Comes before each addition, which then cannot fail. `weighted` is true unless every row weighs 1.
    pub fn make_room(&mut self, weighted: bool) -> Result<()> {
        if self.recent.len() > MOST_RECENT {
            self.runs.push(self.recent_cells(weighted)?);
            self.recent.clear();
        }
        Ok(())
    }

    fn recent_cells(&self, weighted: bool) -> Result<Arc<Cells>> {
        let amounts: Vec<_> = self.recent.iter().map(|(&cell, sum)| (cell, sum.clone())).collect();
        Cells::collect(weighted, &amounts).map(Arc::new)
    }

    pub fn add_row(&mut self, cell: Cell, weight: f64) {
        let sum = self.recent.entry(cell).or_default();
        if weight == 1.0 { sum.add_count(1) } else { sum.add_f64(weight) }
    }

    /// Adds `weight` × `value` as a mean's sum holds it.
    pub fn add_product(&mut self, cell: Cell, weight: f64, value: f64) {
        let product = weighted(weight, value);
        if !product.is_zero() {
            self.recent.entry(cell).or_default().add_scaled(product);
        }
    }

    pub fn add_cells(&mut self, cells: &Arc<Cells>) {
        match cells.len() {
            ..=FEW_CELLS => {
                cells.iter().for_each(|(cell, sum)| self.recent.entry(cell).or_default().add(&sum))
            }
            _ => self.runs.push(cells.clone()),
        }
    }

    pub fn add(&mut self, other: &Self) {
        other.runs.iter().for_each(|cells| self.add_cells(cells));
        other.recent.iter().for_each(|(&cell, sum)| self.recent.entry(cell).or_default().add(sum));
    }

    pub fn holds_same(&self, other: &Self) -> Result<bool> {
        Ok(self.sum(true)?.iter().eq(other.sum(true)?.iter()))
    }

    /// The difference, unless a cell would go below 0.
    pub fn minus(&self, other: &Self) -> Result<Option<Cells>> {
        self.sum(true)?.minus(&*other.sum(true)?)
    }

    pub fn sum(&self, weighted: bool) -> Result<Arc<Cells>> {
        let mut runs = self.runs.clone();
        runs.push(self.recent_cells(weighted)?);
        runs.sum()
    }
}

/// Merging that has been put off, to be done without the lock.
pub trait Deferred: Send {
    type Merged: Send;

    fn work(&self) -> usize;

    fn merge(self) -> Result<Self::Merged>;
}

/// The merging that one ledger has put off.
pub struct Backlog(Runs);

/// A backlog that has been worked out. It keeps the old runs, so that freeing them can wait too.
pub struct Merged(Runs, Arc<Cells>);

impl Deferred for Backlog {
    type Merged = Merged;

    fn work(&self) -> usize {
        WORK_PER_CELL * self.0.len()
    }

    fn merge(self) -> Result<Merged> {
        self.0.sum().map(|sum| Merged(self.0, sum))
    }
}
