//! Applies a rule: each row's column of the matrix, where the column after the last class rejects.
//!
//! What a rule decides is defined by the float64 formulas that fitted it, and those are the caller's. So a row
//! gets its column here only where no rounding, theirs or ours, could change it. The few others are `UNSURE`,
//! bad rows among them, and the caller redoes those. No layout or back end can therefore change a decision.

mod costs;
mod highest;
mod outcomes;
#[cfg(test)]
mod tests;
mod two_classes;
mod weighted;

use std::hint::select_unpredictable;
use std::ops::Range;

pub use self::{costs::CostTable, outcomes::Outcomes, weighted::WeightedClasses};
use crate::array::{Rows, View};
use crate::dtype::Dtype;
use crate::kernels::check::as_probability;
use crate::parallel::pieces;
use crate::simd::{Backend, dispatch};
use crate::sweep::{Block, Kernel, OPERANDS, Outputs, Pooled};
use crate::{BLOCK, Error, Result, interrupt};

pub const UNSURE: u32 = u32::MAX;

/// An interrupt is looked for after about this much work.
const WORK_PER_CHECK: usize = 1 << 20;

/// What a rule reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The second of two classes' score, on any scale.
    Score,
    /// Its probability or logit.
    Probability,
    /// A probability or logit for each class.
    Columns,
    /// A confidence in a decision that comes with it.
    Confidence { is_probability: bool },
}

#[derive(Debug)]
pub enum Policy {
    /// Two classes: the first below `low`, the second from `high` up, reject between.
    Bands {
        low: f64,
        high: f64,
    },
    /// The decision that came with the scores, or else the highest class, rejected below this.
    Confidence(f64),
    PerClass(WeightedClasses),
    LeastCost(CostTable),
}

#[derive(Debug)]
pub struct Rule {
    pub classes: u32,
    pub form: Form,
    pub from_logits: bool,
    pub policy: Policy,
}

