//! Weights as integers, so that sums and differences of them are exact.

use super::pace;
use crate::Result;

/// An amount of weight, in the units of one [`Units`].
pub type Mass = u128;

/// Turns the weights of one set of rows into masses whose total stays below 2^127.
#[derive(Clone, Copy)]
pub struct Units {
    shift: i32,
}

impl Units {
    pub fn of(weights: &[f64]) -> Self {
        let (_, exponent) = libm::frexp(weights.iter().copied().fold(0.0, f64::max));
        let row_bits = usize::BITS - weights.len().leading_zeros();
        Self { shift: 126 - row_bits as i32 - exponent }
    }

    /// Exact for weights within 2^40 of the largest. Far smaller ones round up, so none vanishes.
    pub fn mass(self, weight: f64) -> Mass {
        (libm::scalbn(weight, self.shift).ceil() as Mass).max(1)
    }
}

/// The mass of each row, by its number.
pub fn mass_of(weights: Option<&[f64]>) -> impl Fn(usize) -> Mass {
    let weighted = weights.map(|weights| (weights, Units::of(weights)));
    move |row| weighted.map_or(1, |(weights, units)| units.mass(weights[row]))
}

/// The mass of each of `rows` rows.
pub fn masses(weights: Option<&[f64]>, rows: usize) -> Result<Vec<Mass>> {
    pace::collect((0..rows).map(mass_of(weights)))
}

/// The exact product of two masses, as its high and its low half.
#[inline]
pub fn product(a: Mass, b: Mass) -> (u128, u128) {
    let halves = |mass: Mass| (mass >> 64, u128::from(mass as u64));
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    // Masses are below 2^127, so this sum cannot overflow.
    let middle = a_high * b_low + a_low * b_high;
    let (low, carry) = (a_low * b_low).overflowing_add(middle << 64);
    (a_high * b_high + (middle >> 64) + u128::from(carry), low)
}

/// The nearest float. Counts skip the 128-bit conversion, which is a library call.
#[inline]
pub fn float(mass: Mass) -> f64 {
    #[inline(never)]
    fn wide(mass: Mass) -> f64 {
        mass as f64
    }
    i64::try_from(mass).map_or_else(|_| wide(mass), |narrow| narrow as f64)
}

/// The largest mass whose share of `total`, as floats divide, is at most `rate`.
///
/// `rate * total` will not do: 0.29 * 100 is below 29, yet 29 / 100 is 0.29.
pub fn allowance(total: Mass, rate: f64) -> Mass {
    let (mut fits, mut too_much) = (0, total + 1);
    while too_much - fits > 1 {
        let middle = fits.midpoint(too_much);
        if float(middle) / float(total) <= rate {
            fits = middle;
        } else {
            too_much = middle;
        }
    }
    fits
}
