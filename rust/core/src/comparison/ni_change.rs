//! What the interval of a change in NI is made from.

use super::{Model, triples};
use crate::confusion::{Cells, NiBias};
use crate::{Result, interrupt, memory};

/// One more row of a class counts for half once the models have differed on this many rows of
/// classes that are at most twice as common.
const TELLING_ROWS: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub struct NiChange {
    /// By the delta method and by the jackknife, as if the rows were independent.
    pub row_errors: [f64; 2],
    /// The baseline's and the candidate's.
    pub biases: [NiBias; 2],
    /// How far one more row, on which the two differ, could move the change.
    pub step: f64,
    /// The share of the rows on which they differ.
    pub differing: f64,
}

/// `squares` has each model's squared weights by cell, which allow for groups of `group_size`.
pub(super) fn ni_change(
    models: &[Model; 2],
    squares: [&Cells; 2],
    triples: &Cells,
    group_size: f64,
) -> Result<Option<NiChange>> {
    let side = |side: usize| -> Result<_> {
        let Model { table, uncertainty, .. } = &models[side];
        let information = table.information()?;
        let bias = match uncertainty.ni {
            Some(spread) => Some(spread.bias),
            None => table.ni_bias(&information)?,
        };
        let steps = table.steps(squares[side], &information)?;
        Ok(table
            .influences(squares[side], &information)?
            .zip(bias)
            .map(|(influences, bias)| (influences, bias, steps)))
    };
    let (Some((before, old_bias, old_steps)), Some((after, new_bias, new_steps))) = (side(0)?, side(1)?)
    else {
        return Ok(None);
    };
    let (rows, table) = (models[0].counts.rows as f64, &models[0].table);
    let total = table.total()?;
    let squared_total = total.mul(&total);

    // A row's influence on the change is the difference of its influences on each NI.
    let (mut variances, mut differing) = ([0.0; 2], vec![0.0; old_steps.len()]);
    let mut all_squares = 0.0;
    interrupt::for_each(triples.iter(), |(cell, squares)| {
        let [class, old, new] = triples::triple_of(table.classes(), cell);
        let influences = after.of((class, new)).into_iter().zip(before.of((class, old)));
        for (variance, (new, old)) in variances.iter_mut().zip(influences) {
            *variance += before.variance(new - old, &squares);
        }
        let share = squares.over(&squared_total);
        all_squares += share;
        if old != new {
            differing[old_steps.partition_point(|step| step.class < class)] += share;
        }
    })?;
    let mut by_prior = memory::collect(old_steps.iter().map(|step| step.prior).zip(differing))?;
    by_prior.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut so_far = 0.0;
    for (_, squares) in &mut by_prior {
        so_far += *squares;
        *squares = so_far;
    }
    let steps = old_steps.iter().zip(&new_steps).map(|(old, new)| {
        let alike = by_prior.partition_point(|entry| entry.0 <= 2.0 * old.prior);
        let rows = group_size * by_prior[alike - 1].1 / old.share.powi(2);
        old.span.max(new.span) / (1.0 + rows / TELLING_ROWS)
    });
    Ok(Some(NiChange {
        row_errors: variances.map(|variance| (variance * rows / (rows - 1.0)).sqrt()),
        biases: [old_bias, new_bias],
        step: steps.fold(0.0, f64::max),
        differing: so_far / all_squares,
    }))
}
