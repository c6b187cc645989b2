//! The totals of a comparison whose number does not depend on the classes.

use std::ops::{Index, IndexMut};

use crate::evaluator::{Counts, MAX_ROWS};
use crate::exact::Exact;
use crate::scores::Totals;
use crate::spread::Spread;

/// The means that have a standard error, in the order in which they are stored.
#[derive(Clone, Copy)]
pub(super) enum Figure {
    BaselineLoss,
    CandidateLoss,
    LossChange,
    ErrorChange,
    RejectChange,
    Divergence,
    Agreement,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sums {
    /// Over all rows. A row's "loss" is 1 if the two decisions are equal, and 0 if not.
    pub agreement: Totals,
    /// Over the rows that came with scores.
    pub divergence: Totals,
    /// The rows that came with their truth and a group.
    pub grouped_rows: u64,
    pub spreads: [Spread; 7],
}

impl Index<Figure> for Sums {
    type Output = Spread;

    fn index(&self, figure: Figure) -> &Spread {
        &self.spreads[figure as usize]
    }
}

impl IndexMut<Figure> for Sums {
    fn index_mut(&mut self, figure: Figure) -> &mut Spread {
        &mut self.spreads[figure as usize]
    }
}

impl Sums {
    pub fn add(&mut self, other: &Self) {
        self.agreement.add(&other.agreement);
        self.divergence.add(&other.divergence);
        self.grouped_rows += other.grouped_rows;
        self.spreads.iter_mut().zip(&other.spreads).for_each(|(own, other)| own.add(other));
    }

    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        let mut spreads = self.spreads.clone();
        for (own, other) in spreads.iter_mut().zip(&other.spreads) {
            *own = own.checked_sub(other)?;
        }
        Some(Self {
            agreement: self.agreement.checked_sub(&other.agreement)?,
            divergence: self.divergence.checked_sub(&other.divergence)?,
            grouped_rows: self.grouped_rows.checked_sub(other.grouped_rows)?,
            spreads,
        })
    }

    /// Whether real rows could have given these, if those with a truth have these `counts` and this `weight`.
    pub fn is_possible(&self, counts: &Counts, weight: &Exact) -> bool {
        let Self { agreement: all, divergence, .. } = self;
        let (labelled, scored) = (counts.rows, counts.scored.rows);
        let rows = [scored, scored, scored, labelled, labelled, divergence.rows, all.rows];
        all.rows < MAX_ROWS
            && all.infinite_rows == 0
            && all.loss <= all.weight
            && all.is_possible(all.rows, &all.weight)
            && divergence.is_possible(all.rows, &all.weight)
            && counts.scored.is_possible(divergence.rows, &divergence.weight)
            && labelled.partial_cmp(&all.rows) == weight.partial_cmp(&all.weight)
            && (self.grouped_rows..=all.rows).contains(&labelled)
            && self.spreads.iter().zip(rows).all(|(spread, rows)| spread.is_possible(rows))
    }
}
