//! A stored rule's decision on rows of logits: the highest class, rejected below one probability.
//!
//! The plain algorithm is a float64 softmax, its first largest entry, and a comparison. That probability
//! is 1 / (1 + odds), where the odds are the sum of exp(logit - highest) over the other classes. This
//! kernel works the odds out in the logits' own precision, and answers only where its error cannot change
//! the answer. It marks the other rows `UNSURE`, bad ones among them, and the caller redoes those.

use fearless_simd::prelude::*;

use crate::array::{Rows, Run};
use crate::dtype::Dtype;
use crate::parallel::pieces;
use crate::simd::{Backend, Real, Vector, dispatch, exp, prefetch, splat};
use crate::{Result, interrupt, memory};

pub const UNSURE: u32 = u32::MAX;

/// Lanes add up this many terms between them before their sums move to float64.
const PIECE: usize = 1024;
/// In float32 a term is off by under 6e-6 of itself, most of it from the subtraction, and its lane's sum by
/// under 4e-6 more.
const RELATIVE_ERROR: f64 = 2e-5;
/// The float64 softmax rounds 1 + odds, and float32 loses terms below 1e-38.
const ABSOLUTE_ERROR: f64 = 1e-13;
/// A logit closer than this to the highest might get the same probability.
const NEAR_TIE: f64 = 1e-12;
const LOGITS_PER_CHECK: usize = 1 << 18;

/// Gives each row its class, or the number of classes for a reject, or `UNSURE`.
pub fn decide_logits(backend: Backend, logits: &Rows, threshold: f64, columns: &mut [u32]) -> Result<()> {
    match logits.dtype() {
        Dtype::F16 | Dtype::BF16 | Dtype::F32 => decide_as::<f32>(backend, logits, threshold, columns),
        _ => decide_as::<f64>(backend, logits, threshold, columns),
    }
}

fn decide_as<T: Real>(backend: Backend, logits: &Rows, threshold: f64, columns: &mut [u32]) -> Result<()> {
    let (width, mut copy) = (logits.width(), Vec::new());
    let most_odds = if threshold > 0.0 { (1.0 - threshold) / threshold } else { f64::INFINITY };
    for block in pieces(0..logits.len(), LOGITS_PER_CHECK.div_ceil(width.max(1))) {
        if block.start > 0 {
            interrupt::check()?;
        }
        for row in block {
            let values = plain::<T>(backend, logits.row(row), &mut copy)?;
            let ahead = logits.row((row + 1).min(logits.len() - 1)).address(0);
            columns[row] = match dispatch!(backend, simd => highest(simd, values, ahead)) {
                Some((class, odds)) if odds * (1.0 + RELATIVE_ERROR) + ABSOLUTE_ERROR < most_odds => {
                    class as u32
                }
                Some((_, odds)) if odds * (1.0 - RELATIVE_ERROR) - ABSOLUTE_ERROR > most_odds => width as u32,
                _ => UNSURE,
            };
        }
    }
    Ok(())
}

/// The row where it lies, or else converted into `copy`.
#[inline]
fn plain<'a, T: Real>(backend: Backend, row: Run<'a>, copy: &'a mut Vec<T>) -> Result<&'a [T]> {
    if let Some(values) = row.as_reals() {
        return Ok(values);
    }
    if copy.is_empty() {
        *copy = memory::filled(T::of(0.0), row.len())?;
    }
    row.read(backend, copy);
    Ok(copy)
}

/// The first highest class and the odds against it, which are NaN if a logit is. None if the highest logit
/// is not finite, or an earlier one is all but equal to it. The row at `ahead` is fetched meanwhile.
#[inline(always)]
fn highest<S: Simd, T: Real>(simd: S, logits: &[T], ahead: *const u8) -> Option<(usize, f64)> {
    let masked = splat::<S, T>(simd, f64::NEG_INFINITY);
    let (mut top, mut twin) = (padded::<S, T>(simd, logits), masked);
    let mut pairs = logits.chunks_exact(2 * T::LANES);
    for pair in &mut pairs {
        top = top.max(Vector::<S, T>::from_slice(simd, &pair[..T::LANES]));
        twin = twin.max(Vector::<S, T>::from_slice(simd, &pair[T::LANES..]));
    }
    if let Some(odd) = pairs.remainder().get(..T::LANES) {
        twin = twin.max(Vector::<S, T>::from_slice(simd, odd));
    }
    let top = top.max(twin).reduce_max();
    if !top.into().is_finite() {
        return None;
    }

    let near = splat::<S, T>(simd, top.into() - NEAR_TIE);
    let mut start = 0;
    for lanes in logits.chunks_exact(T::LANES) {
        if Vector::<S, T>::from_slice(simd, lanes).simd_ge(near).any_true() {
            break;
        }
        start += T::LANES;
    }
    let near: f64 = near[0].into();
    let class = start + logits[start..].iter().position(|&logit| logit.into() >= near)?;
    if logits[class].into() != top.into() {
        return None;
    }

    let (top, mut odds) = (Vector::<S, T>::splat(simd, top), 0.0);
    for others in [0..class, class + 1..logits.len()] {
        for piece in pieces(others, PIECE) {
            let mut ahead = ahead.wrapping_add(piece.start * size_of::<T>());
            let piece = &logits[piece];
            let mut sum = exp::<S, T>(padded::<S, T>(simd, piece) - top).value();
            for lanes in piece.chunks_exact(T::LANES) {
                prefetch(ahead);
                ahead = ahead.wrapping_add(size_of_val(lanes));
                sum = exp::<S, T>(Vector::<S, T>::from_slice(simd, lanes) - top).add_to(sum);
            }
            odds += sum.reduce_sum().into();
        }
    }
    Some((class, odds))
}

/// The logits after the last whole vector, among masked lanes.
#[inline(always)]
fn padded<S: Simd, T: Real>(simd: S, logits: &[T]) -> Vector<S, T> {
    let rest = logits.chunks_exact(T::LANES).remainder();
    let mut lanes = splat::<S, T>(simd, f64::NEG_INFINITY);
    lanes.as_mut_slice()[..rest.len()].copy_from_slice(rest);
    lanes
}
