//! The check of scores alone, for callers that want no loss.
//!
//! One sum for each row clears nearly all rows, and `scalar` judges the others as it does for a loss.

use super::scalar::{Distribution, single_score};
use crate::array::{Grid, Rows, View};
use crate::kernels::probabilities::{Check, ROUNDING};
use crate::parallel::pieces;
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, Error, Result, interrupt};

/// Checks one score a row, or with a second axis a score for each class, and gives the first fault.
///
/// `marks` comes with the rows to look at, and is left with those of them that are bad.
pub fn check_scores(
    backend: Backend,
    scores: &View,
    from_logits: bool,
    marks: &mut [bool],
) -> Result<Option<Error>> {
    let is_single = scores.shape().0.len() < 2;
    let rows = if is_single { scores.elements() } else { scores.rows(scores.shape().0.len() - 1) };
    let (slack, mut first_fault) = (Check::new(rows.width(), !is_single).slack, None);
    for block in pieces(0..rows.len(), ((1 << 20) / rows.width().max(1)).clamp(1, BLOCK)) {
        interrupt::check()?;
        let mut sums = [0.0; BLOCK];
        rows.grids(block.clone()).for_each(|(place, grid)| add(backend, grid, from_logits, &mut sums[place]));
        for (row, sum) in block.zip(sums) {
            let is_clear = if from_logits { sum > 0.0 } else { (sum - 1.0).abs() <= slack };
            let fault = if is_clear || !marks[row] {
                None
            } else {
                check_row(&rows, row, from_logits, is_single).err()
            };
            marks[row] = fault.is_some();
            first_fault = first_fault.or(fault);
        }
    }
    Ok(first_fault)
}

/// One row, slowly. A single score is the second of two classes'.
pub(crate) fn check_row(rows: &Rows, row: usize, from_logits: bool, is_single: bool) -> Result<()> {
    match is_single {
        true => single_score(rows, row, from_logits).map(drop),
        false => Distribution::of_scores(rows, row, from_logits, true).map(drop),
    }
}

/// Sums each row's probabilities, or counts its finite logits. A bad value makes the sum NaN.
fn add(backend: Backend, grid: Grid, from_logits: bool, sums: &mut [f64]) {
    let term = |value: f64| match from_logits {
        true if value < f64::INFINITY => f64::from(value.is_finite()),
        false if (-ROUNDING..=1.0 + ROUNDING).contains(&value) => value.clamp(0.0, 1.0),
        _ => f64::NAN,
    };
    let (mut values, width) = ([0.0; BLOCK], grid.columns().len);
    if width <= sums.len().min(32) || grid.is_column_major() {
        for column in 0..width {
            grid.column(column).read(backend, &mut values[..sums.len()]);
            dispatch!(backend, _ => sums.iter_mut().zip(&values).for_each(|(sum, &value)| *sum += term(value)));
        }
        return;
    }
    for (row, sum) in sums.iter_mut().enumerate() {
        for part in pieces(0..width, BLOCK) {
            grid.row(row).slice(part.clone()).read(backend, &mut values[..part.len()]);
            *sum += values[..part.len()].iter().map(|&value| term(value)).sum::<f64>();
        }
    }
}
