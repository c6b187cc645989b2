//! A confidence interval for the NI of the population that the rows were drawn from.
//!
//! It is the delta method on the scale asin √NI, where the spread stays finite and nearly even right up
//! to 0 and 1, around an NI corrected for its upward bias. `docs/uncertainty.md` gives its coverage.

use std::f64::consts::FRAC_PI_2;

use super::margins::Margins;
use super::{Information, Norm, Table};
use crate::{Result, memory};

impl Table {
    /// The interval of `z` standard errors. It lies in [0, 1] and holds the table's own NI.
    /// Both ends are NaN for a weighted table, and where NI is undefined.
    pub fn ni_interval(&self, information: &Information, z: f64) -> Result<(f64, f64)> {
        let Some(margins) = self.margins()? else {
            return Ok((f64::NAN, f64::NAN));
        };
        let ni = information.normalized(Norm::Target);
        let variance = self.angular_variance(&margins, information)?;
        let corrected = self.jackknifed_ni(&margins, information)?;
        let end = |centre: f64, reach: f64| {
            let angle = libm::asin(centre.clamp(0.0, 1.0).sqrt()) + reach;
            libm::sin(angle.clamp(0.0, FRAC_PI_2)).powi(2)
        };
        let reach = z * variance.sqrt();

        // The jackknife sees too little of the bias in a sparse table, so the low end starts from the
        // least of two more cautious figures. One is the share of the way from chance to 1, which
        // varies as much more as that way is short.
        let chance = margins.chance_ni(information)?;
        let low = if chance < ni {
            let centre = self.allowing_for_empty_cells(corrected, &margins, information)?;
            let centre = centre.min((ni - chance) / (1.0 - chance)).max(0.0);
            // Near 1 the errors are few, and their count's upper limit needs one more: 4 × variance.
            end(centre * (1.0 - 4.0 * variance * centre), -reach / (1.0 - chance))
        } else {
            0.0
        };
        Ok((low.min(ni), end(corrected, reach).max(ni)))
    }

    /// The variance of asin √NI over samples of as many rows.
    fn angular_variance(&self, margins: &Margins, information: &Information) -> Result<f64> {
        let (n, entropy) = (margins.total as f64, information.target.to_f64());
        let (ni, rest) =
            (information.normalized(Norm::Target), information.conditional.over(&information.target));
        // At either end the quotient below is 0 / 0, and these are its limits.
        if ni < 1e-20 {
            return Ok(1.0 / (2.0 * n * entropy));
        } else if rest == 0.0 {
            return Ok((libm::log(n) + 1.0) / (4.0 * n * entropy));
        }
        let surprise = |part: u128, whole: u128| libm::log1p((whole - part) as f64 / part as f64);
        let mut squares = 0.0;
        margins.for_each_cell(|row, column, count| {
            let influence =
                rest * surprise(margins.rows[row], margins.total) - surprise(count, margins.columns[column]);
            squares += count as f64 * influence * influence;
        })?;
        Ok(squares / (n * entropy).powi(2) / (4.0 * ni * rest))
    }

    /// `ni`, less what empty cells may hide: one more row of each class, decided at random, or the rows
    /// that are alone in their cells standing for all the empty cells of their column as well.
    fn allowing_for_empty_cells(&self, ni: f64, margins: &Margins, information: &Information) -> Result<f64> {
        let n = margins.total as f64;
        let classes = margins.rows.iter().filter(|&&row| row > 0).count() as f64;
        let mut by_column = memory::filled((classes, 0.0), margins.columns.len())?;
        margins.for_each_cell(|_, column, count| {
            by_column[column].0 -= 1.0;
            by_column[column].1 += f64::from(count == 1);
        })?;
        let (mut unseen, mut spread) = (0.0, 0.0);
        for (&(empty, alone), &column) in by_column.iter().zip(&margins.columns) {
            unseen += empty * column as f64 / n * (libm::log(n) + 1.0);
            if alone > 0.0 {
                spread += alone * libm::log1p(empty / alone);
            }
        }
        Ok(ni - (ni.max(0.0) * unseen).max(spread) / (n * information.target.to_f64()))
    }

    /// NI from entropies that have each had the jackknife's correction.
    fn jackknifed_ni(&self, margins: &Margins, information: &Information) -> Result<f64> {
        let sum = |totals: &[u128]| totals.iter().copied().map(entropy_shortfall).sum::<f64>();
        let mut cells = 0.0;
        margins.for_each_cell(|_, _, count| cells += entropy_shortfall(count))?;
        let target = sum(&margins.rows) - entropy_shortfall(margins.total);
        let conditional = cells - sum(&margins.columns);
        let n = margins.total as f64;
        Ok((information.mutual.to_f64() + (target - conditional) / n)
            / (information.target.to_f64() + target / n))
    }
}

/// What one count takes from n times an entropy, by the jackknife: 1 for a single row, falling to 1/2.
fn entropy_shortfall(count: u128) -> f64 {
    let c = count as f64;
    match count {
        0 | 1 => c,
        2..100_000 => c * (1.0 - (c - 1.0) * libm::log1p(1.0 / (c - 1.0))),
        _ => 0.5 + 1.0 / (6.0 * c),
    }
}
