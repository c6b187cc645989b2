//! The NI expected of decisions shuffled at random, which keeps every row's and column's total.
//!
//! A shuffled cell c is hypergeometric with mean μ = r s / n, and n I = Σ (c ln(c/μ) - c + μ) over all
//! cells. No term is negative, and its expectation depends only on the totals r and s.

use std::f64::consts::PI;

use super::margins::Margins;
use super::{Information, Table};
use crate::{Result, exact::Exact, interrupt};

/// Up to this many pairs of distinct totals are each worked out. Past it, crowded totals are interpolated.
const MOST_PAIRS: usize = 1 << 16;
/// Nodes in an octave of totals. The error of interpolation falls sixfold with each.
const NODES: usize = 16;
/// From this total up, an octave's nodes round to distinct integers.
const LEAST_INTERPOLATED: u128 = 64;
/// From this mean up, the series in the central moments reaches a float's precision.
const LARGE_MEAN: f64 = 512.0;
const MOST_MOMENTS: usize = 14;

/// A total, and how many rows or columns it stands for.
type Group = (u128, f64);

impl Table {
    /// NaN for a weighted table, and where NI is undefined.
    pub fn chance_ni(&self, information: &Information) -> Result<f64> {
        self.margins()?.map_or(Ok(f64::NAN), |margins| margins.chance_ni(information))
    }
}

impl Margins<'_> {
    pub(super) fn chance_ni(&self, information: &Information) -> Result<f64> {
        let (mut rows, mut columns) = (grouped(&self.rows), grouped(&self.columns));
        // Where each decision is made once, every shuffle is perfect.
        if let [(1, _)] = columns[..] {
            return Ok(1.0);
        }
        if rows.len() * columns.len() > MOST_PAIRS {
            (rows, columns) = (thinned(&rows), thinned(&columns));
        }
        let nats = total_divergence(&rows, &columns, self.total)? / self.total as f64;
        Ok((nats / information.target.to_f64()).clamp(0.0, 1.0))
    }
}

fn total_divergence(rows: &[Group], columns: &[Group], total: u128) -> Result<f64> {
    // Interpolation gives some groups a negative size.
    let mut by_sign = [Exact::default(), Exact::default()];
    for &(row, row_count) in rows {
        interrupt::check()?;
        for &(column, column_count) in columns {
            let term = row_count * column_count * Shuffled::new(row, column, total).expected_divergence();
            by_sign[usize::from(term < 0.0)].add_f64(term);
        }
    }
    Ok(by_sign[0].to_f64() - by_sign[1].to_f64())
}

/// The distinct totals above 0, ascending.
fn grouped(totals: &[u128]) -> Vec<Group> {
    let mut totals: Vec<u128> = totals.iter().copied().filter(|&total| total > 0).collect();
    totals.sort_unstable();
    totals.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect()
}

/// Fewer groups with the same sum for any smooth function of the total: each crowded octave is
/// replaced by Chebyshev nodes, sized by their Lagrange polynomials.
fn thinned(groups: &[Group]) -> Vec<Group> {
    let mut kept = Vec::new();
    for octave in groups.chunk_by(|a, b| a.0.ilog2() == b.0.ilog2()) {
        let start = 1_u128 << octave[0].0.ilog2();
        if octave.len() <= NODES || start < LEAST_INTERPOLATED {
            kept.extend(octave);
            continue;
        }
        let place = |total: u128| (total - start) as f64 / start as f64;
        let nodes: [u128; NODES] = std::array::from_fn(|index| {
            let share = 0.5 - 0.5 * libm::cos(PI * (index as f64 + 0.5) / NODES as f64);
            start + (share * start as f64).round() as u128
        });
        let places = nodes.map(place);
        let members: Vec<_> = octave.iter().map(|&(total, count)| (place(total), count)).collect();
        for (node, own) in nodes.into_iter().zip(places) {
            let basis = |at: f64| places.iter().filter(|&&x| x != own).map(|x| at - x).product::<f64>();
            kept.push((node, members.iter().map(|&(at, count)| count * basis(at)).sum::<f64>() / basis(own)));
        }
    }
    kept
}

/// One cell under shuffling. It moves with the least cell of its 2 × 2 table (this row or another, this
/// column or another), whose totals are `row` and `column` and which floats can follow at any size.
struct Shuffled {
    mean: f64,
    /// Whether the cell rises (1) or falls (-1) with the least cell.
    sign: f64,
    row: f64,
    column: f64,
    total: f64,
    /// `total - row - column`
    spare: f64,
}

