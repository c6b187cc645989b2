//! An update's rows, of either kind.

use std::ops::Range;
use std::sync::Arc;

use super::Segment;
use crate::parallel::Machine;
use crate::settled::SettledRows;
use crate::simd::Backend;
use crate::{Error, Result, comparison, evaluator};

/// The rows of an update, apart from their keys.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Evaluator(&'a evaluator::Update<'a>),
    Comparison(&'a comparison::Update<'a>),
}

impl Source<'_> {
    pub(super) fn work_per_row(self) -> usize {
        match self {
            Self::Evaluator(update) => update.work_per_row(),
            Self::Comparison(update) => update.work_per_row(),
        }
    }

    /// Refuses rows that such segments cannot take.
    pub(super) fn check_against(self, pattern: &Segment) -> Result<()> {
        match (self, pattern) {
            (Self::Evaluator(update), Segment::Evaluator(state)) => {
                update.check_groups(state.keeps_squares())
            }
            (Self::Comparison(_), Segment::Comparison(_)) => Ok(()),
            _ => Err(Error::Argument("these rows are not of the kind that the pattern takes".into())),
        }
    }

    /// Scores these rows and appends them to `settled`.
    pub(super) fn settle(
        self,
        backend: Backend,
        rows: Range<usize>,
        settled: &mut SettledRows,
    ) -> Result<()> {
        match self {
            Self::Evaluator(update) => update.settle(backend, rows, settled),
            Self::Comparison(update) => update.settle(backend, rows, settled),
        }
    }

    /// Scores all the rows and adds them to one segment of their kind.
    pub(super) fn add_all(self, machine: Machine, totals: &mut Segment) -> Result<()> {
        match (self, totals) {
            (Self::Evaluator(update), Segment::Evaluator(state)) => {
                let added = update.score(machine, state.keeps_squares())?;
                Arc::make_mut(state).add(&added)
            }
            (Self::Comparison(update), Segment::Comparison(state)) => {
                Arc::make_mut(state).add(&update.score(machine)?)
            }
            _ => unreachable!("the kinds have been compared"),
        }
    }

    /// Adds the settled `rows`, and so many bad ones, to one segment of their kind.
    pub(super) fn add_up(
        self,
        backend: Backend,
        rows: (&SettledRows, &[u32]),
        invalid: u64,
        totals: &mut Segment,
    ) -> Result<()> {
        match (self, &mut *totals) {
            (Self::Evaluator(update), Segment::Evaluator(state)) => {
                let added = update.add_up(backend, rows, invalid, state.keeps_squares())?;
                Arc::make_mut(state).add(&added)
            }
            (Self::Comparison(update), Segment::Comparison(state)) => {
                Arc::make_mut(state).add(&update.add_up(backend, rows, invalid)?)
            }
            _ => unreachable!("the kinds have been compared"),
        }?;
        totals.clear_backlog()
    }
}
