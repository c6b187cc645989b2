//! One side of a comparison.

use crate::confusion::Table;
use crate::evaluator::{Counts, Uncertainty};

/// What one model's own report is made from.
pub struct Model {
    pub counts: Counts,
    pub table: Table,
    pub uncertainty: Uncertainty,
}
