//! One row under both models, added straight to the totals. They come out as an update of it would leave them.

use std::cell::Cell;

use super::means::{MEANS, kind, value};
use super::rows::Block;
use super::{State, Update, bins, triples};
use crate::evaluator::{self, Counts};
use crate::{Result, simd::Backend};

/// A good row of weight above 0.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// They have one class, which means nothing without `has_truth`, one weight and one bucket.
    models: [evaluator::Row; 2],
    has_truth: bool,
    divergence: Option<f64>,
}

thread_local! {
    /// Clearing a new block would take as long as scoring the row.
    static IDLE: Cell<Option<Box<Block>>> = const { Cell::new(None) };
}

impl Update<'_> {
    /// `None` unless this is one row that counts. Its group is given as a `bucket`, and not among the inputs.
    pub fn score_row(&self, backend: Backend, bucket: Option<u16>) -> Option<Row> {
        if self.len != 1 || self.shared.groups.is_some() {
            return None;
        }
        let mut block = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_else(Block::boxed);
        let counts = self.score_block(backend, 0..1, &mut block).is_ok() && block.weights[0] > 0.0;
        let model = |model: usize| evaluator::Row {
            class: block.selected[model].classes[0],
            decision: block.selected[model].decisions[0],
            weight: block.weights[0],
            loss: self.scores.is_some().then_some(block.losses[model][0]),
            bucket,
        };
        let divergence = self.scores.is_some().then_some(block.divergences[0]);
        let row = Row { models: [0, 1].map(model), has_truth: self.has_truth, divergence };
        // This fails only while the thread is ending.
        let _ = IDLE.try_with(|idle| idle.set(Some(block)));
        counts.then_some(row)
    }
}

impl State {
    pub fn add_row(&mut self, row: &Row) -> Result<()> {
        let Row { models: [old, new], has_truth, divergence } = *row;
        let (classes, weight) = (self.settings().classes(), old.weight);
        self.make_room(&Counts { rows: has_truth.into(), ..Counts::default() }, 1)?;

        let mut values = [0.0; value::COUNT];
        values[value::AGREES] = f64::from(old.decision == new.decision);
        values[value::DIVERGENCE] = divergence.unwrap_or_default();
        for (model, loss, errs, rejects) in [
            (old, value::BASELINE_LOSS, value::BASELINE_ERRS, value::BASELINE_REJECTS),
            (new, value::CANDIDATE_LOSS, value::CANDIDATE_ERRS, value::CANDIDATE_REJECTS),
        ] {
            values[loss] = model.loss.unwrap_or_default();
            values[errs] = f64::from(model.decision != model.class && model.decision != classes);
            values[rejects] = f64::from(model.decision == classes);
        }

        self.sums.agreement.add_row(weight, values[value::AGREES]);
        if has_truth {
            self.models.iter_mut().zip(&row.models).for_each(|(model, row)| model.add_row_with_room(row));
            self.triples.add_product(
                triples::cell_of(classes, [old.class, old.decision, new.decision]),
                weight,
                weight,
            );
        }
        if let Some(divergence) = divergence {
            self.sums.divergence.add_row(weight, divergence);
            self.bins.add_row((0, bins::bin_of(divergence)), weight);
        }
        let kind = kind(has_truth, divergence.is_some());
        let spreads = if old.bucket.is_some() { &mut self.groups.rows } else { &mut self.sums.spreads };
        let mut known = [0.0; value::COUNT];
        for (spread, mean) in spreads.iter_mut().zip(&MEANS).filter(|(_, mean)| mean.kinds.contains(&kind)) {
            let [plus, minus] = mean.values.map(|value| value.map_or(0.0, |at| values[at]));
            spread.add_row(weight, plus, minus);
            mean.values.into_iter().flatten().for_each(|at| known[at] = values[at]);
        }
        old.bucket.into_iter().for_each(|bucket| self.groups.add_to_bucket(bucket, kind, weight, &known));
        Ok(())
    }
}
