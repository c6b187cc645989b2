//! Adds up one update's rows, apart from any comparison, so that a refused update changes nothing.

use std::sync::Arc;

use super::groups::Groups;
use super::inputs::Update;
use super::rows::Block;
use super::sums::{Figure, Sums};
use super::{bins, triples};
use crate::confusion::{Amounts, Cells, KeyNumbers};
use crate::parallel::{Machine, pieces};
use crate::simd::Backend;
use crate::{BLOCK, Result, evaluator};

/// What is known of each row, as a number.
#[derive(Clone, Copy)]
pub(super) enum Column {
    BaselineLoss,
    CandidateLoss,
    Divergence,
    Agrees,
    BaselineErrs,
    CandidateErrs,
    BaselineRejects,
    CandidateRejects,
    Zero,
}

impl Column {
    pub const COUNT: usize = Self::Zero as usize + 1;
}

pub(super) type Columns<'b> = [&'b [f64]; Column::COUNT];
/// A figure is the mean of one column less another.
pub(super) type Terms = (Figure, [Column; 2]);

/// The totals of one update.
pub struct Increment {
    pub(super) models: [evaluator::Increment; 2],
    pub(super) sums: Sums,
    pub(super) triples: Arc<Cells>,
    pub(super) bins: Arc<Cells>,
}

/// One thread's share of an update.
struct Part<'n> {
    models: [evaluator::Part<'n>; 2],
    sums: Sums,
    triples: Amounts<'n>,
    bins: Amounts<'n>,
    groups: Groups,
    block: Box<Block>,
    /// The columns that hold only 0 and 1, from `Agrees` on.
    flags: Vec<[f64; BLOCK]>,
}

impl Update<'_> {
    pub fn score(&self, machine: Machine) -> Result<Increment> {
        let (numbers, weighted, figures) =
            (KeyNumbers::new(i32::MAX as u32), self.is_weighted(), self.figures());
        let start = || Part {
            models: [(); 2]
                .map(|()| evaluator::Part::new(self.classes, weighted, &numbers, self.len, machine.threads)),
            sums: Sums::default(),
            triples: Amounts::of_squares(weighted, &numbers, self.len / machine.threads),
            bins: Amounts::of_weights(weighted, &numbers, self.len / machine.threads),
            groups: Groups::default(),
            block: Block::boxed(),
            flags: vec![[0.0; BLOCK]; Column::COUNT - Column::Agrees as usize],
        };
        let visit = |part: &mut Part, rows| {
            pieces(rows, BLOCK).try_for_each(|rows| {
                self.score_block(machine.backend, rows, &mut part.block)?;
                self.add_to_cells(machine.backend, part)?;
                self.add_to_means(machine.backend, &figures, part)
            })
        };
        let Part { models: [baseline, candidate], mut sums, triples, bins, groups, .. } =
            machine.fold(self.len, self.work_per_row(), start, visit, Part::merge)?;
        groups.finish(&figures, &mut sums)?;
        let models = [baseline.finish()?, candidate.finish()?];
        if self.groups.is_some() {
            sums.grouped_rows = models[0].counts.rows;
        }
        Ok(Increment { models, sums, triples: triples.finish()?, bins: bins.finish()? })
    }

    /// Those that this update's rows bear on.
    fn figures(&self) -> Vec<Terms> {
        use Column::*;
        let (has_truth, has_scores) = (self.has_truth, self.scores.is_some());
        let figures = [
            (Figure::BaselineLoss, [BaselineLoss, Zero], has_truth && has_scores),
            (Figure::CandidateLoss, [CandidateLoss, Zero], has_truth && has_scores),
            (Figure::LossChange, [CandidateLoss, BaselineLoss], has_truth && has_scores),
            (Figure::ErrorChange, [CandidateErrs, BaselineErrs], has_truth),
            (Figure::RejectChange, [CandidateRejects, BaselineRejects], has_truth),
            (Figure::Divergence, [Divergence, Zero], has_scores),
            (Figure::Agreement, [Agrees, Zero], true),
        ];
        figures
            .into_iter()
            .filter_map(|(figure, columns, is_known)| is_known.then_some((figure, columns)))
            .collect()
    }

    fn add_to_cells(&self, backend: Backend, part: &mut Part) -> Result<()> {
        let Block { count, invalid, ref selected, ref weights, ref divergences, .. } = *part.block;
        for (model, selected) in part.models.iter_mut().zip(selected) {
            model.increment.counts.invalid_rows += invalid;
            if self.has_truth {
                model.add(backend, selected, count, self.is_weighted())?;
            }
        }
        if self.has_truth && self.groups.is_none() {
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

    fn add_to_means(&self, backend: Backend, figures: &[Terms], part: &mut Part) -> Result<()> {
        let Block {
            count,
            selected: [ref old, ref new],
            ref weights,
            ref losses,
            ref divergences,
            ref groups,
            ..
        } = *part.block;
        let [agrees, old_errs, new_errs, old_rejects, new_rejects, zeros] = &mut part.flags[..] else {
            unreachable!("there are six columns of flags")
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
        let columns: Columns = [
            &losses[0],
            &losses[1],
            divergences,
            agrees,
            old_errs,
            new_errs,
            old_rejects,
            new_rejects,
            zeros,
        ];
        if self.groups.is_some() {
            return part.groups.add(groups, weights, &columns);
        }
        for &(figure, [plus, minus]) in figures {
            part.sums[figure].add_rows(backend, weights, columns[plus as usize], columns[minus as usize]);
        }
        Ok(())
    }
}

impl Part<'_> {
    fn merge(&mut self, other: Self) {
        self.models.iter_mut().zip(other.models).for_each(|(own, other)| own.merge(other));
        self.sums.add(&other.sums);
        self.triples.merge(other.triples);
        self.bins.merge(other.bins);
        self.groups.merge(other.groups);
    }
}
