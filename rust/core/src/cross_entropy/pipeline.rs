//! Takes rows through selection, a kernel and the careful path, a block at a time.

use std::ops::Range;

use super::careful::times;
use super::every_class::EveryClass;
use super::logits::{IndexLogits, LogitDivergence, LogitEntropy};
use super::plan::{Plan, Quantity};
use super::probabilities::{
    Check, IndexProbabilities, ProbabilityDivergence, ProbabilityEntropy, SoftProbabilities,
};
use super::sweep::{Kernel, OPERANDS};
use super::totals::{Losses, Scored};
use super::workspace::{Buffers, Pooled, Workspace};
use super::{elementwise, narrow, wide};
use crate::array::{Rows, View};
use crate::labels::{IGNORED, UNKNOWN};
use crate::parallel::pieces;
use crate::selection::{OnInvalid, is_weight};
use crate::simd::{Backend, Real, dispatch};
use crate::{BLOCK, Result};

/// What a kernel is given.
pub struct Block<'b> {
    pub backend: Backend,
    pub rows: Range<usize>,
    pub operands: [Option<&'b Rows<'b>>; OPERANDS],
    pub classes: &'b [u32; BLOCK],
    pub has_classes: bool,
}

impl Block<'_> {
    pub fn scores(&self) -> &Rows<'_> {
        self.operands[0].expect("every plan has scores")
    }

    pub fn width(&self) -> usize {
        self.scores().width()
    }

    fn sweep<T: Real, K: Kernel>(&self, kernel: K, buffers: &mut Buffers<T>) {
        if self.width() <= K::NARROW_UP_TO {
            narrow::score(kernel, self, buffers);
        } else {
            wide::score(kernel, self, buffers);
        }
        kernel
            .finish(self.backend, &mut buffers.outputs.loss.0[..self.rows.len().next_multiple_of(T::LANES)]);
    }
}

