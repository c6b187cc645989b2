//! A comparison's totals as a whole: merged, subtracted, compared and stored.

use super::{State, bytes};
use crate::Result;
use crate::confusion::{Backlog, Ledger, Merged, WORK_PER_CELL};
use crate::evaluator::{Running, never_added};

impl Running for State {
    type Backlog = Backlog;

    fn work(&self) -> usize {
        let cells = self.triples.len() + self.bins.len() + self.groups.buckets.len();
        self.models[0].work() + self.models[1].work() + WORK_PER_CELL * cells
    }

    fn backlog(&self) -> Option<Backlog> {
        let of_models = self.models.iter().find_map(Running::backlog);
        of_models.or_else(|| {
            [&self.triples, &self.bins, &self.groups.buckets].into_iter().find_map(Ledger::backlog)
        })
    }

    fn adopt(&mut self, merged: &Merged) {
        self.models.iter_mut().for_each(|model| model.adopt(merged));
        self.triples.adopt(merged);
        self.bins.adopt(merged);
        self.groups.buckets.adopt(merged);
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.settings().require_same(other.settings(), "comparisons")?;
        self.make_room_for(other).map(|()| self.merge_with_room(other))
    }

    fn minus(&self, other: &Self) -> Result<Self> {
        self.settings().require_same(other.settings(), "comparisons")?;
        let models = [self.models[0].minus(&other.models[0])?, self.models[1].minus(&other.models[1])?];
        let sums = self.sums.checked_sub(&other.sums).ok_or_else(never_added)?;
        let groups = self.groups.minus(&other.groups)?.ok_or_else(never_added)?;
        let triples = self.triples.minus(&other.triples)?.ok_or_else(never_added)?;
        let bins = self.bins.minus(&other.bins)?.ok_or_else(never_added)?;
        Self::from_parts(models, sums, groups, triples, bins)?.ok_or_else(never_added)
    }

    fn equals(&self, other: &Self) -> Result<bool> {
        Ok(self.settings() == other.settings() && self.holds_same(other)?)
    }

    fn drain(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.settings().clone()))
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        bytes::write(self)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        bytes::read(bytes)
    }
}
