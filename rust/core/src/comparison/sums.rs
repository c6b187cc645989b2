//! The totals of a comparison whose number does not depend on the classes or the groups.

use super::means::{FIGURES, Figure};
use crate::Result;
use crate::confusion::Table;
use crate::evaluator::{Counts, MAX_ROWS};
use crate::exact::Exact;
use crate::groups::MeanTotals;
use crate::scores::Totals;
use crate::spread::Spread;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sums {
    /// Over all rows. A row's "loss" is 1 if the two decisions are equal, and 0 if not.
    pub agreement: Totals,
    /// Over the rows that came with scores.
    pub divergence: Totals,
    /// The labelled rows of *closed* groups, which only bytes of version 1 bring. Such a group has no id any more.
    /// It is one unit of `spreads`, and its rows are not among the triples.
    pub closed_rows: u64,
    /// By `Figure`, of the rows that are in no bucket.
    pub spreads: [Spread; FIGURES],
}

/// The weights of the rows that came with their truth.
pub(super) struct Outcomes {
    pub total: Exact,
    wrong: [Exact; 2],
    rejected: [Exact; 2],
    zero: Exact,
}

impl Outcomes {
    pub fn of([baseline, candidate]: [&Table; 2]) -> Result<Self> {
        let ([correct, wrong, rejected], [_, now_wrong, now_rejected]) =
            (baseline.outcomes()?, candidate.outcomes()?);
        Ok(Self {
            total: [&correct, &wrong, &rejected].into_iter().sum(),
            wrong: [wrong, now_wrong],
            rejected: [rejected, now_rejected],
            zero: Exact::default(),
        })
    }
}

impl Sums {
    pub fn add(&mut self, other: &Self) {
        self.agreement.add(&other.agreement);
        self.divergence.add(&other.divergence);
        self.closed_rows += other.closed_rows;
        self.spreads.iter_mut().zip(&other.spreads).for_each(|(own, other)| own.add(other));
    }

    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        Some(Self {
            agreement: self.agreement.checked_sub(&other.agreement)?,
            divergence: self.divergence.checked_sub(&other.divergence)?,
            closed_rows: self.closed_rows.checked_sub(other.closed_rows)?,
            spreads: Spread::each_less(&self.spreads, &other.spreads)?,
        })
    }

    /// By `Figure`, where the two models have these `counts` and `outcomes`.
    pub fn means<'t>(&'t self, counts: [&'t Counts; 2], outcomes: &'t Outcomes) -> [MeanTotals<'t>; FIGURES] {
        let ([old, new], zero) = (counts.map(|counts| &counts.scored), &outcomes.zero);
        let mean = |figure: Figure, totals: &'t Totals, less: &'t Exact| MeanTotals {
            rows: totals.rows,
            weight: &totals.weight,
            values: [&totals.loss, less],
            others: &self.spreads[figure as usize],
        };
        let change = |figure: Figure, [old, new]: &'t [Exact; 2]| MeanTotals {
            rows: counts[0].rows,
            weight: &outcomes.total,
            values: [new, old],
            others: &self.spreads[figure as usize],
        };
        [
            mean(Figure::BaselineLoss, old, zero),
            mean(Figure::CandidateLoss, new, zero),
            mean(Figure::LossChange, new, &old.loss),
            change(Figure::ErrorChange, &outcomes.wrong),
            change(Figure::RejectChange, &outcomes.rejected),
            mean(Figure::Divergence, &self.divergence, zero),
            mean(Figure::Agreement, &self.agreement, zero),
        ]
    }

    /// Whether real rows could have given these, if those with a truth have these `counts` and this `weight`.
    pub fn is_possible(&self, counts: &Counts, weight: &Exact) -> bool {
        let Self { agreement: all, divergence, .. } = self;
        all.rows < MAX_ROWS
            && all.infinite_rows == 0
            && all.loss <= all.weight
            && all.is_possible(all.rows, &all.weight)
            && divergence.is_possible(all.rows, &all.weight)
            && counts.scored.is_possible(divergence.rows, &divergence.weight)
            && counts.rows.partial_cmp(&all.rows) == weight.partial_cmp(&all.weight)
            && (self.closed_rows..=all.rows).contains(&counts.rows)
    }
}
