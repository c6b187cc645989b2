//! The sums for each class, which give the derivatives of the loss in its bias.

use super::input::Chosen;
use super::tile::{MOST_LANES, Tile};
use crate::simd::{Real, dispatch};
use crate::{BLOCK, Result, memory};

/// A row's coupling lies between -1/e and 4.5, for any number of classes up to the limit. These bring it within 0 to 1.
const COUPLING_OFFSET: f64 = 0.5;
const COUPLING_RANGE: f64 = 8.0;

/// The first and second derivatives in each class's bias.
pub struct BiasDerivatives {
    pub slopes: Vec<f64>,
    pub curvatures: Vec<f64>,
    /// The scale times the derivative of each slope in the scale. They are 0 unless they were added up.
    pub couplings: Vec<f64>,
}

/// Each class's Σ w (q - [it is true]), Σ w q (1 - q) and Σ w q (x - mean x), as integers in steps of 2⁻⁵², which
/// add in any order.
#[derive(Default)]
pub struct ClassSums {
    settled: Vec<[i128; 3]>,
    /// Of the last `recent_rows` rows, in a width that vectorises.
    recent: [Vec<u64>; 3],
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

#[inline(always)]
fn coupling_term(probability: f64, deviation: f64, weight: f64) -> u64 {
    steps(if weight > 0.0 {
        (probability * deviation + COUPLING_OFFSET) * (weight / COUPLING_RANGE)
    } else {
        0.0
    })
}

/// Each row's weight, and the reciprocal of the sum of its powers.
fn weights_and_shares<T: Real>(tile: &Tile<T>, chosen: Chosen, unit: f64) -> [[f64; BLOCK]; 2] {
    let (mut weights, mut shares) = ([0.0; BLOCK], [0.0; BLOCK]);
    for (index, &weight) in chosen.weights.iter().enumerate() {
        (weights[index], shares[index]) = (weight / unit, 1.0 / tile.moments.total[index].into());
    }
    [weights, shares]
}

/// With few classes, one class's vector in each strip.
#[inline(always)]
fn of_class<T: Real>(values: &[T], class: usize, classes: usize) -> impl Iterator<Item = &[T]> {
    values.chunks_exact(classes * T::LANES).map(move |strip| &strip[class * T::LANES..][..T::LANES])
}

impl ClassSums {
    pub fn prepare(&mut self, classes: usize) -> Result<()> {
        if self.settled.is_empty() {
            self.recent =
                [memory::filled(0, classes)?, memory::filled(0, classes)?, memory::filled(0, classes)?];
            self.settled = memory::filled([0; 3], classes)?;
        }
        Ok(())
    }

    /// For a tile with no bias. `add` must follow.
    pub fn add_couplings<T: Real>(&mut self, tile: &Tile<T>, chosen: Chosen, unit: f64, scale: f64) {
        let (couplings, means) = (&mut self.recent[2], &tile.moments.mean);
        if tile.reading.is_narrow() {
            let [weights, shares] = weights_and_shares(tile, chosen, unit);
            let (rows, classes) = (chosen.weights.len(), tile.reading.classes);
            for (class, coupling) in couplings.iter_mut().enumerate() {
                let entries =
                    of_class(tile.powers(), class, classes).zip(of_class(tile.logs(), class, classes));
                let sums = dispatch!(tile.backend, _ => {
                    let (mut sums, scale) = ([0_u64; MOST_LANES], scale);
                    for (first, (powers, logs)) in (0..rows).step_by(T::LANES).zip(entries) {
                        let (shares, weights) = (&shares[first..][..T::LANES], &weights[first..][..T::LANES]);
                        let means = &means[first..][..T::LANES];
                        for lane in 0..T::LANES {
                            let deviation = scale * (logs[lane].into() - means[lane].into());
                            let term = coupling_term(powers[lane].into() * shares[lane], deviation, weights[lane]);
                            sums[lane] = sums[lane].wrapping_add(term);
                        }
                    }
                    sums
                });
                *coupling = sums.into_iter().fold(*coupling, u64::wrapping_add);
            }
        } else {
            let (weight, share) = (chosen.weights[0] / unit, scale / tile.moments.total[0].into());
            let classes = couplings.iter_mut().zip(tile.powers()).zip(tile.logs());
            let mean: f64 = means[0].into();
            dispatch!(tile.backend, _ => {
                let (weight, share, mean) = (weight, share, mean);
                for ((coupling, &power), &log) in classes {
                    *coupling = coupling.wrapping_add(coupling_term(power.into() * share, log.into() - mean, weight));
                }
            });
        }
    }

    pub fn add<T: Real>(&mut self, tile: &Tile<T>, chosen: Chosen, unit: f64) {
        let ([masses, curvatures, _], totals) = (&mut self.recent, &tile.moments.total);
        if tile.reading.is_narrow() {
            let [weights, shares] = weights_and_shares(tile, chosen, unit);
            let (rows, classes) = (chosen.weights.len(), tile.reading.classes);
            for (class, (mass, curvature)) in masses.iter_mut().zip(curvatures).enumerate() {
                let powers = of_class(tile.powers(), class, classes);
                let sums = dispatch!(tile.backend, _ => {
                    let mut sums = [[0_u64; MOST_LANES]; 2];
                    for (first, powers) in (0..rows).step_by(T::LANES).zip(powers) {
                        let (shares, weights) = (&shares[first..][..T::LANES], &weights[first..][..T::LANES]);
                        for lane in 0..T::LANES {
                            let terms = class_terms(powers[lane].into() * shares[lane], weights[lane]);
                            sums[0][lane] = sums[0][lane].wrapping_add(terms[0]);
                            sums[1][lane] = sums[1][lane].wrapping_add(terms[1]);
                        }
                    }
                    sums
                });
                *mass = sums[0].into_iter().fold(*mass, u64::wrapping_add);
                *curvature = sums[1].into_iter().fold(*curvature, u64::wrapping_add);
            }
        } else {
            let (weight, share) = (chosen.weights[0] / unit, 1.0 / totals[0].into());
            let classes = masses.iter_mut().zip(curvatures).zip(tile.powers());
            dispatch!(tile.backend, _ => {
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

    pub fn merge(&mut self, mut other: Self) {
        if self.settled.is_empty() {
            std::mem::swap(self, &mut other);
        }
        other.settle();
        for (sums, parts) in self.settled.iter_mut().zip(other.settled) {
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
        }
    }

    pub fn finish(mut self, classes: usize) -> Result<BiasDerivatives> {
        self.prepare(classes)?;
        self.settle();
        let side =
            |side: usize| memory::collect(self.settled.iter().map(|sums| sums[side] as f64 * f64::EPSILON));
        // The couplings sum to 0, so their mean is the offsets.
        let offsets = self.settled.iter().map(|sums| sums[2]).sum::<i128>() / classes as i128;
        let couplings =
            self.settled.iter().map(|sums| (sums[2] - offsets) as f64 * (f64::EPSILON * COUPLING_RANGE));
        Ok(BiasDerivatives { slopes: side(0)?, curvatures: side(1)?, couplings: memory::collect(couplings)? })
    }
}
