//! Running totals that merge and subtract exactly.

mod bytes;
mod ledger;
mod running;
mod settings;
mod squares;
mod update;

use std::sync::Arc;

pub use running::{Backlog, Merged, Running};
pub use settings::{Name, Settings};
pub use update::{Increment, Update};

pub(crate) use self::bytes::{read_settings, read_totals, write_settings, write_totals};
pub(crate) use self::ledger::Ledger;
pub(crate) use self::running::{MAX_ROWS, WORK_PER_CELL, never_added};
use self::squares::Squares;
pub(crate) use self::update::{Part, plan_for};
use crate::confusion::{Cells, NiSpread, Table};
use crate::exact::Exact;
use crate::scores::Totals;
use crate::spread::Estimate;
use crate::{Error, Result};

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

#[derive(Clone, Debug)]
pub struct State {
    settings: Arc<Settings>,
    counts: Counts,
    ledger: Ledger,
    squares: Option<Box<Squares>>,
}

/// What a report's intervals are made from, besides its matrix.
#[derive(Clone, Copy, Debug)]
pub struct Uncertainty {
    pub loss: Estimate,
    /// Only under weights or groups, since plain counts need nothing more. `None` if the totals cannot tell.
    pub ni: Option<NiSpread>,
    /// Those behind the matrix.
    pub effective_units: f64,
    pub is_grouped: bool,
    /// It bounds the loss of a row that has not been drawn.
    pub clip: Option<f64>,
}

impl State {
    /// With `intervals`, it also keeps sums of squares.
    pub fn new(settings: Arc<Settings>, intervals: bool) -> Self {
        Self {
            settings,
            counts: Counts::default(),
            ledger: Ledger::default(),
            squares: intervals.then(Box::default),
        }
    }

