//! One segment's totals, of either kind. Settings are compared once for all segments, and never here.

use std::sync::Arc;

use crate::confusion::{Backlog, Deferred, MOST_RECENT, Merged, WORK_PER_CELL};
use crate::evaluator::{self, Running, Settings};
use crate::{Error, Result, comparison};

/// About what a cell takes in a ledger's hash table, with the room that the table keeps free.
const BYTES_PER_CELL: usize = 128;

#[derive(Clone, Debug)]
pub enum Segment {
    Evaluator(Arc<evaluator::State>),
    Comparison(Arc<comparison::State>),
}

/// Runs the same code on either kind of state, or on two of one kind.
macro_rules! with_state {
    ($segment:expr, |$state:ident| $code:expr) => {
        match $segment {
            Segment::Evaluator($state) => $code,
            Segment::Comparison($state) => $code,
        }
    };
    ($segment:expr, $second:expr, |$state:ident, $other:ident| $code:expr) => {
        match ($segment, $second) {
            (Segment::Evaluator($state), Segment::Evaluator($other)) => $code,
            (Segment::Comparison($state), Segment::Comparison($other)) => $code,
            _ => unreachable!("the patterns have been compared"),
        }
    };
}
pub(super) use with_state;

impl From<evaluator::State> for Segment {
    fn from(state: evaluator::State) -> Self {
        Self::Evaluator(Arc::new(state))
    }
}

impl From<comparison::State> for Segment {
    fn from(state: comparison::State) -> Self {
        Self::Comparison(Arc::new(state))
    }
}

impl Segment {
    pub fn settings(&self) -> &Arc<Settings> {
        with_state!(self, |state| state.settings())
    }

    /// Whether it has no row, not even a bad one.
    pub(super) fn is_empty(&self) -> bool {
        with_state!(self, |state| state.is_empty())
    }

    pub(super) fn work(&self) -> usize {
        with_state!(self, |state| state.work())
    }

    /// Roughly the most bytes that it takes in small allocations when it is merged with another.
    pub(super) fn most_growth(&self) -> usize {
        BYTES_PER_CELL * (2 + (self.work() / WORK_PER_CELL).min(MOST_RECENT))
    }

    /// Refuses patterns whose segments could not be combined.
    pub(super) fn require_like(&self, other: &Self) -> Result<()> {
        let complaint = match (self, other) {
            (Self::Evaluator(own), Self::Evaluator(other))
                if own.keeps_squares() != other.keeps_squares() =>
            {
                "segments with different settings cannot be combined: they differ in intervals"
            }
            (Self::Evaluator(_), Self::Comparison(_)) | (Self::Comparison(_), Self::Evaluator(_)) => {
                "segments of evaluators and segments of comparisons cannot be combined"
            }
            _ => return self.settings().require_same(other.settings(), "segments"),
        };
        Err(Error::Argument(complaint.into()))
    }

    /// The same totals, without a copy of the labels of their own.
    pub(super) fn sharing_settings_of(&self, pattern: &Self) -> Result<Self> {
        if Arc::ptr_eq(self.settings(), pattern.settings()) {
            return Ok(self.clone());
        }
        let mut twin = pattern.clone();
        twin.make_room(self)?;
        twin.merge_with_room(self);
        Ok(twin)
    }

    /// The part of a merge that can fail. It changes no total.
    pub(super) fn make_room(&mut self, other: &Self) -> Result<()> {
        with_state!(self, other, |own, other| Arc::make_mut(own).make_room_for(other))
    }

    pub(super) fn merge_with_room(&mut self, other: &Self) {
        with_state!(self, other, |own, other| Arc::make_mut(own).merge_with_room(other));
    }

    pub(super) fn backlog(&self) -> Option<Backlog> {
        with_state!(self, |state| state.backlog())
    }

    pub(super) fn adopt(&mut self, merged: &Merged) {
        with_state!(self, |state| Arc::make_mut(state).adopt(merged));
    }

    /// For totals that no lock guards, where nothing need be put off.
    pub(super) fn clear_backlog(&mut self) -> Result<()> {
        while let Some(backlog) = self.backlog() {
            self.adopt(&backlog.merge()?);
        }
        Ok(())
    }

    /// A whole merge, for totals that no lock guards.
    pub(super) fn absorb(&mut self, other: &Self) -> Result<()> {
        self.make_room(other)?;
        self.merge_with_room(other);
        self.clear_backlog()
    }

    pub(super) fn minus(&self, other: &Self) -> Result<Self> {
        with_state!(self, other, |own, other| own.minus(other).map(Self::from))
    }

    pub(super) fn holds_same(&self, other: &Self) -> Result<bool> {
        with_state!(self, other, |own, other| own.holds_same(other))
    }
}
