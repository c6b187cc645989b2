//! Adds up one update's rows, apart from any comparison, so that a refused update changes nothing.

use std::ops::Range;
use std::sync::Arc;

use super::inputs::Update;
use super::means::{FIGURES, MEANS, kind, value};
use super::rows::Block;
use super::sums::Sums;
use super::{bins, triples};
use crate::confusion::{Amounts, Cells, KeyNumbers};
use crate::groups::{BucketsPart, GroupsIncrement};
use crate::parallel::{Machine, pieces};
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
    pub fn score(&self, machine: Machine) -> Result<Increment> {
        let (numbers, weighted) = (KeyNumbers::new(i32::MAX as u32), self.is_weighted());
        let start = || Part {
            models: [(); 2]
                .map(|()| evaluator::Part::new(self.classes, weighted, &numbers, self.len, machine.threads)),
            sums: Sums::default(),
            triples: Amounts::of_squares(weighted, &numbers, self.len / machine.threads),
            bins: Amounts::of_weights(weighted, &numbers, self.len / machine.threads),
            buckets: BucketsPart::default(),
            block: Block::boxed(),
            flags: vec![[0.0; BLOCK]; value::COUNT - value::AGREES],
        };
        let visit = |part: &mut Part, rows| {
            pieces(rows, BLOCK).try_for_each(|rows| {
                self.score_block(machine.backend, rows.clone(), &mut part.block)?;
                self.add_to_cells(machine.backend, part)?;
                self.add_to_means(machine.backend, rows, part);
                Ok(())
            })
        };
        let Part { models: [baseline, candidate], mut sums, triples, bins, buckets, .. } =
            machine.fold(self.len, self.work_per_row(), start, visit, Part::merge)?;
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
            let triple = |index: usize| [old.classes[index], old.decisions[index], new.decisions[index]];
            part.triples
                .add(backend, &weights[..count], |index| triples::cell_of(self.classes, triple(index)))?;
        }
        if self.scores.is_some() {
            part.bins.add(backend, &weights[..count], |index| (0, bins::bin_of(divergences[index])))?;
        }
        Ok(())
    }

    fn add_to_means(&self, backend: Backend, rows: Range<usize>, part: &mut Part) {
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
        if let Some(ids) = &self.shared.groups {
            part.buckets.add(backend, (ids, rows), weights, known);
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