    /// `None` if the totals contradict each other.
    fn from_parts(
        settings: Arc<Settings>,
        counts: Counts,
        cells: Cells,
        squares: Option<Squares>,
    ) -> Result<Option<Self>> {
        let weighted = counts.weighted_rows > 0;
        let Some(cells) = Arc::new(cells).of_kind(weighted)? else { return Ok(None) };
        let total = Table::new(settings.classes(), weighted, &cells)?.total()?;
        if let Some(squares) = &squares
            && !squares.is_possible(&counts, &cells, &total)?
        {
            return Ok(None);
        }
        let state = Self { settings, counts, ledger: Ledger::of(cells), squares: squares.map(Box::new) };
        Ok(state.is_possible(&total).then_some(state))
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// Once false, it stays false.
    pub fn keeps_squares(&self) -> bool {
        self.squares.is_some()
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.counts.weighted_rows > 0
    }

    fn ledgers(&self) -> impl Iterator<Item = &Ledger> {
        let of_squares = self.squares.iter().flat_map(|squares| [&squares.cells, &squares.groups.buckets]);
        std::iter::once(&self.ledger).chain(of_squares)
    }

    pub fn table(&self) -> Result<Table> {
        Table::new(self.settings.classes(), self.is_weighted(), &self.ledger.sum(self.is_weighted())?)
    }

    /// `table` is this state's. `None` unless it keeps squares.
    pub fn uncertainty(&self, table: &Table) -> Result<Option<Uncertainty>> {
        self.squares
            .as_ref()
            .map(|squares| squares.uncertainty(&self.counts, table, self.settings.clip))
            .transpose()
    }

    /// The increment must have been scored under these settings, and with squares if they are kept.
    pub fn add(&mut self, increment: &Increment) -> Result<()> {
        self.make_room(&increment.counts).map(|()| self.add_with_room(increment))
    }

    pub(crate) fn add_with_room(&mut self, increment: &Increment) {
        self.counts.add(&increment.counts);
        increment.add_cells_to(&mut self.ledger);
        if let (Some(squares), Some(added)) = (&mut self.squares, &increment.squares) {
            squares.loss.add(&added.loss);
            added.groups.iter().for_each(|added| squares.groups.add(added));
            match &added.cells {
                Some(cells) => squares.cells.add_cells(cells),
                None => increment.add_cells_to(&mut squares.cells),
            }
        }
    }

    /// Counts bad rows that the caller has left out already.
    pub fn add_invalid(&mut self, rows: u64) -> Result<()> {
        let counts = Counts { invalid_rows: rows.min(MAX_ROWS), ..Counts::default() };
        self.make_room(&counts).map(|()| self.counts.add(&counts))
    }

    /// The part of an addition that can fail. It changes no total.
    pub(crate) fn make_room(&mut self, counts: &Counts) -> Result<()> {
        if (self.counts.rows + counts.rows).max(self.counts.invalid_rows + counts.invalid_rows) >= MAX_ROWS {
            return Err(Error::Argument("an evaluator holds fewer than 2**63 rows".into()));
        }
        let weighted = self.is_weighted();
        self.ledger.make_room(weighted)?;
        let Some(squares) = &mut self.squares else { return Ok(()) };
        squares.cells.make_room(weighted)?;
        squares.groups.buckets.make_room(true)
    }

    pub(crate) fn merge_with_room(&mut self, other: &Self) {
        self.counts.add(&other.counts);
        self.ledger.add(&other.ledger);
        match (&mut self.squares, &other.squares) {
            (Some(own), Some(others)) => own.merge(others),
            (own, _) => *own = None,
        }
    }

    /// Without its groups, the matrix would give NI the narrow interval of independent rows.
    fn require_combinable(&self, other: &Self) -> Result<()> {
        self.settings.require_same(&other.settings, "evaluators")?;
        match (&self.squares, &other.squares) {
            (Some(squares), None) | (None, Some(squares)) if !squares.groups.is_empty() => Err(Error::Argument(
                "an evaluator that holds groups would lose them beside one without intervals; make both with \
                 intervals=True"
                    .into(),
            )),
            _ => Ok(()),
        }
    }

    /// Whether the counts agree with each other, and with the `total` of the cells, as those of real rows do.
    fn is_possible(&self, total: &Exact) -> bool {
        let Counts { rows, weighted_rows, invalid_rows, ref scored } = self.counts;
        let parts =
            [(scored.infinite_rows, &scored.infinite_weight), (scored.rows, &scored.weight), (rows, total)];
        scored.is_possible(rows, total)
            && weighted_rows <= rows
            && rows.max(invalid_rows) < MAX_ROWS
            && self.ledger.len() as u64 <= rows
            && (weighted_rows > 0 || parts.iter().all(|&(count, weight)| *weight == Exact::from(count)))
    }
}

impl Running for State {
    fn work(&self) -> usize {
        WORK_PER_CELL * self.ledgers().map(Ledger::len).sum::<usize>()
    }

    fn backlog(&self) -> Option<Backlog> {
        self.ledgers().find_map(Ledger::backlog)
    }

    fn adopt(&mut self, merged: &Merged) {
        self.ledger.adopt(merged);
        if let Some(squares) = &mut self.squares {
            squares.cells.adopt(merged);
            squares.groups.buckets.adopt(merged);
        }
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.require_combinable(other)?;
        self.make_room(&other.counts).map(|()| self.merge_with_room(other))
    }

    fn minus(&self, other: &Self) -> Result<Self> {
        self.require_combinable(other)?;
        let counts = self.counts.checked_sub(&other.counts).ok_or_else(never_added)?;
        let cells = self.table()?.cells().minus(other.table()?.cells())?.ok_or_else(never_added)?;
        let squares = self.squares.as_ref().zip(other.squares.as_ref());
        let squares = squares.map(|(own, others)| own.minus(others)?.ok_or_else(never_added));
        Self::from_parts(self.settings.clone(), counts, cells, squares.transpose()?)?.ok_or_else(never_added)
    }

    fn equals(&self, other: &Self) -> Result<bool> {
        Ok(self.settings == other.settings
            && self.counts == other.counts
            && self.table()? == other.table()?
            && match (&self.squares, &other.squares) {
                (Some(own), Some(others)) => own.holds_same(others)?,
                (own, others) => own.is_none() && others.is_none(),
            })
    }

    fn drain(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.settings.clone(), self.keeps_squares()))
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        bytes::write(self)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        bytes::read(bytes)
    }
}
