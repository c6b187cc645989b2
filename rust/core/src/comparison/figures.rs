//! From a comparison's totals to its estimates.

use super::sums::Figure;
use super::{State, bins, triples};
use crate::confusion::{Cells, Information, Norm, Table};
use crate::evaluator::{Counts, Uncertainty};
use crate::exact::Exact;
use crate::scores::Totals;
use crate::spread::Estimate;
use crate::{Result, interrupt};

/// What one model's own report is made from.
pub struct Model {
    pub counts: Counts,
    pub table: Table,
    pub uncertainty: Uncertainty,
}

/// A change is the candidate's figure less the baseline's.
pub struct Figures {
    pub rows: u64,
    /// Whether any row came with both its truth and a group.
    pub is_grouped: bool,
    pub models: [Model; 2],
    pub loss_change: Estimate,
    pub ni_change: Estimate,
    pub error_change: Estimate,
    pub reject_change: Estimate,
    pub divergence: Estimate,
    pub agreement: Estimate,
    /// Rising values of the rows' KL, each with the share of the weight up to it.
    pub divergences: Vec<(f64, f64)>,
}

impl State {
    pub fn figures(&self) -> Result<Figures> {
        let (sums, nothing) = (&self.sums, Totals::default());
        let triples = self.triples.sum(true)?;
        let triples = (sums.grouped_rows == 0).then_some(&*triples);
        let models =
            [self.model(0, Figure::BaselineLoss, triples)?, self.model(1, Figure::CandidateLoss, triples)?];
        let [baseline, candidate] = &models;
        let ([correct, wrong, rejected], [_, now_wrong, now_rejected]) =
            (baseline.table.outcomes()?, candidate.table.outcomes()?);
        let weight: Exact = [&correct, &wrong, &rejected].into_iter().sum();
        Ok(Figures {
            rows: sums.agreement.rows,
            is_grouped: triples.is_none(),
            loss_change: candidate.counts.scored.estimate(&baseline.counts.scored, &sums[Figure::LossChange]),
            ni_change: ni_change(&models, triples)?,
            error_change: sums[Figure::ErrorChange].estimate(&weight, [&now_wrong, &wrong]),
            reject_change: sums[Figure::RejectChange].estimate(&weight, [&now_rejected, &rejected]),
            divergence: sums.divergence.estimate(&nothing, &sums[Figure::Divergence]),
            agreement: sums.agreement.estimate(&nothing, &sums[Figure::Agreement]),
            divergences: bins::distribution(&*self.bins.sum(true)?, &sums.divergence.weight),
            models,
        })
    }

    fn model(&self, model: usize, loss: Figure, triples: Option<&Cells>) -> Result<Model> {
        let (counts, table) = (self.models[model].counts().clone(), self.models[model].table()?);
        let ni = match triples.filter(|_| table.is_weighted()) {
            Some(triples) => {
                table.weighted_ni_spread(&triples::of_model(triples, table.classes(), model)?)?
            }
            None => None,
        };
        let loss = counts.scored.estimate(&Totals::default(), &self.sums[loss]);
        Ok(Model { counts, table, uncertainty: Uncertainty { loss, ni } })
    }
}

/// By the delta method: a row's influence on the change is the difference of its influences on each NI.
fn ni_change([baseline, candidate]: &[Model; 2], triples: Option<&Cells>) -> Result<Estimate> {
    let (before, after) = (baseline.table.information()?, candidate.table.information()?);
    let ni = |information: &Information| information.normalized(Norm::Target);
    let (units, classes) = (baseline.counts.rows, baseline.table.classes());
    let mut estimate = Estimate { value: ni(&after) - ni(&before), standard_error: f64::NAN, units };
    let Some(triples) = triples else { return Ok(estimate) };
    if let (Some(before), Some(after)) =
        (baseline.table.influences(&before)?, candidate.table.influences(&after)?)
    {
        let mut variance = 0.0;
        interrupt::for_each(triples.iter(), |(cell, squares)| {
            let [class, old, new] = triples::triple_of(classes, cell);
            variance += before.variance(after.of((class, new)) - before.of((class, old)), &squares);
        })?;
        estimate.standard_error = (variance * units as f64 / (units - 1) as f64).sqrt();
    }
    Ok(estimate)
}
