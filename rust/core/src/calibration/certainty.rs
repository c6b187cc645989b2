//! Keeps a fit short of certainty where only ties keep the rows from being separable.
//!
//! The loss then falls for ever towards what the ties cost, and a search ends only at its tolerance, with the
//! other rows at probabilities such as 1e-15. A bias can tie any two classes, and rounding can part two that
//! are tied. So ties are not looked for in the rows: they show as a loss that does not rise past the fit.

use super::bounds::{LEAST_SCALE, MOST_SCALE};
use crate::Result;

/// A change of the loss by this share of `Census::least_loss` is next to nothing.
pub const SLIGHT: f64 = 1e-3;

/// The least loss at a scale.
pub trait Profile: FnMut(f64) -> Result<f64> {}
impl<F: FnMut(f64) -> Result<f64>> Profile for F {}

/// The least scale from `low` up at which the loss is within `least_loss` of the `floor` that a search found
/// at `end`. There is none if the loss has a minimum there.
pub fn softer_scale(
    mut loss_at: impl Profile,
    low: f64,
    (end, floor): (f64, f64),
    least_loss: f64,
) -> Result<Option<f64>> {
    let rise = loss_at(MOST_SCALE.min(2.0 * end))? - floor;
    if rise > SLIGHT * least_loss {
        return Ok(None);
    }
    // Scores that tell little are flat on both sides of their minimum.
    let gain = loss_at(LEAST_SCALE)? - floor;
    if gain <= SLIGHT * least_loss || rise > SLIGHT * gain {
        return Ok(None);
    }
    least_scale(loss_at, low.min(end), end, floor + least_loss).map(Some)
}

/// The least scale between the two whose loss is at most `enough`, as that of `high` is.
pub fn least_scale(mut loss_at: impl Profile, mut low: f64, mut high: f64, enough: f64) -> Result<f64> {
    if loss_at(low)? <= enough {
        return Ok(low);
    }
    while high > low * (1.0 + 1e-6) {
        let middle = f64::sqrt(low * high);
        *(if loss_at(middle)? <= enough { &mut high } else { &mut low }) = middle;
    }
    Ok(high)
}
