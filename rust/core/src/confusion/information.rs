//! Entropies and mutual information of a table, as exact sums of terms that are never negative.
//!
//! The textbook sum for I(T;Y) cancels. With q = r s / n² and x = n c / (r s) for a cell c in a row
//! of total r and a column of total s, I = Σ q (x ln x - x + 1) over all cells instead, and x - 1
//! comes from the exact difference n c - r s.

use super::Table;
use crate::exact::{Exact, Scaled};
use crate::{Error, Result, interrupt, memory};

/// In nats.
#[derive(Clone, Debug, Default)]
pub struct Information {
    pub mutual: Exact,
    /// `mutual` without the reject column's terms.
    pub accepted: Exact,
    /// H(T)
    pub target: Exact,
    /// H(Y)
    pub decision: Exact,
    /// H(T|Y)
    pub conditional: Exact,
}

/// What I(T;Y) is divided by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Norm {
    Target,
    Decision,
    Arithmetic,
    Geometric,
    Min,
    Max,
    Joint,
}

impl std::str::FromStr for Norm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "target" => Self::Target,
            "decision" => Self::Decision,
            "arithmetic" => Self::Arithmetic,
            "geometric" => Self::Geometric,
            "min" => Self::Min,
            "max" => Self::Max,
            "joint" => Self::Joint,
            _ => {
                return Err(Error::Argument(format!(
                    "norm is {name:?}; it must be \"target\", \"decision\", \"arithmetic\", \"geometric\", \"min\", \"max\" or \"joint\""
                )));
            }
        })
    }
}

impl Information {
    /// NaN where the divisor is 0.
    pub fn normalized(&self, norm: Norm) -> f64 {
        let (target, decision) = (&self.target, &self.decision);
        let (smaller, larger) = if target < decision { (target, decision) } else { (decision, target) };
        let sum = |a, b| [a, b].into_iter().sum::<Exact>().scaled();
        let divisor = match norm {
            Norm::Target => target.scaled(),
            Norm::Decision => decision.scaled(),
            Norm::Arithmetic => sum(target, decision) * 0.5.into(),
            Norm::Geometric => (target.scaled() * decision.scaled()).sqrt(),
            Norm::Min => smaller.scaled(),
            Norm::Max => larger.scaled(),
            Norm::Joint => sum(decision, &self.conditional),
        };
        share(&self.mutual, divisor)
    }

    pub fn normalized_accepted(&self) -> f64 {
        share(&self.accepted, self.target.scaled())
    }
}

fn share(part: &Exact, whole: Scaled) -> f64 {
    if whole.is_zero() { f64::NAN } else { (part.scaled() / whole).to_f64().min(1.0) }
}

/// Exact arithmetic on a table's numbers. Machine integers do for most tables, and are much quicker.
trait Amount: Clone + Default + PartialOrd {
    fn of(exact: &Exact) -> Self;
    fn plus(&mut self, other: &Self);
    fn times(&self, other: &Self) -> Self;
    fn distance(&self, other: &Self) -> Self;
    fn rounded(&self) -> Scaled;
}

impl Amount for u128 {
    fn of(exact: &Exact) -> Self {
        exact.to_u128().expect("only whole tables are read as integers")
    }
    fn plus(&mut self, other: &Self) {
        *self += other;
    }
    fn times(&self, other: &Self) -> Self {
        self * other
    }
    fn distance(&self, other: &Self) -> Self {
        self.abs_diff(*other)
    }
    fn rounded(&self) -> Scaled {
        i64::try_from(*self).map_or_else(|_| *self as f64, |small| small as f64).into()
    }
}

impl Amount for Exact {
    fn of(exact: &Exact) -> Self {
        exact.clone()
    }
    fn plus(&mut self, other: &Self) {
        self.add(other);
    }
    fn times(&self, other: &Self) -> Self {
        self.mul(other)
    }
    fn distance(&self, other: &Self) -> Self {
        self.checked_sub(other).or_else(|| other.checked_sub(self)).unwrap_or_default()
    }
    fn rounded(&self) -> Scaled {
        self.scaled()
    }
}