impl Shuffled {
    fn new(row: u128, column: u128, total: u128) -> Self {
        let (least_row, least_column) = (row.min(total - row), column.min(total - column));
        Self {
            mean: row as f64 * column as f64 / total as f64,
            sign: if (least_row == row) == (least_column == column) { 1.0 } else { -1.0 },
            row: least_row as f64,
            column: least_column as f64,
            total: total as f64,
            spare: (total - least_row - least_column) as f64,
        }
    }

    /// E[c ln(c/μ) - c + μ]
    fn expected_divergence(&self) -> f64 {
        let least_mean = self.row * self.column / self.total;
        self.mean * if least_mean < LARGE_MEAN { self.summed(least_mean) } else { self.expanded(least_mean) }
    }

    /// Walks both ways from the middle of the distribution until the terms vanish.
    fn summed(&self, least_mean: f64) -> f64 {
        let term = |count: f64| divergence(self.sign * (count - least_mean) / self.mean);
        // P(count + 1) / P(count)
        let rise = |count: f64| {
            (self.row - count) * (self.column - count) / ((count + 1.0) * (self.spare + count + 1.0))
        };
        let middle = least_mean.floor();
        let (mut mass, mut sum) = (1.0, term(middle));
        for (step, end) in [(-1.0, 0.0), (1.0, self.row.min(self.column))] {
            let (mut count, mut odds) = (middle, 1.0);
            while count != end {
                odds = if step > 0.0 { odds * rise(count) } else { odds / rise(count - 1.0) };
                count += step;
                let added = odds * term(count);
                (mass, sum) = (mass + odds, sum + added);
                if odds < 1e-17 && added <= 1e-17 * sum {
                    break;
                }
            }
        }
        sum / mass
    }

    /// The series of `divergence` in the central moments m, which the ratio in `summed` ties together:
    /// (n - k) m[k+1] = Σ over j < k of C(k, j) (b c m[j] - (b + c) m[j+1] + m[j+2]), less its own term,
    /// where b and c are the means of the least cell's neighbours.
    fn expanded(&self, least_mean: f64) -> f64 {
        let order = (2 * (1 + 52_usize.div_ceil((least_mean as u128).ilog2() as usize))).min(MOST_MOMENTS);
        let (b, c) = (self.row - least_mean, self.column - least_mean);
        let mut moments = [0.0; MOST_MOMENTS + 1];
        moments[0] = 1.0;
        let unit = -self.sign / self.mean;
        let (mut power, mut sum) = (unit, 0.0);
        for k in 1..order {
            let (mut choose, mut next) = (1.0, 0.0);
            for j in 0..k {
                next += choose * (b * c * moments[j] - (b + c) * moments[j + 1] + moments[j + 2]);
                choose = choose * (k - j) as f64 / (j + 1) as f64;
            }
            moments[k + 1] = next / (self.total - k as f64);
            power *= unit;
            sum += moments[k + 1] * power / (k * (k + 1)) as f64;
        }
        sum
    }
}

/// x ln x - x + 1, where x = 1 + `delta`.
fn divergence(delta: f64) -> f64 {
    if delta.abs() < 1.0 / 16.0 {
        delta * delta * (0..13).rev().fold(0.0, |sum, k| 1.0 / f64::from((k + 1) * (k + 2)) - delta * sum)
    } else if delta <= -1.0 {
        1.0
    } else {
        (1.0 + delta) * libm::log1p(delta) - delta
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agrees_with_the_sum() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let total = random.u128(1 << 12..1 << 13) << random.u32(0..80);
            let row = random.u128(2048..=total / 2);
            let column = (random.u128(513..1024) << random.u32(0..5)) * total / row;
            let column = column.min(total / 2);
            let mut either = |part| if random.bool() { part } else { total - part };
            let cell = Shuffled::new(either(row), either(column), total);
            let least_mean = cell.row * cell.column / cell.total;
            let ratio = cell.expanded(least_mean) / cell.summed(least_mean);
            assert!((ratio - 1.0).abs() < 1e-12, "{row} {column} {total}: {ratio}");
        }
    }

    #[test]
    fn interpolation_agrees_with_every_pair() {
        let mut random = fastrand::Rng::with_seed(2);
        for (most_bits, giant) in [(8, 0), (12, 0), (12, 1 << 30), (20, 0), (60, 0)] {
            let mut totals: Vec<u128> =
                (0..200).map(|_| random.u128(1..1 << most_bits) >> random.u32(0..3)).collect();
            totals.push(giant);
            let (groups, total) = (grouped(&totals), totals.iter().sum());
            let thin = thinned(&groups);
            assert!(thin.len() < groups.len());
            let ratio = total_divergence(&thin, &thin, total).unwrap()
                / total_divergence(&groups, &groups, total).unwrap();
            assert!((ratio - 1.0).abs() < 1e-10, "{most_bits} bits: {ratio}");
        }
    }
}
