//! The thresholds that may be certified, from the pilot's scores alone.

use crate::rules::scale::score;
use crate::{Result, memory};

/// Rising thresholds from -inf to +inf, with about the same weight of the pilot between neighbours.
///
/// `pilot` has each row's key and weight, by rising key.
pub fn thresholds(pilot: &[(u64, f64)], steps: usize) -> Result<Vec<f64>> {
    let mut total = 0.0;
    // Each distinct score stands at the middle of its weight.
    let knots = memory::collect(pilot.chunk_by(|a, b| a.0 == b.0).map(|tied| {
        let weight: f64 = tied.iter().map(|row| row.1).sum();
        total += weight;
        (score(tied[0].0), total - weight / 2.0)
    }))?;
    let mut grid = vec![f64::NEG_INFINITY];
    for step in (0..=steps).filter(|_| !knots.is_empty()) {
        let at = total * step as f64 / steps as f64;
        let next = knots.partition_point(|knot| knot.1 < at);
        let ((low, from), (high, to)) = (knots[next.saturating_sub(1)], knots[next.min(knots.len() - 1)]);
        let along = (at - from) / (to - from);
        let between = low * (1.0 - along) + high * along;
        grid.push(if low < between && between < high { between } else { high });
    }
    grid.push(f64::INFINITY);
    grid.sort_unstable_by(f64::total_cmp);
    grid.dedup();
    Ok(grid)
}