impl Table {
    pub fn information(&self) -> Result<Information> {
        if let Some(shrunk) = self.shrunk()? {
            return shrunk.information();
        }
        let whole = !self.is_weighted() || self.cells().iter().all(|(_, weight)| weight.to_u128().is_some());
        if whole && self.total()?.to_u128().is_some_and(|total| total <= u64::MAX.into()) {
            self.information_in::<u128>()
        } else {
            self.information_in::<Exact>()
        }
    }

    fn information_in<A: Amount>(&self) -> Result<Information> {
        let reject = self.classes() as usize;
        let cells =
            || self.cells().iter().map(|((row, column), sum)| (row as usize, column as usize, A::of(&sum)));
        let zeros = |len| memory::filled(A::default(), len);
        let (mut rows, mut columns, mut total) = (zeros(reject)?, zeros(reject + 1)?, A::default());
        interrupt::for_each(cells(), |(row, column, count)| {
            rows[row].plus(&count);
            columns[column].plus(&count);
            total.plus(&count);
        })?;
        let n = total.rounded();
        // (part / n) ln(whole / part)
        let entropy_term = |part: &A, whole: &A| {
            part.rounded() / n * (whole.distance(part).rounded() / part.rounded()).ln_1p()
        };
        let in_use = |amount: &&A| **amount > A::default();
        let mut found = Information::default();
        rows.iter().filter(in_use).for_each(|row| found.target.add_scaled(entropy_term(row, &total)));
        columns
            .iter()
            .filter(in_use)
            .for_each(|column| found.decision.add_scaled(entropy_term(column, &total)));

        let mut by_reject = [Exact::default(), Exact::default()];
        let mut rows_met = zeros(reject + 1)?;
        let mut decisions_follow_classes = true;
        interrupt::for_each(cells(), |(row, column, count)| {
            found.conditional.add_scaled(entropy_term(&count, &columns[column]));
            let term = divergence_term(&count.times(&total), &rows[row].times(&columns[column]));
            by_reject[usize::from(column == reject)].add_scaled(term / (n * n));
            rows_met[column].plus(&rows[row]);
            decisions_follow_classes &= count == rows[row];
        })?;
        // An empty cell has x = 0 and adds its q.
        for (column, (sum, met)) in
            columns.iter().zip(&rows_met).enumerate().filter(|(_, (sum, _))| in_use(sum))
        {
            by_reject[usize::from(column == reject)]
                .add_scaled(total.distance(met).times(sum).rounded() / (n * n));
        }
        found.mutual = by_reject.iter().sum();
        // Where H(T|Y) is the smaller part of H(T), the difference is the better figure, and exact at the top.
        if let Some(difference) =
            found.target.checked_sub(&found.conditional).filter(|rest| *rest > found.conditional)
        {
            found.mutual = difference;
        }
        if decisions_follow_classes {
            found.mutual = found.decision.clone();
        }
        let [accepted, rejected] = by_reject;
        found.accepted =
            if rejected.is_zero() || accepted > found.mutual { found.mutual.clone() } else { accepted };
        Ok(found)
    }
}

/// `expected` × (x ln x - x + 1), where x = `observed` / `expected`.
fn divergence_term<A: Amount>(observed: &A, expected: &A) -> Scaled {
    let base = expected.rounded();
    let (ratio, distance) = (observed.rounded() / base, observed.distance(expected).rounded() / base);
    let (x, delta) =
        (ratio.to_f64(), if observed < expected { -distance.to_f64() } else { distance.to_f64() });
    if delta.abs() < 1.0 / 16.0 {
        // δ² (1/2 - δ/6 + δ²/12 - ...), to within 16^-13.
        let series = (0..13).rev().fold(0.0, |sum, k| 1.0 / f64::from((k + 1) * (k + 2)) - delta * sum);
        base * distance * distance * series.into()
    } else if x > 4.0 {
        observed.rounded() * (ratio.ln() - 1.0 + 1.0 / x).into()
    } else {
        base * (x * if x < 0.5 { ratio.ln() } else { libm::log1p(delta) } - delta).into()
    }
}
