//! The check of scores alone, for callers that want no loss.
//!
//! A kernel clears nearly all rows, and `scalar` judges the others as it does for a loss.

use super::scalar::{Distribution, single_score};
use crate::array::{Rows, View};
use crate::kernels::check::{Check, CheckOnly};
use crate::parallel::pieces;
use crate::simd::Backend;
use crate::sweep::{Block, Pooled};
use crate::{BLOCK, Error, Result, interrupt};

/// Checks one score a row, or with a second axis a score for each class, and gives the first fault.
///
/// `marks` comes with the rows to look at, and is left with those of them that are bad. Any byte but 0
/// is a mark.
pub fn check_scores(
    backend: Backend,
    scores: &View,
    from_logits: bool,
    marks: &mut [u8],
) -> Result<Option<Error>> {
    let is_single = scores.shape().0.len() < 2;
    let rows = if is_single { scores.elements() } else { scores.rows(scores.shape().0.len() - 1) };
    let kernel = CheckOnly { check: Check::new(rows.width(), !is_single), from_logits };
    let (operands, has_columns, mut first_fault) = ([Some(&rows), None, None], rows.width() > 0, None);
    f64::with_workspace(|workspace| {
        for block in pieces(0..rows.len(), ((1 << 20) / rows.width().max(1)).clamp(1, BLOCK)) {
            interrupt::check()?;
            if has_columns {
                Block { backend, rows: block.clone(), operands, classes: &[0; BLOCK], has_classes: false }
                    .sweep(kernel, &mut workspace.buffers);
            }
            for (row, loss) in block.zip(&workspace.buffers.outputs.loss.0) {
                let is_clear = has_columns && !loss.is_nan();
                marks[row] = u8::from(marks[row] != 0 && !is_clear);
                if marks[row] != 0 {
                    let fault = check_row(&rows, row, from_logits, is_single).err();
                    marks[row] = fault.is_some().into();
                    first_fault = first_fault.or(fault);
                }
            }
        }
        Ok(first_fault)
    })
}

/// One row, slowly. A single score is the second of two classes'.
pub(crate) fn check_row(rows: &Rows, row: usize, from_logits: bool, is_single: bool) -> Result<()> {
    match is_single {
        true => single_score(rows, row, from_logits).map(drop),
        false => Distribution::of_scores(rows, row, from_logits, true).map(drop),
    }
}
