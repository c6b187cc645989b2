//! Takes rows through selection, a kernel and the careful path, a block at a time.

use std::ops::Range;

use super::every_class::EveryClass;
use super::logits::{IndexLogits, LogitDivergence, LogitEntropy, SmoothedLogits};
use super::plan::{Plan, Quantity};
use super::probabilities::{Check, IndexProbabilities, ProbabilityDivergence, ProbabilityEntropy};
use super::soft::SoftProbabilities;
use super::sweep::{Kernel, OPERANDS};
use super::totals::Scored;
use super::workspace::{Buffers, Pooled};
use super::{elementwise, narrow, wide};
use crate::array::{Rows, View};
use crate::parallel::pieces;
use crate::selection::OnInvalid;
use crate::simd::{Backend, Real};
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

    fn sweep_soft<T: Real>(&self, kernel: SoftProbabilities, buffers: &mut Buffers<T>) {
        #[cfg(target_arch = "x86_64")]
        if T::as_f32s(&mut buffers.outputs.loss.0)
            .is_some_and(|losses| super::soft_avx2::try_score(kernel, self, losses))
        {
            return;
        }
        self.sweep(kernel, buffers);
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
        let needs_weights = (self.smoothing != 0.0 && !self.is_simply_smoothed())
            || (self.class_weights.is_some() && self.targets.is_some());
        let class_weights = needs_weights.then(|| {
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
                receive(rows.clone(), self.settle(backend, rows, plain, on_invalid, workspace)?);
            }
            Ok(())
        })
    }

    fn is_simply_smoothed(&self) -> bool {
        let no_other_option =
            self.targets.is_none() && self.class_weights.is_none() && self.cap == f64::INFINITY;
        self.from_logits
            && no_other_option
            && self.smoothing > 0.0
            && self.smoothing <= SmoothedLogits::MAX_SMOOTHING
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
            // Their products could overflow or underflow even float64, so every row goes to `careful`.
            _ if !self.kernel_weights_are_within(1e100) => buffers.outputs.loss.0.fill(T::of(f64::NAN)),
            (_, true) if self.is_simply_smoothed() => block.sweep(SmoothedLogits::new(width), buffers),
            (_, true) if soft || smoothed => {
                block.sweep(EveryClass::<true> { check, cap, soft, smoothed, class_weighted }, buffers)
            }
            (_, false) if soft && !smoothed && !class_weighted => {
                block.sweep_soft(SoftProbabilities::new(check, cap), buffers)
            }
            (_, false) if soft || smoothed => {
                block.sweep(EveryClass::<false> { check, cap, soft, smoothed, class_weighted }, buffers)
            }
            (_, true) if self.decide => block.sweep(IndexLogits::<true>::new(cap), buffers),
            (_, true) => block.sweep(IndexLogits::<false>::new(cap), buffers),
            (_, false) if self.decide => block.sweep(IndexProbabilities::<true> { check, cap }, buffers),
            (_, false) if self.validate => block.sweep(IndexProbabilities::<false> { check, cap }, buffers),
            (_, false) => elementwise::unvalidated(block, cap, buffers),
        }
    }
}
