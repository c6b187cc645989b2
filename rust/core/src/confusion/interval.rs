//! A confidence interval for the NI of the population that the rows were drawn from.
//!
//! It is the delta method on the scale asin √NI, where the spread stays finite and nearly even right up
//! to 0 and 1, around an NI corrected for its upward bias. `docs/uncertainty.md` gives its coverage.

use std::f64::consts::FRAC_PI_2;

use super::margins::Margins;
use super::{Information, Norm, Table};
use crate::{Result, memory};

/// All that an interval of any level is made from.
#[derive(Clone, Copy, Debug)]
pub struct NiSpread {
    pub ni: f64,
    /// NI after the jackknife's correction.
    pub corrected: f64,
    /// How much more of it empty cells may account for.
    pub hidden: f64,
    pub chance: f64,
    /// The variance of asin √NI over samples of as many rows.
    pub variance: f64,
}

impl NiSpread {
    /// The interval of `z` standard errors. It lies in [0, 1] and holds `ni`.
    pub fn interval(&self, z: f64) -> (f64, f64) {
        let Self { ni, corrected, hidden, chance, variance } = *self;
        let end = |centre: f64, reach: f64| {
            let angle = libm::asin(centre.clamp(0.0, 1.0).sqrt()) + reach;
            libm::sin(angle.clamp(0.0, FRAC_PI_2)).powi(2)
        };
        let reach = z * variance.sqrt();

        // The jackknife sees too little of the bias in a sparse table, so the low end starts from the
        // least of two more cautious figures. One is the share of the way from chance to 1, which
        // varies as much more as that way is short.
        let low = if chance < ni {
            let centre = (corrected - hidden).min((ni - chance) / (1.0 - chance)).max(0.0);
            // Near 1 the errors are few, and their count's upper limit needs one more: 4 × variance.
            end(centre * (1.0 - 4.0 * variance * centre), -reach / (1.0 - chance))
        } else {
            0.0
        };
        (low.min(ni), end(corrected, reach).max(ni))
    }
}

impl Table {
    /// Both ends are NaN for a weighted table, and where NI is undefined.
    pub fn ni_interval(&self, information: &Information, z: f64) -> Result<(f64, f64)> {
        let Some(margins) = self.margins()? else {
            return Ok((f64::NAN, f64::NAN));
        };
        let corrected = margins.jackknifed_ni(information)?;
        let spread = NiSpread {
            ni: information.normalized(Norm::Target),
            corrected,
            hidden: margins.hidden_by_empty_cells(corrected, information)?,
            chance: margins.chance_ni(information)?,
            variance: angular_variance(information, margins.total as f64, margins.ni_variance(information)?),
        };
        Ok(spread.interval(z))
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
    fn ni_variance(&self, information: &Information) -> Result<f64> {
        let rest = information.conditional.over(&information.target);
        let surprise = |part: u128, whole: u128| libm::log1p((whole - part) as f64 / part as f64);
        let mut squares = 0.0;
        self.for_each_cell(|row, column, count| {
            let influence =
                rest * surprise(self.rows[row], self.total) - surprise(count, self.columns[column]);
            squares += count as f64 * influence * influence;
        })?;
        Ok(squares / (self.total as f64 * information.target.to_f64()).powi(2))
    }

    /// What empty cells may hide of `ni`: one more row of each class, decided at random, or the rows
    /// that are alone in their cells standing for all the empty cells of their column as well.
    pub(super) fn hidden_by_empty_cells(&self, ni: f64, information: &Information) -> Result<f64> {
        let n = self.total as f64;
        let classes = self.rows.iter().filter(|&&row| row > 0).count() as f64;
        let mut by_column = memory::filled((classes, 0.0), self.columns.len())?;
        self.for_each_cell(|_, column, count| {
            by_column[column].0 -= 1.0;
            by_column[column].1 += f64::from(count == 1);
        })?;
        let (mut unseen, mut spread) = (0.0, 0.0);
        for (&(empty, alone), &column) in by_column.iter().zip(&self.columns) {
            unseen += empty * column as f64 / n * (libm::log(n) + 1.0);
            if alone > 0.0 {
                spread += alone * libm::log1p(empty / alone);
            }
        }
        Ok((ni.max(0.0) * unseen).max(spread) / (n * information.target.to_f64()))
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

/// What one count takes from n times an entropy, by the jackknife: 1 for a single row, falling to 1/2.
pub(super) fn entropy_shortfall(count: f64) -> f64 {
    match count {
        ..=1.0 => count,
        ..1e5 => count * (1.0 - (count - 1.0) * libm::log1p(1.0 / (count - 1.0))),
        _ => 0.5 + 1.0 / (6.0 * count),
    }
}
