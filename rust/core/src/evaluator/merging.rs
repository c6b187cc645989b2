//! An evaluator's totals as a whole: merged, subtracted, compared and stored.

use super::{Running, State, bytes, never_added};
use crate::Result;
use crate::confusion::{Backlog, Ledger, Merged, WORK_PER_CELL};

impl Running for State {
    type Backlog = Backlog;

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
        self.make_room_for(other).map(|()| self.merge_with_room(other))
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
        Ok(self.settings == other.settings && self.holds_same(other)?)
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
