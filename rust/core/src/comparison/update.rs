//! Adds up one update's rows, apart from any comparison, so that a refused update changes nothing.

use std::ops::Range;
use std::sync::Arc;

use super::inputs::Update;
use super::means::{FIGURES, MEANS, kind, value};
use super::rows::Block;
use super::sums::Sums;
use super::{bins, triples, unweighted};
use crate::confusion::{Amounts, Cells, KeyNumbers};
use crate::groups::{BucketsPart, GroupsIncrement};
use crate::parallel::{Machine, pieces};
use crate::settled::{SettledRows, append, pick};
use crate::simd::Backend;
use crate::{BLOCK, Result, evaluator};

/// The totals of one update.
pub struct Increment {
    pub(super) models: [evaluator::Increment; 2],
    pub(super) sums: Sums,
    pub(super) groups: Option<Box<GroupsIncrement<FIGURES>>>,
    pub(super) triples: Arc<Cells>,
    pub(super) bins: Arc<Cells>,
}

/// One thread's share of an update.
struct Part<'n> {
    models: [evaluator::Part<'n>; 2],
    sums: Sums,
    triples: Amounts<'n>,
    bins: Amounts<'n>,
    buckets: BucketsPart<{ value::COUNT }>,
    block: Box<Block>,
    /// The columns that hold only 0 and 1, from `AGREES` on.
    flags: Vec<[f64; BLOCK]>,
}

