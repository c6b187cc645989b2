//! One pass over the rows: the total loss at a scale (1 / temperature) and a bias, and its derivatives.
//!
//! With a class's gap as its log-probability's distance below the row's highest, a row's loss has the slope
//! (true class's gap - mean gap) in the scale, and the variance of the gap as its curvature.

use super::input::{Chosen, Input, Part, changed_meanwhile};
use super::tile::{MASKED, Tile, Transform};
use crate::simd::{Backend, Real, dispatch};
use crate::{BLOCK, Error, Result, exact::Exact, memory, parallel::Machine};

/// What the labels and weights alone say.
pub struct Census {
    pub seen: Vec<bool>,
    pub weight: Exact,
    pub heaviest: f64,
    lightest: f64,
}

impl Census {
    pub fn of(machine: Machine, input: &Input, part: Part) -> Result<Self> {
        let seen = memory::filled(false, input.reading.classes)?;
        let mut census = Self { seen, weight: Exact::default(), heaviest: 0.0, lightest: f64::INFINITY };
        input.for_each_block(machine, 0..input.len(), part, &mut |chosen| {
            let mut weights = [0.0; BLOCK];
            for (index, class) in chosen.counted() {
                weights[index] = chosen.weights[index];
                census.seen[class] = true;
                census.heaviest = census.heaviest.max(weights[index]);
                census.lightest = census.lightest.min(weights[index]);
            }
            census.weight.add_f64s(machine.backend, &mut weights);
            Ok(())
        })?;
        match census.heaviest > 0.0 {
            true => Ok(census),
            false if input.is_empty() => Err(Error::Argument("y_score has no rows to calibrate on".into())),
            false => {
                Err(Error::Argument("every row is ignored or has weight 0: no rows to calibrate on".into()))
            }
        }
    }

    /// Half a nat on the lightest row. A row that is decided wrongly costs more, at least ln 2, so only
    /// separable rows get this low. Their fit stops here, as sure of itself as so many rows can justify.
    pub fn least_loss(&self, unit: f64) -> f64 {
        0.5 * (self.lightest / unit)
    }
}

#[derive(Clone, Copy)]
pub struct Objective<'o> {
    pub machine: Machine,
    pub input: &'o Input<'o>,
    pub part: Part<'o>,
    /// Weights count in this unit, which none exceeds.
    pub unit: f64,
}

/// Weighted sums over the rows.
#[derive(Clone, Copy)]
pub struct Totals {
    pub loss: f64,
    pub true_gap: f64,
    pub mean_gap: f64,
    pub variance: f64,
}

/// The first and second derivatives in each class's bias.
pub struct BiasDerivatives {
    pub slopes: Vec<f64>,
    pub curvatures: Vec<f64>,
}

#[derive(Default)]
struct Sums {
    /// Those of `Totals`, in its order.
    rows: [Exact; 4],
    terms: Vec<[f64; BLOCK]>,
    classes: ClassSums,
}

impl Objective<'_> {
    /// With no bias, in the scores' own precision.
    pub fn at_scale(&self, scale: f64) -> Result<Totals> {
        let sums = match self.input.fits_float32() {
            true => self.pass::<f32>(scale, &[], false),
            false => self.pass::<f64>(scale, &[], false),
        };
        Ok(sums?.totals())
    }

    /// Always in float64, since a bias's slope is a small difference of large sums.
    pub fn at(&self, scale: f64, bias: &[f64]) -> Result<(Totals, BiasDerivatives)> {
        let sums = self.pass::<f64>(scale, bias, true)?;
        Ok((sums.totals(), sums.classes.finish(bias.len())?))
    }

    pub fn total_loss(&self, scale: f64, bias: &[f64]) -> Result<Exact> {
        let [loss, ..] = self.pass::<f64>(scale, bias, false)?.rows;
        Ok(loss)
    }

    fn pass<T: Real>(&self, scale: f64, bias: &[f64], by_class: bool) -> Result<Sums> {
        let (backend, reading) = (self.machine.backend, self.input.reading);
        let transform = Transform::<T>::new(reading, scale, bias)?;
        let visit = |sums: &mut Sums, tile: &mut Tile<T>, chosen: Chosen| {
            tile.soften(&transform);
            sums.add_rows(backend, tile, chosen, self.unit, |log, class| {
                log * scale + bias.get(class).unwrap_or(&0.0)
            })?;
            if by_class {
                sums.classes.prepare(reading.classes)?;
                sums.classes.add(backend, reading.is_narrow(), tile, chosen, self.unit);
            }
            Ok(())
        };
        self.input.fold_tiles(self.machine, self.part, visit, Sums::merge)
    }
}

