//! The log-odds of a row's highest class, which still rank rows whose probability rounds to 1.

use crate::{Result, interrupt, memory};

/// The other classes' powers are added as integers in these steps, so the order of the columns cannot part a tie.
const STEPS: f64 = (1_u64 << 62) as f64;
/// From this far below the runner-up, a power is less than a step.
const NEGLIGIBLE_GAP: f64 = 43.0;

/// For checked rows of two or more logits each.
pub fn log_odds_of_highest(logits: &[f64], classes: usize) -> Result<Vec<f64>> {
    let mut found = memory::with_capacity(logits.len() / classes)?;
    interrupt::for_each(logits.chunks_exact(classes), |row| found.push(of_row(row)))?;
    Ok(found)
}

fn of_row(row: &[f64]) -> f64 {
    let [top, second] = row.iter().fold([f64::NEG_INFINITY; 2], |[top, second], &logit| {
        if logit > second { [top.max(logit), top.min(logit)] } else { [top, second] }
    });
    // The highest class is counted as one more runner-up, and taken off again.
    let gaps = row.iter().map(|&logit| if logit < second { second - logit } else { 0.0 });
    let powers =
        gaps.filter(|&gap| gap < NEGLIGIBLE_GAP).map(|gap| u128::from((libm::exp(-gap) * STEPS) as u64));
    (top - second) - libm::log((powers.sum::<u128>() - STEPS as u128) as f64 / STEPS)
}
