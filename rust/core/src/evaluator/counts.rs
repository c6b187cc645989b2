//! How many rows an evaluator has seen, and their losses.

use crate::scores::Totals;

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
    pub(super) fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.weighted_rows += other.weighted_rows;
        self.invalid_rows += other.invalid_rows;
        self.scored.add(&other.scored);
    }

    pub(super) fn checked_sub(&self, other: &Self) -> Option<Self> {
        Some(Self {
            rows: self.rows.checked_sub(other.rows)?,
            weighted_rows: self.weighted_rows.checked_sub(other.weighted_rows)?,
            invalid_rows: self.invalid_rows.checked_sub(other.invalid_rows)?,
            scored: self.scored.checked_sub(&other.scored)?,
        })
    }
}
