//! Rows that have been scored and checked, kept for a while so that they can be added up in another order.

use crate::confusion::Cell;
use crate::labels::{IGNORED, UNKNOWN};
use crate::selection::{SelectedBlock, Selection};
use crate::simd::Backend;
use crate::{BLOCK, Result};

/// What one model makes of the rows.
#[derive(Default)]
pub(crate) struct Outcomes {
    /// Each row's class and decision, side by side so that one load from memory finds both.
    pub cells: Vec<Cell>,
    pub losses: Vec<f64>,
}

impl Outcomes {
    /// Appends the first `count` rows of a block. `losses` is empty if they have no scores.
    pub fn append(&mut self, block: &SelectedBlock, count: usize, losses: &[f64]) -> Result<()> {
        self.cells.try_reserve(count)?;
        self.cells.extend(block.classes[..count].iter().copied().zip(block.decisions.iter().copied()));
        append(&mut self.losses, losses)
    }
}

/// A column that the update lacks stays empty.
#[derive(Default)]
pub(crate) struct SettledRows {
    /// `IGNORED` for a row that adds nothing, and `UNKNOWN` for a bad one that is left out.
    pub classes: Vec<u32>,
    pub weights: Vec<f64>,
    /// Those of the rows' groups.
    pub buckets: Vec<u16>,
    /// An evaluator has only the first.
    pub models: [Outcomes; 2],
    pub divergences: Vec<f64>,
}

impl SettledRows {
    pub fn clear(&mut self) {
        self.classes.clear();
        self.weights.clear();
        self.buckets.clear();
        self.divergences.clear();
        for model in &mut self.models {
            model.cells.clear();
            model.losses.clear();
        }
    }

    /// Appends the classes, weights and groups of a block, which `selection` read from `rows`.
    pub fn append_selected(
        &mut self,
        backend: Backend,
        (selection, rows): (&Selection, std::ops::Range<usize>),
        block: &SelectedBlock,
        may_hold_bad_rows: bool,
    ) -> Result<()> {
        let (start, count) = (self.classes.len(), rows.len());
        append(&mut self.classes, &block.classes[..count])?;
        if selection.weights.is_some() {
            append(&mut self.weights, &block.weights[..count])?;
        }
        if let Some(ids) = &selection.groups {
            append(&mut self.buckets, &ids.buckets(backend, rows.start, count)[..count])?;
        }
        if may_hold_bad_rows {
            // A block shows a bad row as it does an ignored one.
            for (class, row) in self.classes[start..].iter_mut().zip(rows) {
                if *class == IGNORED && !matches!(selection.row(row), Ok(None)) {
                    *class = UNKNOWN;
                }
            }
        }
        Ok(())
    }

    /// Fills a block with up to `BLOCK` rows, as one model decided them.
    pub fn select(&self, picks: &[u32], model: usize, block: &mut SelectedBlock) {
        let cells = &self.models[model].cells[..];
        for ((class, decision), &row) in block.classes.iter_mut().zip(&mut block.decisions).zip(picks) {
            (*class, *decision) = cells[row as usize];
        }
        pick(&self.weights, picks, &mut block.weights);
    }
}

pub(crate) fn append<T: Copy>(column: &mut Vec<T>, values: &[T]) -> Result<()> {
    column.try_reserve(values.len())?;
    column.extend_from_slice(values);
    Ok(())
}

/// Copies the rows at `picks` to the start of `out` and gives them, unless the column is not in use.
pub(crate) fn pick<'o, T: Copy>(column: &[T], picks: &[u32], out: &'o mut [T; BLOCK]) -> Option<&'o [T]> {
    if column.is_empty() {
        return None;
    }
    out.iter_mut().zip(picks).for_each(|(value, &row)| *value = column[row as usize]);
    Some(&out[..picks.len()])
}