impl Rule {
    /// Scores with an axis for the rows, and one for the classes unless a row has a single score.
    pub fn rows_of<'a>(&self, scores: &View<'a>) -> Result<Rows<'a>> {
        match scores.shape().0[..] {
            [_] if self.classes == 2 || self.takes_decisions() => Ok(scores.elements()),
            [_, width] if width == self.classes as usize && !self.takes_decisions() => Ok(scores.rows(1)),
            _ => Err(Error::Argument(format!("this rule cannot read scores of shape {}", scores.shape()))),
        }
    }

    /// The scores as rows if they are just one, and whether that is a batch of one.
    pub fn one_row_of<'a>(&self, scores: &View<'a>) -> Option<(Rows<'a>, bool)> {
        let (classes, takes_columns) = (self.classes as usize, !self.takes_decisions());
        match scores.shape().0[..] {
            ref shape @ ([] | [1] | [1, 1]) if classes == 2 || !takes_columns => {
                Some((scores.elements(), !shape.is_empty()))
            }
            [width] if width == classes && self.form == Form::Columns => Some((scores.rows(0), false)),
            [1, width] if width == classes && takes_columns => Some((scores.rows(1), true)),
            _ => None,
        }
    }

    pub fn takes_decisions(&self) -> bool {
        matches!(self.form, Form::Confidence { .. })
    }

    /// Roughly the work of a row, in elements read.
    pub fn work_per_row(&self, scores: &Rows) -> usize {
        match &self.policy {
            Policy::LeastCost(table) => table.work_per_row(),
            _ => scores.width(),
        }
    }

    /// Writes each row's outcome, and gives the rows that are `UNSURE`, whose outcome means nothing.
    ///
    /// `decisions` has a column for each row if the rule `takes_decisions`.
    pub fn decide(
        &self,
        backend: Backend,
        (scores, decisions): (&Rows, &[u32]),
        mut outcomes: Outcomes,
    ) -> Result<Vec<usize>> {
        let (mut columns, mut unsure) = ([0; BLOCK], Vec::new());
        let rows_per_check = (WORK_PER_CHECK / self.work_per_row(scores)).max(1).next_multiple_of(16);
        for rows in pieces(0..scores.len(), rows_per_check) {
            interrupt::check()?;
            for rows in pieces(rows, BLOCK) {
                let columns = &mut columns[..rows.len()];
                self.decide_block(backend, (scores, decisions), rows.clone(), columns)?;
                if dispatch!(backend, _ => columns.iter().fold(0, |top, &column| top.max(column))) == UNSURE {
                    unsure.try_reserve(rows.len())?;
                    unsure.extend(rows.clone().filter(|row| columns[row - rows.start] == UNSURE));
                }
                outcomes.write(rows, columns);
            }
        }
        Ok(unsure)
    }

    /// The column of the first row, unless it is `UNSURE`.
    pub fn decide_row(&self, backend: Backend, scores: &Rows, decision: Option<u32>) -> Result<Option<u32>> {
        let mut column = [UNSURE];
        self.decide_block(backend, (scores, decision.as_slice()), 0..1, &mut column)?;
        Ok(Some(column[0]).filter(|&column| column != UNSURE))
    }

    fn decide_block(
        &self,
        backend: Backend,
        (scores, decisions): (&Rows, &[u32]),
        rows: Range<usize>,
        columns: &mut [u32],
    ) -> Result<()> {
        let scores = Scores { backend, all: scores, rows, from_logits: self.from_logits };
        match (&self.policy, self.form) {
            (&Policy::Bands { low, high }, form) => two_classes::bands(&scores, form, [low, high], columns),
            (&Policy::Confidence(least), Form::Confidence { is_probability }) => {
                self.keep_confident(
                    &scores,
                    &decisions[scores.rows.clone()],
                    (least, is_probability),
                    columns,
                );
            }
            (&Policy::Confidence(least), _) => match scores.all.dtype() {
                Dtype::F16 | Dtype::BF16 | Dtype::F32 => highest::decide::<f32>(&scores, least, columns),
                _ => highest::decide::<f64>(&scores, least, columns),
            },
            (Policy::PerClass(classes), _) => classes.decide(&scores, columns),
            (Policy::LeastCost(table), form) => table.decide(&scores, form, columns)?,
        }
        Ok(())
    }

    fn keep_confident(
        &self,
        scores: &Scores,
        decisions: &[u32],
        (least, is_probability): (f64, bool),
        columns: &mut [u32],
    ) {
        let reject = self.classes;
        scores.with_singles(|confidences| {
            let rows = columns.iter_mut().zip(confidences).zip(decisions);
            dispatch!(scores.backend, _ => for ((column, &confidence), &decision) in rows {
                // A row that was rejected already may have a confidence on any scale.
                let is_bad = is_probability & (decision != reject) & as_probability(confidence).is_none();
                let kept = select_unpredictable(confidence < least, reject, decision.min(reject));
                *column = select_unpredictable(is_bad | confidence.is_nan(), UNSURE, kept);
            });
        });
    }
}

/// Up to `BLOCK` rows.
struct Scores<'s> {
    backend: Backend,
    all: &'s Rows<'s>,
    rows: Range<usize>,
    from_logits: bool,
}

impl Scores<'_> {
    /// Gives `read` the figures of a kernel whose other operands are `beside` the scores.
    fn sweep<T: Pooled>(
        &self,
        kernel: impl Kernel,
        beside: [Option<&Rows>; 2],
        read: impl FnOnce(&Outputs<T>),
    ) {
        let operands: [_; OPERANDS] = [Some(self.all), beside[0], beside[1]];
        let (backend, rows) = (self.backend, self.rows.clone());
        T::with_workspace(|workspace| {
            Block { backend, rows, operands, classes: &[0; BLOCK], has_classes: false }
                .sweep(kernel, &mut workspace.buffers);
            read(&workspace.buffers.outputs);
        });
    }

    /// Gives `read` the one score of each row, unchecked.
    fn with_singles(&self, read: impl FnOnce(&[f64])) {
        let (count, run) = (self.rows.len(), self.all.grid_from(self.rows.start).column(0));
        match run.as_reals::<f64>().and_then(|values| values.get(..count)) {
            Some(values) => read(values),
            None => f64::with_workspace(|workspace| {
                self.all.read(self.backend, self.rows.start, &mut workspace.losses.0[..count]);
                read(&workspace.losses.0[..count]);
            }),
        }
    }
}
