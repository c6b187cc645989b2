//! The best scale, which is 1 / temperature, with no bias.
//!
//! The loss is convex in the scale, and least where the mean gap equals the true classes' gap. Newton's
//! method finds that place, on the logarithm of the mean gap, which is nearly straight where the gap itself
//! decays exponentially. Once two passes are near it, a cubic through both does better still. A bracket
//! catches any step that goes astray.

use super::bounds::{Ending, LEAST_SCALE, MOST_SCALE};
use super::certainty::{least_scale, softer_scale};
use super::choice::Screen;
use super::loss::{Objective, Totals};
use crate::Result;

/// After this many passes, every second one halves the bracket.
const TRUSTED_STEPS: usize = 8;

/// What one pass says of the place sought, which is where `excess` is 0.
#[derive(Clone, Copy)]
struct Sighting {
    scale: f64,
    /// ln(mean gap / true gap), and the change of the scale for each unit of it.
    excess: f64,
    rate: f64,
}

impl Sighting {
    fn new(scale: f64, totals: Totals) -> Self {
        let excess = libm::log(totals.mean_gap / totals.true_gap);
        Self { scale, excess, rate: -totals.mean_gap / totals.variance }
    }

    fn newton_step(self) -> f64 {
        -self.excess * self.rate
    }

    fn next_scale(self, earlier: Option<Self>) -> f64 {
        let step = self.newton_step();
        match earlier.filter(|earlier| self.excess.abs() < earlier.excess.abs() / 2.0) {
            // Hermite's cubic for the scale as a function of the excess, by divided differences.
            Some(earlier) => {
                let span = earlier.excess - self.excess;
                let secant = (earlier.scale - self.scale) / span;
                let second = (secant - self.rate) / span;
                let third = ((earlier.rate - secant) / span - second) / span;
                self.scale + step + self.excess * self.excess * (second - earlier.excess * third)
            }
            // A step down is taken in the logarithm, so that it cannot pass 0.
            None if step < 0.0 => self.scale * libm::exp(step / self.scale),
            None => self.scale + step,
        }
    }
}

/// A `screen` gets its look at the rows from one of the last passes.
pub fn search(objective: &Objective, least_loss: f64, screen: Option<&mut Screen>) -> Result<(f64, Ending)> {
    let mut totals = objective.at_scale(1.0)?;
    if totals.true_gap == 0.0 {
        return sharpen(objective, totals, least_loss);
    }
    let (scale, ending) = descend(objective, &mut totals, screen)?;
    // A loss that curves this much has a true minimum.
    if scale * scale * totals.variance > least_loss {
        return Ok((scale, ending));
    }
    let loss_at = |scale| Ok(objective.total_loss(scale, &[])?.to_f64());
    let softer = softer_scale(loss_at, 1.0, (scale, loss_at(scale)?), least_loss)?;
    Ok(softer.map_or((scale, ending), |softer| (softer, Ending::Separable)))
}

/// Starts from the `totals` at a scale of 1, and leaves those of its last pass.
fn descend(
    objective: &Objective,
    totals: &mut Totals,
    mut screen: Option<&mut Screen>,
) -> Result<(f64, Ending)> {
    // The error that remains after a Newton step is about its square.
    let last_step = if objective.input.fits_float32() { 1e-4 } else { 1e-7 };
    let (mut scale, mut low, mut high, mut stride) = (1.0_f64, None, None, 2.0_f64);
    let mut earlier = None;
    for pass in 0.. {
        let should_rise = totals.mean_gap > totals.true_gap;
        *(if should_rise { &mut low } else { &mut high }) = Some(scale);
        if scale == if should_rise { MOST_SCALE } else { LEAST_SCALE } {
            return Ok((scale, Ending::Limit));
        }
        let sighting = Sighting::new(scale, *totals);
        let step = sighting.newton_step();
        if step.abs() <= last_step * scale {
            return Ok(((scale + step).clamp(LEAST_SCALE, MOST_SCALE), Ending::Minimum));
        }
        let next = sighting.next_scale(earlier.replace(sighting));
        let is_inside = low.unwrap_or(LEAST_SCALE) < next && next < high.unwrap_or(MOST_SCALE);
        let before = scale;
        scale = match (low, high) {
            (Some(low), Some(high)) if high <= low * (1.0 + 1e-12) => break,
            _ if is_inside && (pass < TRUSTED_STEPS || pass % 2 == 1) => next,
            (Some(low), Some(high)) => (low * high).sqrt(),
            _ => {
                stride *= stride;
                (if should_rise { scale * stride } else { scale / stride }).clamp(LEAST_SCALE, MOST_SCALE)
            }
        };
        *totals = match screen.as_deref_mut() {
            Some(screen) if screen.is_due(before, scale) => screen.look(objective, scale)?,
            _ => objective.at_scale(scale)?,
        };
    }
    Ok((scale, Ending::Minimum))
}

/// Where every true class has its row's highest score: the least scale from 1 up at which the loss is within
/// `least_loss` of what ties alone cost.
fn sharpen(objective: &Objective, unchanged: Totals, least_loss: f64) -> Result<(f64, Ending)> {
    if unchanged.mean_gap == 0.0 && unchanged.loss > least_loss {
        // Only tied classes have any probability, so the scale makes no difference.
        return Ok((1.0, Ending::Minimum));
    }
    let enough = objective.at_scale(MOST_SCALE)?.loss + least_loss;
    let scale = least_scale(|scale| Ok(objective.at_scale(scale)?.loss), 1.0, MOST_SCALE, enough)?;
    Ok((scale, Ending::Separable))
}
