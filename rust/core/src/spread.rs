//! The standard error of a weighted mean, from sums that merge and subtract exactly.
//!
//! A *unit* is a row, or a group of rows that depend on each other. Each has a weight W and a weighted
//! total X, which for a difference between two models may be negative. With μ = ΣX / ΣW over n units:
//!
//! ```text
//! variance of μ = n / (n - 1) × Σ (X - μ W)² / (ΣW)²
//! ```
//!
//! So ΣX², ΣXW and ΣW² are enough. X, W and each product are rounded to 53 bits, and nothing else is.

use std::hint::select_unpredictable;

use crate::codec::{Reader, Writer};
use crate::exact::{Exact, Scaled};
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, Result};

/// With weights and values within this factor of 1, no product leaves the normal floats.
const MODERATE: f64 = 1e60;
/// A variance below this share of its terms is only their rounding.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// A mean, and what its interval is made from. What cannot be known is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub standard_error: f64,
    pub units: u64,
    /// (ΣW)² / ΣW²: so many units of equal weight would tell as much.
    pub effective_units: f64,
    /// The same three if the rows were independent.
    pub row_error: f64,
    pub rows: u64,
    pub effective_rows: f64,
    /// The size of the group that the average row is in, in rows. It is 1 without groups.
    pub group_size: f64,
    /// The mean size of a row's value.
    pub mean_size: f64,
    /// The size of the values that make up that mean: their mean square over it, or 0.
    pub telling_size: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spread {
    pub units: u64,
    /// ΣW²
    pub weight_squares: Exact,
    /// ΣX²
    pub squares: Exact,
    /// Σ|X|W over the units whose X is positive, and over those whose X is negative.
    pub products: [Exact; 2],
}

/// The size of `plus` - `minus`, and whether it is negative.
fn difference([plus, minus]: [&Exact; 2]) -> (Exact, bool) {
    match plus.checked_sub(minus) {
        Some(size) => (size, false),
        None => (minus.checked_sub(plus).unwrap_or_default(), true),
    }
}

/// `weight` × `value` as a mean's sum holds it. An infinite value is counted elsewhere, and is 0 here.
pub(crate) fn weighted(weight: f64, value: f64) -> Scaled {
    let value = if value.is_finite() { value } else { 0.0 };
    match weight * value {
        product if value == 0.0 || (product.is_finite() && product > f64::MIN_POSITIVE) => product.into(),
        _ => Scaled::from(weight).normalised() * Scaled::from(value).normalised(),
    }
}

#[inline(always)]
pub(crate) fn is_moderate(value: f64) -> bool {
    (value == 0.0) | ((1.0 / MODERATE..=MODERATE).contains(&value))
}

impl Spread {
    /// Adds a unit whose X is the first of `totals` less the second.
    pub(crate) fn add_unit(&mut self, weight: &Exact, totals: [&Exact; 2]) {
        let (size, is_negative) = difference(totals);
        let (size, weight) = (size.scaled(), weight.scaled());
        self.units += 1;
        self.weight_squares.add_scaled(weight * weight);
        self.squares.add_scaled(size * size);
        self.products[usize::from(is_negative)].add_scaled(size * weight);
    }

