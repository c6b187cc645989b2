//! One pass over the rows: the total loss at a scale (1 / temperature) and a bias, and its derivatives.
//!
//! With a class's gap as its log-probability's distance below the row's highest, a row's loss has the slope
//! (true class's gap - mean gap) in the scale, and the variance of the gap as its curvature.

use super::class_sums::{BiasDerivatives, ClassSums};
use super::input::{Chosen, Input, Part, changed_meanwhile};
use super::tile::{MASKED, Tile, Transform};
use crate::simd::{Backend, Real};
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

/// What a pass adds up for each class.
#[derive(Clone, Copy, PartialEq)]
enum ByClass {
    Nothing,
    Derivatives,
    AndCouplings,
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
        Ok(self.unbiased_pass(scale, ByClass::Nothing)?.totals())
    }

    /// The very totals of `at_scale`, and rough derivatives in the biases, with their couplings.
    pub fn at_scale_by_class(&self, scale: f64) -> Result<(Totals, BiasDerivatives)> {
        let sums = self.unbiased_pass(scale, ByClass::AndCouplings)?;
        Ok((sums.totals(), sums.classes.finish(self.input.reading.classes)?))
    }

    fn unbiased_pass(&self, scale: f64, by_class: ByClass) -> Result<Sums> {
        match self.input.fits_float32() {
            true => self.pass::<f32>(scale, &[], by_class),
            false => self.pass::<f64>(scale, &[], by_class),
        }
    }

    /// Always in float64, since a bias's slope is a small difference of large sums.
    pub fn at(&self, scale: f64, bias: &[f64]) -> Result<(Totals, BiasDerivatives)> {
        let sums = self.pass::<f64>(scale, bias, ByClass::Derivatives)?;
        Ok((sums.totals(), sums.classes.finish(bias.len())?))
    }

    pub fn total_loss(&self, scale: f64, bias: &[f64]) -> Result<Exact> {
        let [loss, ..] = self.pass::<f64>(scale, bias, ByClass::Nothing)?.rows;
        Ok(loss)
    }

    fn pass<T: Real>(&self, scale: f64, bias: &[f64], by_class: ByClass) -> Result<Sums> {
        let (backend, reading) = (self.machine.backend, self.input.reading);
        let transform = Transform::<T>::new(reading, scale, bias)?;
        let visit = |sums: &mut Sums, tile: &mut Tile<T>, chosen: Chosen| {
            tile.soften(&transform);
            sums.add_rows(backend, tile, chosen, self.unit, |log, class| {
                log * scale + bias.get(class).unwrap_or(&0.0)
            })?;
            if by_class != ByClass::Nothing {
                sums.classes.prepare(reading.classes)?;
                if by_class == ByClass::AndCouplings {
                    sums.classes.add_couplings(tile, chosen, self.unit, scale);
                }
                sums.classes.add(tile, chosen, self.unit);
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
