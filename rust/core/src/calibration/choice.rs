//! Whether the rows support a bias for each class, as well as a temperature.
//!
//! They do if the biases save more loss than their `Price`. To learn what they save takes an affine fit, which
//! costs several times what a temperature does. So a `Screen` first estimates it from the derivatives at the
//! best temperature, as Rao's score test does, and rules out the plain cases.

use super::class_sums::BiasDerivatives;
use super::input::Chosen;
use super::loss::{Census, Objective, Totals};
use super::tile::Tile;
use super::{Ending, affine};
use crate::{BLOCK, Result, exact::Exact, memory};

/// A gain in nats a row that is worth having.
const WORTHWHILE: f64 = 0.01;
/// The estimate has only part of the Hessian. What it finds beyond chance may fall short by this factor.
const SHORTFALL: f64 = 2.0;
/// After a step of less than this share of the scale, Newton's method is all but there.
const LAST_STEP: f64 = 0.05;
/// A look at the rows serves any scale within this share of its own.
const REACH: f64 = 0.005;
const SPREAD_ROUNDS: usize = 30;
/// Below this share of the rows' weight, a curvature may be rounding.
const LEAST_CURVATURE: f64 = 1e-9;
/// The biases are taken to leave at least this share of the scale's curvature.
const LEAST_OWN_SHARE: f64 = 1e-4;
/// Rows are looked at as a possible table of counts up to this many.
const MOST_TABLE_ROWS: usize = 10_000;

/// The affine fit from the best `scale` with no bias, if it saves its price.
pub fn biases_if_supported(
    objective: &Objective,
    census: &Census,
    mut screen: Screen,
    scale: f64,
    ending: Ending,
) -> Result<Option<(f64, Vec<f64>, Ending)>> {
    let price = Price::of(objective, census)?;
    // The screen needs a scale at which the slope is 0.
    if ending != Ending::Limit && !screen.passes(objective, scale, price)? {
        return Ok(None);
    }
    let biased = affine::search(objective, census, scale, ending == Ending::Separable)?;
    let saved =
        objective.total_loss(scale, &[])?.to_f64() - objective.total_loss(biased.0, &biased.1)?.to_f64();
    Ok((saved > price.asked).then_some(biased))
}

/// Losses, in the objective's unit.
#[derive(Clone, Copy)]
struct Price {
    /// What the biases must save.
    asked: f64,
    /// What they save on average where none is needed.
    by_chance: f64,
}

impl Price {
    /// Schwarz's (BIC), which on n rows is (K - 1) ln n / 2 nats. With many classes and few rows that would pass
    /// up large gains. So it is enough to pay Akaike's K - 1, ln n against chance, and `WORTHWHILE` for each row.
    fn of(objective: &Objective, census: &Census) -> Result<Self> {
        let (rows, biases) = (effective_rows(objective, census)?, (census.seen.len() - 1) as f64);
        let (doubt, per_row) = (libm::log(rows).max(2.0), census.weight.over(&objective.unit.into()) / rows);
        let nats = (biases * doubt / 2.0).min(biases + doubt + WORTHWHILE * rows);
        Ok(Self { asked: nats * per_row, by_chance: biases / 2.0 * per_row })
    }
}

/// Kish's (Σ w)² / Σ w², unless the weights are counts.
fn effective_rows(objective: &Objective, census: &Census) -> Result<f64> {
    let Objective { machine, input, part, unit } = *objective;
    let weight = census.weight.over(&unit.into());
    if input.selection.weights.is_none() {
        return Ok(weight);
    }
    let (mut squares, mut rows, mut are_whole) = (Exact::default(), 0, true);
    input.for_each_block(machine, 0..input.len(), part, &mut |chosen| {
        let mut terms = [0.0; BLOCK];
        for (index, _) in chosen.counted() {
            let own = chosen.weights[index];
            (terms[index], rows) = ((own / unit) * (own / unit), rows + 1);
            are_whole &= own == f64::from(own as u32);
        }
        squares.add_f64s(machine.backend, &mut terms);
        Ok(())
    })?;
    let are_counts = are_whole && rows <= MOST_TABLE_ROWS && is_table_of_counts(objective)?;
    Ok(if are_counts { census.weight.to_f64() } else { weight * weight / squares.to_f64() })
}