    /// Adds up to `BLOCK` rows, each as a unit whose value is `plus` less `minus`. Weight 0 leaves a row out.
    pub(crate) fn add_rows(&mut self, backend: Backend, weights: &[f64], plus: &[f64], minus: &[f64]) {
        let (mut kept, mut totals, mut terms) = ([0.0; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
        let rows = || weights.iter().zip(plus).zip(minus);
        let (units, extremes) = dispatch!(backend, _ => {
            let (mut units, mut extremes) = (0_u64, 0_u64);
            for (((&weight, &plus), &minus), (kept, total)) in rows().zip(kept.iter_mut().zip(&mut totals)) {
                let is_plain = is_moderate(weight) & is_moderate(plus) & is_moderate(minus);
                *kept = select_unpredictable(is_plain, weight, 0.0);
                *total = select_unpredictable(is_plain, weight * plus - weight * minus, 0.0);
                units += u64::from(*kept > 0.0);
                extremes += u64::from(!is_plain);
            }
            (units, extremes)
        });
        self.units += units;
        let terms = &mut terms[..weights.len().next_multiple_of(8)];
        let [gains, losses] = &mut self.products;
        macro_rules! add {
            ($sum:expr, |$weight:pat_param, $total:pat_param| $term:expr) => {
                dispatch!(backend, _ => for (term, (&$weight, &$total)) in terms.iter_mut().zip(kept.iter().zip(&totals)) {
                    *term = $term;
                });
                $sum.add_f64s(backend, terms);
            };
        }
        add!(self.weight_squares, |weight, _| weight * weight);
        add!(self.squares, |_, total| total * total);
        add!(gains, |weight, total| select_unpredictable(total > 0.0, total * weight, 0.0));
        add!(losses, |weight, total| select_unpredictable(total < 0.0, -total * weight, 0.0));
        for (((&weight, &plus), &minus), &kept) in rows().zip(&kept).take_while(|_| extremes > 0) {
            if weight > kept {
                self.add_row(weight, plus, minus);
            }
        }
    }

    /// `add_rows` for one row of weight above 0.
    pub(crate) fn add_row(&mut self, weight: f64, plus: f64, minus: f64) {
        if !(is_moderate(weight) & is_moderate(plus) & is_moderate(minus)) {
            let mut totals = [Exact::default(), Exact::default()];
            totals[0].add_scaled(weighted(weight, plus));
            totals[1].add_scaled(weighted(weight, minus));
            return self.add_unit(&weight.into(), totals.each_ref());
        }
        let total = weight * plus - weight * minus;
        self.units += 1;
        self.weight_squares.add_f64(weight * weight);
        self.squares.add_f64(total * total);
        self.products[usize::from(total < 0.0)].add_f64(total * weight);
    }

    pub fn add(&mut self, other: &Self) {
        self.units += other.units;
        self.weight_squares.add(&other.weight_squares);
        self.squares.add(&other.squares);
        self.products.iter_mut().zip(&other.products).for_each(|(own, other)| own.add(other));
    }

    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        let product = |side: usize| self.products[side].checked_sub(&other.products[side]);
        Some(Self {
            units: self.units.checked_sub(other.units)?,
            weight_squares: self.weight_squares.checked_sub(&other.weight_squares)?,
            squares: self.squares.checked_sub(&other.squares)?,
            products: [product(0)?, product(1)?],
        })
    }

    pub(crate) fn each_less<const N: usize>(own: &[Self; N], others: &[Self; N]) -> Option<[Self; N]> {
        let mut rest = own.clone();
        for (own, other) in rest.iter_mut().zip(others) {
            *own = own.checked_sub(other)?;
        }
        Some(rest)
    }

    /// Whether so many rows could have given these sums.
    pub(crate) fn is_possible(&self, rows: u64) -> bool {
        self.units <= rows
            && (self.units == 0) == (rows == 0)
            && (self.units == 0) == self.weight_squares.is_zero()
            && (self.units > 0 || self.squares.is_zero())
            && self.squares.is_zero() == self.products.iter().all(Exact::is_zero)
    }

    /// The mean of the first of `totals` less the second, which are sums over the rows of this spread.
    pub fn estimate(&self, weight: &Exact, totals: [&Exact; 2]) -> Estimate {
        let (total, is_negative) = difference(totals);
        let size = total.over(weight);
        let value = if is_negative { -size } else { size };
        let standard_error = self.standard_error(weight, (&total, is_negative));
        let effective_units =
            weight.mul(weight).over(&self.weight_squares).clamp(1.0, self.units.max(1) as f64);
        let sizes: Exact = self.products.iter().sum();
        Estimate {
            value,
            standard_error,
            units: self.units,
            effective_units,
            row_error: standard_error,
            rows: self.units,
            effective_rows: effective_units,
            group_size: 1.0,
            mean_size: sizes.over(&self.weight_squares),
            telling_size: if sizes.is_zero() { 0.0 } else { self.squares.over(&sizes) },
        }
    }

    fn standard_error(&self, weight: &Exact, (total, is_negative): (&Exact, bool)) -> f64 {
        if self.units < 2 || weight.is_zero() {
            return f64::NAN;
        }
        // Σ (X - μ W)² times (ΣW)², multiplied out.
        let (products, has_negative_products) = difference(self.products.each_ref());
        let squared_weight = weight.mul(weight);
        let mut terms = self.squares.mul(&squared_weight);
        terms.add(&total.mul(total).mul(&self.weight_squares));
        let cross = total.mul(&products).mul(weight).mul(&Exact::from(2_u64));
        let residuals = match is_negative == has_negative_products {
            true => terms.checked_sub(&cross).filter(|rest| rest.over(&terms) > ROUNDING).unwrap_or_default(),
            false => [&terms, &cross].into_iter().sum(),
        };
        let allowance = Scaled::from(self.units as f64 / (self.units - 1) as f64);
        ((residuals.scaled() * allowance).sqrt() / squared_weight.scaled()).to_f64()
    }
}

impl Writer {
    pub fn spread(&mut self, spread: &Spread) {
        self.u64(spread.units);
        let [gains, losses] = &spread.products;
        [&spread.weight_squares, &spread.squares, gains, losses].into_iter().for_each(|sum| self.exact(sum));
    }
}

impl Reader<'_> {
    pub fn spread(&mut self) -> Result<Spread> {
        Ok(Spread {
            units: self.u64()?,
            weight_squares: self.wide_exact()?,
            squares: self.wide_exact()?,
            products: [self.wide_exact()?, self.wide_exact()?],
        })
    }
}