impl Sums {
    fn add_rows<T: Real>(
        &mut self,
        backend: Backend,
        tile: &Tile<T>,
        chosen: Chosen,
        unit: f64,
        logit: impl Fn(f64, usize) -> f64,
    ) -> Result<()> {
        let (moments, padded) = (&tile.moments, chosen.classes.len().next_multiple_of(8));
        self.terms.resize(self.rows.len(), [0.0; BLOCK]);
        self.terms.iter_mut().for_each(|terms| terms[..padded].fill(0.0));
        for (index, class) in chosen.counted() {
            let (log, weight) = (tile.log(index, class), chosen.weights[index] / unit);
            if log <= MASKED {
                return Err(impossible_truth(chosen.first + index));
            }
            let loss = (moments.shift[index].into() - logit(log, class)) + moments.log_total[index].into();
            let row = [loss, log, moments.mean[index].into(), moments.variance[index].into()];
            if !(row.iter().sum::<f64>() * weight).is_finite() {
                return Err(changed_meanwhile());
            }
            self.terms.iter_mut().zip(row).for_each(|(terms, term)| terms[index] = (weight * term).abs());
        }
        for (sum, terms) in self.rows.iter_mut().zip(&mut self.terms) {
            match chosen.classes.len() {
                1 => sum.add_f64(terms[0]),
                _ => sum.add_f64s(backend, &mut terms[..padded]),
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) {
        self.rows.iter_mut().zip(&other.rows).for_each(|(sum, part)| sum.add(part));
        self.classes.merge(other.classes);
    }

    fn totals(&self) -> Totals {
        let [loss, true_gap, mean_gap, variance] = self.rows.each_ref().map(Exact::to_f64);
        Totals { loss, true_gap, mean_gap, variance }
    }
}

fn impossible_truth(row: usize) -> Error {
    Error::Argument(format!(
        "y_score: row {row} gives its true class probability 0, which costs an infinite loss under any \
         calibrator. Pass clip= with the least probability that the scores can express, such as clip=1e-6"
    ))
}

/// Each class's Σ w (q - [it is true]) and Σ w q (1 - q), as integers in steps of 2⁻⁵², which add in any order.
#[derive(Default)]
struct ClassSums {
    settled: Vec<[i128; 2]>,
    /// Of the last `recent_rows` rows, in a width that vectorises.
    recent: [Vec<u64>; 2],
    recent_rows: usize,
}

/// A number from 0 to 1 in steps of 2⁻⁵².
#[inline(always)]
fn steps(value: f64) -> u64 {
    (value + 1.0).to_bits().wrapping_sub(1.0_f64.to_bits())
}

#[inline(always)]
fn class_terms(probability: f64, weight: f64) -> [u64; 2] {
    // A row that adds nothing may hold NaN.
    let mass = if weight > 0.0 { weight * probability } else { 0.0 };
    [steps(mass), steps(if weight > 0.0 { mass * (1.0 - probability) } else { 0.0 })]
}

impl ClassSums {
    fn prepare(&mut self, classes: usize) -> Result<()> {
        if self.settled.is_empty() {
            self.recent = [memory::filled(0, classes)?, memory::filled(0, classes)?];
            self.settled = memory::filled([0; 2], classes)?;
        }
        Ok(())
    }

    fn add<T: Real>(&mut self, backend: Backend, is_narrow: bool, tile: &Tile<T>, chosen: Chosen, unit: f64) {
        let ([masses, curvatures], totals) = (&mut self.recent, &tile.moments.total);
        if is_narrow {
            let (mut weights, mut shares) = ([0.0; BLOCK], [0.0; BLOCK]);
            for (index, &weight) in chosen.weights.iter().enumerate() {
                (weights[index], shares[index]) = (weight / unit, 1.0 / totals[index].into());
            }
            for (class, (mass, curvature)) in masses.iter_mut().zip(curvatures).enumerate() {
                let rows = tile.powers_from(class).iter().zip(&shares).zip(&weights[..chosen.weights.len()]);
                let mut sums = [*mass, *curvature];
                [*mass, *curvature] = dispatch!(backend, _ => {
                    for ((&power, &share), &weight) in rows {
                        let terms = class_terms(power.into() * share, weight);
                        sums = [sums[0].wrapping_add(terms[0]), sums[1].wrapping_add(terms[1])];
                    }
                    sums
                });
            }
        } else {
            let (weight, share) = (chosen.weights[0] / unit, 1.0 / totals[0].into());
            let classes = masses.iter_mut().zip(curvatures).zip(tile.powers_from(0));
            dispatch!(backend, _ => {
                let (weight, share) = (weight, share);
                for ((mass, curvature), &power) in classes {
                    let terms = class_terms(power.into() * share, weight);
                    (*mass, *curvature) = (mass.wrapping_add(terms[0]), curvature.wrapping_add(terms[1]));
                }
            });
        }
        for (index, class) in chosen.counted() {
            self.settled[class][0] -= i128::from(steps(chosen.weights[index] / unit));
        }
        // 4,096 rows could overflow.
        self.recent_rows += chosen.classes.len();
        if self.recent_rows >= 2048 {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.recent_rows = 0;
        for (side, recent) in self.recent.iter_mut().enumerate() {
            for (sums, part) in self.settled.iter_mut().zip(recent) {
                sums[side] += i128::from(std::mem::take(part));
            }
        }
    }

    fn merge(&mut self, mut other: Self) {
        if self.settled.is_empty() {
            std::mem::swap(self, &mut other);
        }
        other.settle();
        for (sums, parts) in self.settled.iter_mut().zip(other.settled) {
            *sums = [sums[0] + parts[0], sums[1] + parts[1]];
        }
    }

    fn finish(mut self, classes: usize) -> Result<BiasDerivatives> {
        self.prepare(classes)?;
        self.settle();
        let side =
            |side: usize| memory::collect(self.settled.iter().map(|sums| sums[side] as f64 * f64::EPSILON));
        Ok(BiasDerivatives { slopes: side(0)?, curvatures: side(1)? })
    }
}