/// A table lists the same scores for several classes, and never twice for one. A sample does neither, or both.
fn is_table_of_counts(objective: &Objective) -> Result<bool> {
    let visit = |rows: &mut Vec<(u64, usize)>, tile: &mut Tile<f64>, chosen: Chosen| {
        rows.extend(chosen.counted().map(|(index, class)| (tile.hash(index), class)));
        Ok(())
    };
    let mut rows = objective.input.fold_tiles(objective.machine, objective.part, visit, Vec::extend)?;
    rows.sort_unstable();
    let shared = rows.windows(2).filter(|pair| pair[0].0 == pair[1].0).count();
    Ok(10 * shared >= rows.len() && rows.windows(2).all(|pair| pair[0] != pair[1]))
}

/// What the biases promise to save.
pub struct Screen {
    weight: f64,
    /// The scale at which the rows were looked at, and the promise there.
    seen: Option<(f64, f64)>,
}

impl Screen {
    pub fn new(objective: &Objective, census: &Census) -> Self {
        Self { weight: census.weight.over(&objective.unit.into()), seen: None }
    }

    /// Whether the pass after this step of the scale should be a `look`, which spares a pass of its own.
    pub fn is_due(&self, from: f64, to: f64) -> bool {
        (to / from - 1.0).abs() < LAST_STEP && self.promise_at(to).is_none()
    }

    pub fn look(&mut self, objective: &Objective, scale: f64) -> Result<Totals> {
        let (totals, derivatives) = objective.at_scale_by_class(scale)?;
        let promise = promise(scale, totals, &derivatives, LEAST_CURVATURE * self.weight)?;
        self.seen = Some((scale, promise.min(totals.loss)));
        Ok(totals)
    }

    /// Whether, from the best `scale`, the biases may save their `price`.
    fn passes(&mut self, objective: &Objective, scale: f64, price: Price) -> Result<bool> {
        if self.promise_at(scale).is_none() {
            self.look(objective, scale)?;
        }
        let most = |promise| price.by_chance + SHORTFALL * (promise - price.by_chance);
        Ok(self.promise_at(scale).is_some_and(|promise| most(promise) > price.asked))
    }

    fn promise_at(&self, scale: f64) -> Option<f64> {
        self.seen.filter(|&(own, _)| (scale / own - 1.0).abs() < REACH).map(|(_, promise)| promise)
    }
}

/// How much more one of Newton's steps would save in the biases and the scale, than in the scale alone.
///
/// The scale must be part of it. With a rare class, a temperature can stand in for a bias so well that the
/// slopes are nearly 0, though the two together would save much.
fn promise(scale: f64, totals: Totals, derivatives: &BiasDerivatives, least_curvature: f64) -> Result<f64> {
    let BiasDerivatives { slopes, curvatures, couplings } = derivatives;
    let curvatures = memory::collect(curvatures.iter().map(|own| own.max(least_curvature)))?;
    let spreads = spreads(&curvatures)?;
    let tempered =
        memory::collect(slopes.iter().zip(&curvatures).map(|(&slope, &own)| tempered(slope, own)))?;
    let product = |left: &[f64], right: &[f64]| -> f64 {
        left.iter().zip(right).zip(&spreads).map(|((left, right), spread)| left * right / spread).sum()
    };
    let slope = scale * (totals.true_gap - totals.mean_gap);
    let curvature = (scale * scale * totals.variance).max(least_curvature);
    let own_slope = slope - product(couplings, slopes);
    let own_curvature = (curvature - product(couplings, couplings)).max(LEAST_OWN_SHARE * curvature);
    Ok((product(&tempered, slopes) + own_slope * own_slope / own_curvature - slope * slope / curvature) / 2.0)
}

/// A class that comes far more often than expected saves only about the logarithm of that, as a Poisson count
/// does. This is the slope whose product with the true one gives that saving.
fn tempered(slope: f64, curvature: f64) -> f64 {
    match -slope / curvature {
        excess if excess > 0.01 => -2.0 * curvature * ((1.0 + excess) * libm::log1p(excess) / excess - 1.0),
        _ => slope,
    }
}

/// The d for which diag(d) - d dᵀ / Σ d has this diagonal. That matrix stands in for the biases' Hessian, and
/// its inverse is diag(1 / d) on vectors that sum to 0. For two or three classes it is the Hessian itself.
fn spreads(curvatures: &[f64]) -> Result<Vec<f64>> {
    let mut spreads = memory::collect(curvatures.iter().copied())?;
    for _ in 0..SPREAD_ROUNDS {
        let total: f64 = spreads.iter().sum();
        for (spread, curvature) in spreads.iter_mut().zip(curvatures) {
            *spread = curvature / (1.0 - *spread / total).max(f64::EPSILON);
        }
    }
    Ok(spreads)
}
