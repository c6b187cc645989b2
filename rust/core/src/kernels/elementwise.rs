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
//! - Most blocks hold no probability that is 0, 1, tiny or out of range. One integer maximum shows that,
//!   and such a block gets the same bits without the steps that those values need.
//! - For a logit, max(x, 0) + ln(1 + exp(-|x|)) is the same loss, but it cannot overflow.
//! - A logarithm is a long chain of dependent steps. A block goes through several short loops instead of
//!   one long one, so that the processor can overlap more vectors.
//! - A label becomes a mask by one subtraction, and a sign by one exclusive or.
//! - An unvalidated row costs one read from memory. Rows are picked in short turns, so that the next
//!   turn's reads are under way while this turn's logarithms are taken.

use fearless_simd::prelude::*;

use super::check::{as_read, is_probability};
use super::probabilities::costs_in_place;
use crate::array::Run;
use crate::parallel::pieces;
use crate::simd::{
    Bits, Halfway, NEGLIGIBLE, Real, Vector, at_most, dispatch, exp, ln_either, prefetch, splat,
};
use crate::sweep::{Block, Buffers, Column, vouch};

/// How far ahead the scores are prefetched.
const ROWS_AHEAD: usize = 2 * crate::BLOCK;

/// Binary cross-entropy of a block, against `classes` of 0 and 1. `scratch` holds three blocks.
#[inline(never)]
pub fn binary<T: Real>(
    block: &Block,
    classes: &[u32],
    from_logits: bool,
    cap: f64,
    scratch: &mut [T],
    out: &mut Column<T>,
) {
    let (count, padded) = (block.rows.len(), block.rows.len().next_multiple_of(T::LANES));
    let (copy, scratch) = scratch[..3 * padded].split_at_mut(padded);
    let run = block.scores().grid_from(block.rows.start).column(0);
    let scores = match run.as_reals::<T>() {
        Some(values) if values.len() >= padded => &values[..padded],
        _ => {
            block.scores().read(block.backend, block.rows.start, &mut copy[..count]);
            copy[count..].fill(T::of(0.5));
            copy
        }
    };
    let (classes, out) = (&classes[..padded], &mut out.0[..padded]);
    let upcoming = run.slice(run.len().min(ROWS_AHEAD)..run.len());
    dispatch!(block.backend, simd => {
        let rows = Binary { simd, scores, classes, upcoming };
        if from_logits {
            rows.logits(scratch, out);
        } else if !rows.plain_probabilities(scratch, out) {
            rows.probabilities(out);
        }
        if cap < f64::INFINITY {
            for lanes in out.chunks_exact_mut(T::LANES) {
                let loss = Vector::<_, T>::from_slice(simd, lanes);
                at_most::<_, T>(splat::<_, T>(simd, cap), loss).store_slice(lanes);
            }
        }
    });
}

/// Whole vectors of rows.
#[derive(Clone, Copy)]
struct Binary<'a, S: Simd, T: Real> {
    simd: S,
    scores: &'a [T],
    classes: &'a [u32],
    upcoming: Run<'a>,
}

impl<S: Simd, T: Real> Binary<'_, S, T> {
    /// A vector of scores, and their labels as bits that are all set for a 0 and clear for a 1.
    #[inline(always)]
    fn at(self, index: usize) -> (Vector<S, T>, Bits<S, T>) {
        let rows = index * T::LANES..(index + 1) * T::LANES;
        let negative = T::integers(self.simd, &self.classes[rows.clone()]) - T::integer(self.simd, 1);
        (Vector::<S, T>::from_slice(self.simd, &self.scores[rows]), negative)
    }

    /// `value`, negated where the label is 0.
    #[inline(always)]
    fn signed(self, value: Vector<S, T>, negative: Bits<S, T>) -> Vector<S, T> {
        Vector::<S, T>::from_bits(value.to_bits() ^ (negative & splat::<S, T>(self.simd, -0.0).to_bits()))
    }

    #[inline(always)]
    fn logits(self, scratch: &mut [T], out: &mut [T]) {
        let (simd, zero) = (self.simd, splat::<S, T>(self.simd, 0.0));
        for (index, out) in out.chunks_exact_mut(T::LANES).enumerate() {
            prefetch(self.upcoming.address(index * T::LANES));
            let (logit, _) = self.at(index);
            exp::<S, T>(-logit.abs()).value().store_slice(out);
        }
        for (out, kept) in out.chunks_exact(T::LANES).zip(scratch.chunks_exact_mut(2 * T::LANES)) {
            Halfway::<S, T>::of_sum(splat::<S, T>(simd, 1.0), Vector::<S, T>::from_slice(simd, out))
                .store(kept);
        }
        let places = out.chunks_exact_mut(T::LANES).zip(scratch.chunks_exact(2 * T::LANES));
        for (index, (out, kept)) in places.enumerate() {
            let ((logit, negative), odds) = (self.at(index), Vector::<S, T>::from_slice(simd, out));
            let log = Halfway::<S, T>::load(simd, kept).half_ln(0) * T::of(2.0);
            // A NaN logit makes this NaN, and so the loss.
            let behind = at_most::<S, T>(zero, self.signed(logit, negative));
            (odds.simd_lt(T::of(NEGLIGIBLE)).select(odds, log) - behind).store_slice(out);
        }
    }

    /// Gives the bits of `probabilities`, and true, if every p is from `NEGLIGIBLE` up to but not including 1.
    #[inline(always)]
    fn plain_probabilities(self, scratch: &mut [T], out: &mut [T]) -> bool {
        let simd = self.simd;
        let (lowest, one) = (splat::<S, T>(simd, NEGLIGIBLE).to_bits(), splat::<S, T>(simd, 1.0).to_bits());
        let mut furthest = T::integer(simd, 0);
        for (index, kept) in scratch.chunks_exact_mut(2 * T::LANES).enumerate() {
            prefetch(self.upcoming.address(index * T::LANES));
            let (p, negative) = self.at(index);
            // As unsigned integers, whatever lies below the range wraps round to above it.
            furthest = furthest.max(p.to_bits() - lowest);
            Halfway::<S, T>::of_sum(Vector::<S, T>::from_bits(negative & one), self.signed(p, negative))
                .store(kept);
        }
        if furthest.simd_ge(one - lowest).any_true() {
            return false;
        }
        for (out, kept) in out.chunks_exact_mut(T::LANES).zip(scratch.chunks_exact(2 * T::LANES)) {
            (Halfway::<S, T>::load(simd, kept).half_ln(0) * T::of(-2.0)).store_slice(out);
        }
        true
    }

    #[inline(always)]
    fn probabilities(self, out: &mut [T]) {
        for (index, out) in out.chunks_exact_mut(T::LANES).enumerate() {
            let (p, negative) = self.at(index);
            let positive = negative.simd_eq(T::integer(self.simd, 0));
            let loss = ln_either::<S, T>(as_read::<S, T>(p), positive).abs();
            vouch::<S, T>(loss, is_probability::<S, T>(p)).store_slice(out);
        }
    }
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
