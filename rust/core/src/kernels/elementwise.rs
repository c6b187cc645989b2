//! Kernels that read one score a row: the binary losses, and probabilities that are not validated.
//!
//! The plain algorithms are:
//!
//! ```text
//! probability: loss = -ln(p) if the label is 1, else -ln(1 - p)
//! logit:       loss = ln(1 + exp(x)), where x = -logit if the label is 1, else logit
//! unvalidated: loss = -ln(row[class])
//! ```
//!
//! Each lane holds a row, so there is nothing to transpose and no `Sweep`. The rest is care for small
//! losses and for memory:
//!
//! - Rounding 1 - p would lose a small p. `ln_either` works from the two parts of that sum, and takes
//!   one logarithm whichever the label is.
//! - For a logit, max(x, 0) + ln(1 + exp(-|x|)) is the same loss, but it cannot overflow.
//! - An unvalidated row costs one read from memory. Rows are picked in short turns, so that the next
//!   turn's reads are under way while this turn's logarithms are taken.

use fearless_simd::prelude::*;

use super::probabilities::{as_read, costs_in_place, is_probability};
use crate::parallel::pieces;
use crate::simd::{Real, Vector, dispatch, exp, ln_1p, ln_either, prefetch};
use crate::sweep::{Block, Buffers, Column, vouch};

/// Binary cross-entropy of a block, against `classes` of 0 and 1.
#[inline(never)]
pub fn binary<T: Real>(
    block: &Block,
    classes: &[u32],
    from_logits: bool,
    cap: f64,
    scores: &mut Column<T>,
    out: &mut Column<T>,
) {
    let (count, padded) = (block.rows.len(), block.rows.len().next_multiple_of(T::LANES));
    let run = block.scores().grid_from(block.rows.start).column(0);
    let scores = match run.as_reals::<T>() {
        Some(values) if values.len() >= padded => &values[..padded],
        _ => {
            block.scores().read(block.backend, block.rows.start, &mut scores.0[..count]);
            &scores.0[..padded]
        }
    };
    let vectors = scores
        .chunks_exact(T::LANES)
        .zip(classes.chunks_exact(T::LANES))
        .zip(out.0.chunks_exact_mut(T::LANES));
    dispatch!(block.backend, simd => for (index, ((scores, classes), out)) in vectors.enumerate() {
        prefetch(run.address(count + index * T::LANES));
        let score = Vector::<_, T>::from_slice(simd, scores);
        let positive = T::integers(simd, classes).simd_eq(T::integer(simd, 1));
        let (loss, sound) = if from_logits {
            let against = positive.select(-score, score);
            let loss = against.max(T::of(0.0)) + ln_1p::<_, T>(exp::<_, T>(-score.abs()).value());
            (loss, !score.is_nan())
        } else {
            (ln_either::<_, T>(as_read::<_, T>(score), positive).abs(), is_probability::<_, T>(score))
        };
        vouch::<_, T>(loss.min(T::of(cap)), sound).store_slice(out);
    });
}

/// The cost of the true class's probability, with no look at the rest of the row.
#[inline(never)]
pub fn unvalidated<T: Real>(block: &Block, cap: f64, buffers: &mut Buffers<T>) {
    let losses = &mut buffers.outputs.loss.0;
    // Short turns keep reads from memory in flight while the logarithms are taken.
    for turn in pieces(0..block.rows.len(), 64) {
        let (first, classes) = (block.rows.start + turn.start, &block.classes[turn.clone()]);
        let losses = &mut losses[turn.start..turn.end.next_multiple_of(T::LANES)];
        for (place, grid) in block.scores().grids(first..first + turn.len()) {
            grid.pick(&classes[place.clone()], &mut losses[place]);
        }
        costs_in_place(block.backend, cap, losses);
    }
}
