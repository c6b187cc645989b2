//! One scored row, added straight to the totals. They come out as an update of that row would leave them.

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
        self.make_room(&Counts { rows: 1, ..Counts::default() }).map(|()| self.add_row_with_room(row))
    }

    pub(crate) fn add_row_with_room(&mut self, &Row { class, decision, weight, loss }: &Row) {
        self.counts.rows += 1;
        self.counts.weighted_rows += u64::from(weight != 1.0);
        self.ledger.add_row((class, decision), weight);
        loss.into_iter().for_each(|loss| self.counts.scored.add_row(weight, loss));
        if let Some(squares) = &mut self.squares {
            squares.cells.add_square((class, decision), weight);
            loss.into_iter().for_each(|loss| squares.loss.add_row(weight, loss, 0.0));
        }
    }
}
