//! One scored row, added straight to the totals. They come out as an update of that row would leave them.

use super::update::check_groups;
use super::{Counts, State};
use crate::Result;
use crate::scores::Totals;
use crate::spread::weighted;

/// A good row of weight above 0.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub class: u32,
    pub decision: u32,
    pub weight: f64,
    /// `None` if it came without scores.
    pub loss: Option<f64>,
    /// That of its group, if it is in one.
    pub bucket: Option<u16>,
}

impl Row {
    /// Its weighted loss as the totals hold it, which is 0 for an infinite one.
    pub fn finite_loss(&self) -> f64 {
        weighted(self.weight, self.loss.unwrap_or_default()).to_f64()
    }
}

impl Totals {
    pub(crate) fn add_row(&mut self, weight: f64, loss: f64) {
        self.rows += 1;
        self.weight.add_f64(weight);
        self.loss.add_scaled(weighted(weight, loss));
        if loss == f64::INFINITY {
            self.infinite_rows += 1;
            self.infinite_weight.add_f64(weight);
        }
    }
}

impl State {
    pub fn add_row(&mut self, row: &Row) -> Result<()> {
        check_groups(row.bucket.is_some(), self.keeps_squares())?;
        self.make_room(&Counts { rows: 1, ..Counts::default() }).map(|()| self.add_row_with_room(row))
    }

    pub(crate) fn add_row_with_room(&mut self, row: &Row) {
        self.counts.rows += 1;
        self.counts.weighted_rows += u64::from(row.weight != 1.0);
        self.ledger.add_row((row.class, row.decision), row.weight);
        row.loss.into_iter().for_each(|loss| self.counts.scored.add_row(row.weight, loss));
        self.squares.iter_mut().for_each(|squares| squares.add_row(row));
    }
}
