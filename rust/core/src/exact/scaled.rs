//! Floats that neither overflow nor underflow.

use std::ops::{Div, Mul};

/// `mantissa` × 2^`exponent`, not negative.
///
/// Products are not normalised, so a chain of them must keep the mantissa within a float's range:
/// start from `normalised` values, or from mantissas between 1 and 2^128 and take at most seven.
#[derive(Clone, Copy, Debug)]
pub struct Scaled {
    mantissa: f64,
    exponent: i32,
}

impl Scaled {
    pub fn new(mantissa: f64, exponent: i32) -> Self {
        Self { mantissa, exponent }
    }

    pub fn normalised(self) -> Self {
        let (mantissa, shift) = libm::frexp(self.mantissa);
        Self::new(mantissa, self.exponent + shift)
    }

    pub fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        if self.exponent == 0 { self.mantissa } else { libm::scalbn(self.mantissa, self.exponent) }
    }

    pub fn ln(self) -> f64 {
        match self.to_f64() {
            plain if plain.is_normal() => libm::log(plain),
            _ => libm::log(self.mantissa) + f64::from(self.exponent) * std::f64::consts::LN_2,
        }
    }

    pub fn ln_1p(self) -> Self {
        match self.to_f64() {
            tiny if tiny < 1e-18 => self,
            huge if huge > 1e18 => self.ln().into(),
            plain => libm::log1p(plain).into(),
        }
    }

    pub fn sqrt(self) -> Self {
        let odd = self.exponent & 1;
        Self::new((self.mantissa * f64::from(1 + odd)).sqrt(), (self.exponent - odd) / 2)
    }

    /// m and e such that the value is m × 2^e.
    #[inline(always)]
    pub(super) fn integer_parts(self) -> (u64, i32) {
        let bits = self.mantissa.to_bits();
        let (field, fraction) = ((bits >> 52 & 0x7ff) as i32, bits & ((1 << 52) - 1));
        (fraction | u64::from(field != 0) << 52, field.max(1) - 1075 + self.exponent)
    }
}

impl From<f64> for Scaled {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::new(value, 0)
    }
}

impl Mul for Scaled {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}

impl Div for Scaled {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        Self::new(self.mantissa / other.mantissa, self.exponent - other.exponent)
    }
}
