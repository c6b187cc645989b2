//! The figures of `paired` for narrow rows, which take the separate kernels but are transposed once for all three.

use std::hint::select_unpredictable;

use super::{divergence::LogitDivergence, logits::IndexLogits, paired::PairedLogits};
use crate::dtype::Stored;
use crate::simd::dispatch;
use crate::sweep::{Block, Buffers, TARGETS, for_each_tile};

impl PairedLogits {
    pub(super) fn share_tiles(&mut self, block: &Block, cap: f64, buffers: &mut Buffers<f32>) {
        let (mut divergence, mut losses) = (LogitDivergence::default(), [IndexLogits::<true>::new(cap); 2]);
        let width = block.width() as u32;
        for_each_tile(block, buffers, |tiles| {
            let places = tiles.places.clone();
            // The KL goes first, since a loss spoils its tile.
            divergence = tiles.run(divergence);
            self.divergences[places.clone()].copy_from_slice(&tiles.outputs.loss.0[places.clone()]);
            for model in [1, 0] {
                losses[model] = tiles.run(losses[model]);
                tiles.swap_scores_with(TARGETS);
                let found =
                    tiles.outputs.loss.0[places.clone()].iter().zip(&tiles.outputs.highest.0[places.clone()]);
                let own = self.losses[model][places.clone()]
                    .iter_mut()
                    .zip(&mut self.decisions[model][places.clone()]);
                let rows = found.zip(own).zip(&mut self.divergences[places.clone()]);
                dispatch!(block.backend, _ => for (((&sum, &highest), (loss, decision)), divergence) in rows {
                    (*loss, *decision) = (sum, highest.index(width).0.min(width - 1));
                    *divergence = select_unpredictable(sum.is_nan(), sum, *divergence);
                });
            }
        });
    }
}
