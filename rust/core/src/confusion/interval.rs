//! What a confidence interval for the NI of the population behind the rows is made from.
//!
//! It is the delta method on the scale asin √NI, where the spread stays finite and nearly even right up
//! to 0 and 1, around an NI corrected for its upward bias. `docs/methods/intervals.md` gives its coverage.

use super::margins::Margins;
use super::steps::Step;
use super::{Information, Norm, Table};
use crate::{Result, memory};

/// How high NI runs on few rows.
#[derive(Clone, Copy, Debug)]
pub struct NiBias {
    /// NI after the jackknife's correction.
    pub corrected: f64,
    /// How much more of it empty cells may account for.
    pub hidden: f64,
    /// What they account for if the rows that are alone in their cells stand for them.
    pub lone: f64,
}

/// All that an interval of any level is made from.
#[derive(Clone, Copy, Debug)]
pub struct NiSpread {
    pub ni: f64,
    pub bias: NiBias,
    pub chance: f64,
    /// The variance of asin √NI over samples of as many rows.
    pub variance: f64,
    /// The most that one more row could take from NI, and add to it.
    pub steps: [f64; 2],
}

pub(super) fn longest(steps: &[Step]) -> [f64; 2] {
    steps.iter().fold([0.0; 2], |[fall, rise], step| [fall.max(step.span - step.rise), rise.max(step.rise)])
}

impl Table {
    /// `None` for a weighted table, and where NI is undefined.
    pub fn ni_spread(&self, information: &Information) -> Result<Option<NiSpread>> {
        if let Some(shrunk) = self.shrunk()? {
            return shrunk.ni_spread(information);
        }
        let Some(margins) = self.margins()? else { return Ok(None) };
        Ok(Some(NiSpread {
            ni: information.normalized(Norm::Target),
            bias: margins.plain_bias(information)?,
            chance: margins.chance_ni(information)?,
            variance: angular_variance(information, margins.total as f64, margins.ni_variance(information)?),
            steps: longest(&self.steps(self.cells(), information)?),
        }))
    }

    /// That part of `ni_spread` alone.
    pub(crate) fn ni_bias(&self, information: &Information) -> Result<Option<NiBias>> {
        let shrunk = self.shrunk()?;
        shrunk.as_ref().unwrap_or(self).margins()?.map(|margins| margins.plain_bias(information)).transpose()
    }
}

/// The variance of asin √NI on `n` rows, from that of NI.
pub(super) fn angular_variance(information: &Information, n: f64, variance: f64) -> f64 {
    let entropy = information.target.to_f64();
    let (ni, rest) =
        (information.normalized(Norm::Target), information.conditional.over(&information.target));
    // At either end the last quotient is 0 / 0, and the first two are its limits.
    if ni < 1e-20 {
        1.0 / (2.0 * n * entropy)
    } else if rest == 0.0 {
        (libm::log(n) + 1.0) / (4.0 * n * entropy)
    } else {
        variance / (4.0 * ni * rest)
    }
}

impl Margins<'_> {
    fn plain_bias(&self, information: &Information) -> Result<NiBias> {
        self.bias(self.jackknifed_ni(information)?, information, |_| 1.0)
    }

    fn ni_variance(&self, information: &Information) -> Result<f64> {
        let rest = information.conditional.over(&information.target);
        let surprise = |part: u128, whole: u128| libm::log1p((whole - part) as f64 / part as f64);
        let mut squares = 0.0;
        self.for_each_cell(|row, column, count| {
            let influence = rest * surprise(self.rows[row], self.total)
                - surprise(count, self.columns[column])
                - left_out_surprise(count as f64, self.columns[column] as f64);
            squares += count as f64 * influence * influence;
        })?;
        Ok(squares / (self.total as f64 * information.target.to_f64()).powi(2))
    }

    /// What empty cells may hide of a `corrected` NI: one more row of each class, decided at random, or the rows
    /// that are alone in their cells standing for all the empty cells of their column as well.
    /// `weight_of` gives the weight of a row in each cell, by the cell's place.
    pub(super) fn bias(
        &self,
        corrected: f64,
        information: &Information,
        weight_of: impl Fn(usize) -> f64,
    ) -> Result<NiBias> {
        let n = self.total as f64;
        let classes = self.rows.iter().filter(|&&row| row > 0).count() as f64;
        let (mut by_column, mut place) = (memory::filled([classes, 0.0, 0.0], self.columns.len())?, 0);
        self.for_each_cell(|_, column, count| {
            let [empty, alone, weight] = &mut by_column[column];
            *empty -= 1.0;
            if count == 1 {
                (*alone, *weight) = (*alone + 1.0, *weight + weight_of(place));
            }
            place += 1;
        })?;
        let (mut unseen, mut spread) = (0.0, 0.0);
        for (&[empty, alone, weight], &column) in by_column.iter().zip(&self.columns) {
            unseen += empty * column as f64 / n * (libm::log(n) + 1.0);
            if alone > 0.0 {
                spread += weight * libm::log1p(empty / alone);
            }
        }
        let nats = n * information.target.to_f64();
        Ok(NiBias {
            corrected,
            hidden: (corrected.max(0.0) * unseen).max(spread) / nats,
            lone: spread / nats,
        })
    }

    /// NI from entropies that have each had the jackknife's correction.
    fn jackknifed_ni(&self, information: &Information) -> Result<f64> {
        let sum = |totals: &[u128]| totals.iter().map(|&total| entropy_shortfall(total as f64)).sum::<f64>();
        let (n, mut cells) = (self.total as f64, 0.0);
        self.for_each_cell(|_, _, count| cells += entropy_shortfall(count as f64))?;
        let target = sum(&self.rows) - entropy_shortfall(n);
        let conditional = cells - sum(&self.columns);
        Ok((information.mutual.to_f64() + (target - conditional) / n)
            / (information.target.to_f64() + target / n))
    }
}

/// How much more a row's class surprises, given its decision, to a table that the row is left out of.
pub(super) fn left_out_surprise(in_cell: f64, in_column: f64) -> f64 {
    let of_one = |count: f64| entropy_shortfall(count) / count;
    of_one(in_cell) - of_one(in_column)
}

/// What one count takes from n times an entropy, by the jackknife: 1 for a single row, falling to 1/2.
pub(super) fn entropy_shortfall(count: f64) -> f64 {
    match count {
        ..=1.0 => count,
        ..1e5 => count * (1.0 - (count - 1.0) * libm::log1p(1.0 / (count - 1.0))),
        _ => 0.5 + 1.0 / (6.0 * count),
    }
}