impl Update<'_> {
    /// For one of `threads` that share so many `rows`.
    fn part<'n>(&self, numbers: &'n KeyNumbers, rows: usize, threads: usize) -> Part<'n> {
        let weighted = self.is_weighted();
        Part {
            models: [(); 2].map(|()| evaluator::Part::new(self.classes, weighted, numbers, rows, threads)),
            sums: Sums::default(),
            triples: Amounts::of_squares(weighted, numbers, rows / threads),
            bins: Amounts::of_weights(weighted, numbers, rows / threads),
            buckets: BucketsPart::default(),
            block: Block::boxed(),
            flags: vec![[0.0; BLOCK]; value::COUNT - value::AGREES],
        }
    }

    pub fn score(&self, machine: Machine) -> Result<Increment> {
        let numbers = KeyNumbers::new(i32::MAX as u32);
        let start = || self.part(&numbers, self.len, machine.threads);
        let visit = |part: &mut Part, rows| {
            pieces(rows, BLOCK).try_for_each(|rows| {
                self.score_block(machine.backend, rows.clone(), &mut part.block)?;
                self.add_to_cells(machine.backend, part)?;
                let ids = self.shared.groups.as_ref();
                let buckets = ids.map(|ids| ids.buckets(machine.backend, rows.start, rows.len()));
                self.add_to_means(machine.backend, buckets.as_ref().map(|all| &all[..rows.len()]), part);
                Ok(())
            })
        };
        self.finish(machine.fold(self.len, self.work_per_row(), start, visit, Part::merge)?)
    }

    /// Scores these rows and appends them to `settled`, for `add_up`.
    pub(crate) fn settle(
        &self,
        backend: Backend,
        rows: Range<usize>,
        settled: &mut SettledRows,
    ) -> Result<()> {
        let mut block = Block::boxed();
        pieces(rows, BLOCK).try_for_each(|rows| {
            self.score_block(backend, rows.clone(), &mut block)?;
            let scored = if self.scores.is_some() { block.count } else { 0 };
            for (model, outcomes) in settled.models.iter_mut().enumerate() {
                outcomes.append(&block.selected[model], block.count, &block.losses[model][..scored])?;
            }
            append(&mut settled.divergences, &block.divergences[..scored])?;
            settled.append_selected(backend, (&self.shared, rows), &block.selected[0], block.invalid > 0)
        })
    }

    /// The totals of the settled rows at `picks`, which all count, and of so many bad rows.
    pub(crate) fn add_up(
        &self,
        backend: Backend,
        (settled, picks): (&SettledRows, &[u32]),
        invalid: u64,
    ) -> Result<Increment> {
        let (numbers, mut buckets) = (KeyNumbers::new(i32::MAX as u32), [0; BLOCK]);
        let mut part = self.part(&numbers, picks.len(), 1);
        part.models.iter_mut().for_each(|model| model.increment.counts.invalid_rows = invalid);
        for picks in picks.chunks(BLOCK) {
            let block = &mut *part.block;
            for (model, outcomes) in settled.models.iter().enumerate() {
                settled.select(picks, model, &mut block.selected[model]);
                pick(&outcomes.losses, picks, &mut block.losses[model]);
            }
            pick(&settled.divergences, picks, &mut block.divergences);
            block.count = picks.len();
            block.weights = block.selected[0].counted_weights(picks.len(), self.is_weighted());
            self.add_to_cells(backend, &mut part)?;
            self.add_to_means(backend, pick(&settled.buckets, picks, &mut buckets), &mut part);
        }
        self.finish(part)
    }

    fn finish(&self, part: Part) -> Result<Increment> {
        let Part { models: [baseline, candidate], mut sums, triples, bins, buckets, .. } = part;
        let models = [baseline.finish()?, candidate.finish()?];
        let mut groups = None;
        if self.shared.groups.is_some() {
            let (rows, buckets) = (std::mem::take(&mut sums.spreads), buckets.finish(self.kind())?);
            groups = Some(Box::new(GroupsIncrement { rows, buckets }));
        }
        Ok(Increment { models, sums, groups, triples: triples.finish()?, bins: bins.finish()? })
    }

    fn kind(&self) -> usize {
        kind(self.has_truth, self.scores.is_some())
    }

    fn add_to_cells(&self, backend: Backend, part: &mut Part) -> Result<()> {
        let Block { count, invalid, ref selected, ref weights, ref divergences, .. } = *part.block;
        for (model, selected) in part.models.iter_mut().zip(selected) {
            model.increment.counts.invalid_rows += invalid;
            if self.has_truth {
                model.add(backend, selected, count, self.is_weighted())?;
            }
        }
        if self.has_truth {
            let [old, new] = selected;
            let (classes, rows) = (self.classes, old.classes.iter().zip(&old.decisions).zip(&new.decisions));
            let cells = rows.map(move |((&class, &old), &new)| triples::cell_of(classes, [class, old, new]));
            part.triples.add(backend, &weights[..count], cells)?;
        }
        if self.scores.is_some() {
            part.bins.add(
                backend,
                &weights[..count],
                divergences.iter().map(|&value| (0, bins::bin_of(value))),
            )?;
        }
        Ok(())
    }

    /// `buckets` has one for each row, if the rows are in groups.
    fn add_to_means(&self, backend: Backend, buckets: Option<&[u16]>, part: &mut Part) {
        if buckets.is_none() && !self.is_weighted() {
            let losses = part.models.each_mut().map(|model| &mut model.increment.counts.scored);
            let targets = unweighted::Targets { sums: &mut part.sums, losses, kind: self.kind() };
            if unweighted::add(backend, &mut part.block, self.classes, targets, &mut part.flags[0]) {
                return;
            }
        }
        let Block { count, selected: [ref old, ref new], ref weights, ref losses, ref divergences, .. } =
            *part.block;
        let [agrees, old_errs, new_errs, old_rejects, new_rejects] = &mut part.flags[..] else {
            unreachable!("there are five columns of flags")
        };
        for (agrees, (old, new)) in agrees[..count].iter_mut().zip(old.decisions.iter().zip(&new.decisions)) {
            *agrees = f64::from(old == new);
        }
        for (model, errs, rejects) in [(old, &mut *old_errs, &mut *old_rejects), (new, new_errs, new_rejects)]
        {
            let rows = model.classes[..count].iter().zip(&model.decisions);
            for ((errs, rejects), (&class, &decision)) in errs.iter_mut().zip(rejects).zip(rows) {
                *errs = f64::from((decision != class) & (decision != self.classes));
                *rejects = f64::from(decision == self.classes);
            }
        }
        let weights = &weights[..count];
        part.sums.agreement.add_rows(backend, weights, agrees);
        if self.scores.is_some() {
            part.sums.divergence.add_rows(backend, weights, divergences);
            for (model, losses) in part.models.iter_mut().zip(losses).filter(|_| self.has_truth) {
                model.increment.counts.scored.add_rows(backend, weights, losses);
            }
        }
        let values: [&[f64]; value::COUNT] =
            [&losses[0], &losses[1], divergences, agrees, old_errs, new_errs, old_rejects, new_rejects];
        let mut known = [&[][..]; value::COUNT];
        for (spread, mean) in part.sums.spreads.iter_mut().zip(&MEANS) {
            if mean.kinds.contains(&self.kind()) {
                let [plus, minus] = mean.values.map(|value| value.map_or(&[0.0; BLOCK][..], |at| values[at]));
                spread.add_rows(backend, weights, plus, minus);
                mean.values.into_iter().flatten().for_each(|at| known[at] = values[at]);
            }
        }
        if let Some(buckets) = buckets {
            part.buckets.add(buckets, weights, known);
        }
    }
}

impl Part<'_> {
    fn merge(&mut self, other: Self) {
        self.models.iter_mut().zip(other.models).for_each(|(own, other)| own.merge(other));
        self.sums.add(&other.sums);
        self.triples.merge(other.triples);
        self.bins.merge(other.bins);
        self.buckets.merge(other.buckets);
    }
}