impl Plan<'_> {
    /// Scores `rows` and hands each block to `receive`.
    pub(crate) fn score(
        &self,
        backend: Backend,
        rows: Range<usize>,
        on_invalid: OnInvalid,
        mut receive: impl FnMut(Range<usize>, Scored),
    ) -> Result<()> {
        if self.fits_float32() {
            self.score_as::<f32>(backend, rows, on_invalid, &mut receive)
        } else {
            self.score_as::<f64>(backend, rows, on_invalid, &mut receive)
        }
    }

    fn score_as<T: Pooled>(
        &self,
        backend: Backend,
        rows: Range<usize>,
        on_invalid: OnInvalid,
        receive: &mut dyn FnMut(Range<usize>, Scored),
    ) -> Result<()> {
        // As an operand, the class weights are one row repeated, in the kernel's own type.
        let mut weights: Vec<T> = Vec::new();
        let class_weights = (self.smoothing != 0.0 || self.class_weights.is_some() && self.targets.is_some())
            .then(|| {
                weights.extend((0..self.scores.width()).map(|class| T::of(self.class_weight(class))));
                View::from_slice("class_weight", &weights, &[weights.len()]).repeated(self.len())
            });
        let operands = [Some(&self.scores), self.targets.as_ref(), class_weights.as_ref()];
        T::with_workspace(|workspace| {
            for rows in pieces(rows, BLOCK) {
                let plain = self.selection.read(backend, rows.clone(), &mut workspace.selected);
                let block = Block {
                    backend,
                    rows: rows.clone(),
                    operands,
                    classes: &workspace.selected.classes,
                    has_classes: self.selection.classes.is_some(),
                };
                self.run_kernel(&block, &mut workspace.buffers);
                receive(rows.clone(), self.finish(backend, rows, plain, on_invalid, workspace)?);
            }
            Ok(())
        })
    }

    fn run_kernel<T: Real>(&self, block: &Block, buffers: &mut Buffers<T>) {
        let (width, cap) = (block.width(), self.cap);
        let check = Check::new(width, self.validate);
        let (soft, smoothed, class_weighted) =
            (self.targets.is_some(), self.smoothing != 0.0, self.class_weights.is_some());
        match (self.quantity, self.from_logits) {
            (Quantity::Binary { .. }, from_logits) => {
                elementwise::binary(
                    block,
                    block.classes,
                    from_logits,
                    cap,
                    &mut buffers.picks,
                    &mut buffers.outputs.loss,
                );
            }
            (Quantity::Entropy, true) => block.sweep(LogitEntropy { width }, buffers),
            (Quantity::Entropy, false) => block.sweep(ProbabilityEntropy(check), buffers),
            (Quantity::Divergence, true) => block.sweep(LogitDivergence, buffers),
            (Quantity::Divergence, false) => block.sweep(ProbabilityDivergence(check), buffers),
            (_, true) if soft || smoothed => {
                block.sweep(EveryClass::<true> { check, cap, soft, smoothed, class_weighted }, buffers)
            }
            (_, false) if soft && !smoothed && !class_weighted && cap == f64::INFINITY => block
                .sweep(SoftProbabilities(EveryClass { check, cap, soft, smoothed, class_weighted }), buffers),
            (_, false) if soft || smoothed => {
                block.sweep(EveryClass::<false> { check, cap, soft, smoothed, class_weighted }, buffers)
            }
            (_, true) if self.decide => block.sweep(IndexLogits::<true> { cap }, buffers),
            (_, true) => block.sweep(IndexLogits::<false> { cap }, buffers),
            (_, false) if self.decide => block.sweep(IndexProbabilities::<true> { check, cap }, buffers),
            (_, false) if self.validate => block.sweep(IndexProbabilities::<false> { check, cap }, buffers),
            (_, false) => elementwise::unvalidated(block, cap, buffers),
        }
    }

    /// Settles every row of the block: its loss, 0 if it is ignored, or the first error.
    fn finish<'w, T: Real>(
        &self,
        backend: Backend,
        rows: Range<usize>,
        plain: bool,
        on_invalid: OnInvalid,
        workspace: &'w mut Workspace<T>,
    ) -> Result<Scored<'w>> {
        let (count, padded) = (rows.len(), rows.len().next_multiple_of(16));
        if self.decide {
            self.record_decisions(backend, rows.clone(), workspace);
        }
        let (kernel_losses, classes) =
            (&mut workspace.buffers.outputs.loss.0, &workspace.selected.classes[..count]);
        kernel_losses[count..padded].fill(T::default());
        let (mut ignored, mut invalid) = (0, 0);
        if !plain {
            dispatch!(backend, _ => for (loss, &class) in kernel_losses.iter_mut().zip(classes) {
                let instead = T::of(if class == IGNORED { 0.0 } else { f64::NAN });
                *loss = if class < UNKNOWN { *loss } else { instead };
                ignored += u32::from(class == IGNORED);
            });
        }
        let adjusted = self.smoothing != 0.0 || self.class_weights.is_some();
        let quick_sum = T::as_f32s(&mut kernel_losses[..padded])
            .filter(|_| !adjusted && self.selection.weights.is_none())
            .and_then(|losses| crate::exact::sum_if_exact(backend, losses));
        if quick_sum.is_none() {
            let losses = &mut workspace.losses.0[..padded];
            dispatch!(backend, _ => for (wide, &loss) in losses.iter_mut().zip(&*kernel_losses) {
                *wide = loss.into();
            });
            if adjusted {
                self.adjust(backend, count, workspace);
            }
            if !plain && matches!(self.quantity, Quantity::Binary { shares: true, .. }) {
                self.mix_shares(backend, rows.clone(), workspace);
            }
            let Workspace { losses, masses, selected, .. } = workspace;
            if dispatch!(backend, _ => losses.0[..count].iter().fold(false, |any, loss| any | loss.is_nan()))
            {
                for (index, row) in rows.enumerate() {
                    if !losses.0[index].is_nan() {
                        continue;
                    }
                    let mut score =
                        on_invalid.settle(self.score_carefully::<T>(backend, row), &mut invalid)?;
                    if let Some(score) = score.as_mut().filter(|_| self.decide) {
                        score.selected.decision = selected.decisions[index];
                    }
                    ignored += u32::from(score.is_none());
                    (losses.0[index], masses.0[index]) =
                        score.as_ref().map_or((0.0, 0.0), |score| (score.loss, score.mass));
                    selected.set(index, score.map(|score| score.selected));
                }
            }
        }
        let Workspace { buffers, losses, masses, selected } = workspace;
        let losses = match (quick_sum, T::as_f32s(&mut buffers.outputs.loss.0[..count])) {
            (Some(sum), Some(losses)) => Losses::Summed { losses, sum },
            _ => Losses::Wide(&mut losses.0[..padded]),
        };
        Ok(Scored {
            backend,
            count,
            ignored: ignored as usize,
            invalid,
            selected,
            weighted: self.selection.weights.is_some(),
            masses: self.class_weights.is_some().then_some(&mut masses.0[..padded]),
            losses,
        })
    }

    fn record_decisions<T: Real>(&self, backend: Backend, rows: Range<usize>, workspace: &mut Workspace<T>) {
        let decisions = &mut workspace.selected.decisions[..rows.len()];
        let highest = &mut workspace.buffers.outputs.highest.0[..rows.len()];
        if let Quantity::Binary { .. } = self.quantity {
            self.scores.read(backend, rows.start, highest);
            let tie = T::of(if self.from_logits { 0.0 } else { 0.5 });
            dispatch!(backend, _ => for (decision, &score) in decisions.iter_mut().zip(&*highest) {
                *decision = u32::from(score > tie);
            });
        } else {
            let width = self.scores.width() as u32;
            dispatch!(backend, _ => for (decision, &column) in decisions.iter_mut().zip(&*highest) {
                *decision = column.index(width).0.min(width - 1);
            });
        }
    }

    /// Applies class weights and label smoothing.
    fn adjust<T: Real>(&self, backend: Backend, count: usize, workspace: &mut Workspace<T>) {
        let Workspace { buffers, selected, losses, masses } = workspace;
        let (losses, masses, classes) =
            (&mut losses.0[..count], &mut masses.0[..count], &selected.classes[..count]);
        if let Some(weights) = &self.class_weights {
            for index in 0..count {
                masses[index] = match weights.get(classes[index] as usize) {
                    None => 0.0,
                    Some(_) if self.targets.is_some() => buffers.outputs.mass.0[index].into(),
                    Some(&weight) => {
                        losses[index] = unless_nan(losses[index], times(weight, losses[index]));
                        weight
                    }
                };
            }
        }
        if self.smoothing != 0.0 {
            let (smoothing, width) = (self.smoothing, self.scores.width() as f64);
            dispatch!(backend, _ => for ((loss, &uniform), &class) in losses.iter_mut().zip(&buffers.outputs.uniform.0).zip(classes) {
                let smoothed = times(1.0 - smoothing, *loss) + smoothing * (uniform.into() / width);
                *loss = if class < UNKNOWN { unless_nan(*loss, smoothed) } else { *loss };
            });
        }
    }

    /// Gives the rows whose binary label is a share, which had no code, their loss.
    fn mix_shares<T: Real>(&self, backend: Backend, rows: Range<usize>, workspace: &mut Workspace<T>) {
        let Workspace { buffers, selected, losses, masses: shares } = workspace;
        let count = rows.len();
        let Some(labels) =
            self.selection.classes.as_ref().filter(|_| selected.classes[..count].contains(&UNKNOWN))
        else {
            return;
        };
        labels.rows.read(backend, rows.start, &mut shares.0[..count]);
        let (if_negative, if_positive) = (&mut buffers.outputs.uniform, &mut buffers.outputs.mass);
        for (classes, out) in [(&[0; BLOCK], &mut *if_negative), (&[1; BLOCK], &mut *if_positive)] {
            let block = Block {
                backend,
                rows: rows.clone(),
                operands: [Some(&self.scores), None, None],
                classes,
                has_classes: true,
            };
            elementwise::binary(&block, classes, self.from_logits, self.cap, &mut buffers.picks, out);
        }
        let unweighted = self.selection.weights.is_none();
        dispatch!(backend, _ => for index in 0..count.min(BLOCK) {
            let share = shares.0[index];
            let is_share = (selected.classes[index] == UNKNOWN) & (share > 0.0) & (share < 1.0) & (unweighted | is_weight(selected.weights[index]));
            let mixed = share * if_positive.0[index].into() + (1.0 - share) * if_negative.0[index].into();
            losses.0[index] = if is_share { mixed } else { losses.0[index] };
            selected.classes[index] = if is_share { 0 } else { selected.classes[index] };
        });
    }
}

#[inline(always)]
fn unless_nan(doubted: f64, value: f64) -> f64 {
    if doubted.is_nan() { doubted } else { value }
}
