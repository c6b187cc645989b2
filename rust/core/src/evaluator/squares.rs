//! What an evaluator keeps besides its totals, if it is to give intervals.

use std::sync::Arc;

use super::Counts;
use super::ledger::Ledger;
use crate::confusion::{Amounts, Cells};
use crate::exact::Exact;
use crate::scores::Scored;
use crate::selection::SelectedBlock;
use crate::simd::Backend;
use crate::spread::Spread;
use crate::{BLOCK, Result};

#[derive(Clone, Debug, Default)]
pub(super) struct Squares {
    /// Of the rows that came with scores.
    pub loss: Spread,
    /// The squared weights in each cell of the matrix.
    pub cells: Ledger,
}

impl Squares {
    /// `None` unless rows with these counts and this matrix could have given these sums.
    pub fn from_parts(loss: Spread, squares: Cells, counts: &Counts, matrix: &Cells) -> Option<Self> {
        let (is_weighted, scored) = (counts.weighted_rows > 0, &counts.scored);
        let is_plain = loss.weight_squares == Exact::from(scored.rows) && loss.products[0] == scored.loss;
        let is_possible = loss.is_possible(scored.rows)
            && loss.units == scored.rows
            && loss.products[1].is_zero()
            && loss.squares.is_zero() == scored.loss.is_zero()
            && match is_weighted {
                true => squares.iter().map(|cell| cell.0).eq(matrix.iter().map(|cell| cell.0)),
                false => is_plain && squares.iter().eq(matrix.iter()),
            };
        is_possible.then(|| Self { loss, cells: Ledger::of(squares) })
    }
}

/// One thread's share of an update's squares.
pub(super) struct SquaresPart<'n> {
    pub loss: Spread,
    /// Without weights the squares are the counts, which the update has already.
    pub cells: Option<Amounts<'n>>,
}

/// The squares of one update.
pub(super) struct SquaresIncrement {
    pub loss: Spread,
    pub cells: Option<Arc<Cells>>,
}

impl SquaresPart<'_> {
    pub fn add_cells(&mut self, backend: Backend, block: &SelectedBlock, count: usize) -> Result<()> {
        let Some(cells) = &mut self.cells else { return Ok(()) };
        let weights = block.counted_weights(count, true);
        cells.add(backend, &weights[..count], |index| (block.classes[index], block.decisions[index]))
    }

    pub fn add_losses(&mut self, backend: Backend, scored: &Scored) {
        let mut losses = [0.0; BLOCK];
        scored.write_losses(&mut losses[..scored.count]);
        let weights = scored.selected.counted_weights(scored.count, self.cells.is_some());
        self.loss.add_rows(backend, &weights[..scored.count], &losses, &[0.0; BLOCK]);
    }

    pub fn merge(&mut self, other: Self) {
        self.loss.add(&other.loss);
        if let (Some(cells), Some(other)) = (&mut self.cells, other.cells) {
            cells.merge(other);
        }
    }

    pub fn finish(self) -> Result<SquaresIncrement> {
        Ok(SquaresIncrement { loss: self.loss, cells: self.cells.map(Amounts::finish).transpose()? })
    }
}
