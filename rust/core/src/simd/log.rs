//! Logarithms. The relative error is under 4e-7 (f32) or 8e-16 (f64), and ln 1 is exactly 0.
//! Outside the stated domain, NaN included, the result is meaningless: callers check first.
//!
//! With P the power of two nearest to x, and s = (x - P) / (x + P): ln √x = ln √P + atanh s.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::prelude::*;

use super::coefficients::ATANH_F32;
use super::real::{Mask, Real, Vector, keep, polynomial, splat};

/// Below this, ln(1 + x) rounds to x, whose last bit halving could lose.
pub const NEGLIGIBLE: f64 = 1e-20;

/// The power of two P with x / P in [√½, √2), for a normal x > 0.
#[inline(always)]
fn nearest_power<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    let simd = x.token();
    let carry = splat::<S, T>(simd, 1.0).to_bits() - splat::<S, T>(simd, FRAC_1_SQRT_2).to_bits();
    Vector::<S, T>::from_bits((x.to_bits() + carry) & splat::<S, T>(simd, f64::INFINITY).to_bits())
}

/// A logarithm after its division. A loop may store this and finish it in another loop.
#[derive(Clone, Copy)]
pub struct Halfway<S: Simd, T: Real> {
    s: Vector<S, T>,
    power: Vector<S, T>,
}

impl<S: Simd, T: Real> Halfway<S, T> {
    /// For a normal x.
    #[inline(always)]
    fn of(x: Vector<S, T>) -> Self {
        let power = nearest_power::<S, T>(x);
        Self { s: (x - power) / (x + power), power }
    }

    /// For a normal x = `whole` + `part`, as if that sum were not rounded, which matters near 1.
    #[inline(always)]
    pub fn of_sum(whole: Vector<S, T>, part: Vector<S, T>) -> Self {
        let power = nearest_power::<S, T>(whole + part);
        Self { s: ((whole - power) + part) / ((whole + part) + power), power }
    }

    /// Fills two vectors' worth of `place`.
    #[inline(always)]
    pub fn store(self, place: &mut [T]) {
        self.s.store_slice(&mut place[..T::LANES]);
        self.power.store_slice(&mut place[T::LANES..]);
    }

    #[inline(always)]
    pub fn load(simd: S, place: &[T]) -> Self {
        let (s, power) = place.split_at(T::LANES);
        Self { s: Vector::<S, T>::from_slice(simd, s), power: Vector::<S, T>::from_slice(simd, power) }
    }

    /// Half of ln(x / 2^`scaled_by`).
    #[inline(always)]
    pub fn half_ln(self, scaled_by: u32) -> Vector<S, T> {
        let (s, square) = (self.s, self.s * self.s);
        let (exponent, unit) = T::exponent_of(self.power, scaled_by);
        let leading = exponent.mul_add(T::of(LN_2 / 2.0 / unit), s);
        polynomial::<S, T>(T::ATANH, square).mul_add(square * s, leading)
    }
}

/// ln((`whole` + `part`) / 2^`scaled_by`).
#[inline(always)]
fn ln_of_sum<S: Simd, T: Real>(whole: Vector<S, T>, part: Vector<S, T>, scaled_by: u32) -> Vector<S, T> {
    Halfway::<S, T>::of_sum(whole, part).half_ln(scaled_by) * T::of(2.0)
}

/// x × 2^`T::FRACTION_BITS` for x >= +0, which is normal even if x is subnormal.
#[inline(always)]
fn lifted<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    // Multiplying a subnormal is slow. Raising its exponent adds a leading 1, which is taken off again.
    let leading = T::integer(x.token(), u64::from(T::FRACTION_BITS) << T::FRACTION_BITS);
    let raised = Vector::<S, T>::from_bits(x.to_bits() + leading);
    raised.min(raised.mul_add(T::of(2.0), Vector::<S, T>::from_bits(leading) * T::of(-2.0)))
}

#[inline(always)]
fn infinite_at_zero<S: Simd, T: Real>(x: Vector<S, T>, log: Vector<S, T>) -> Vector<S, T> {
    x.simd_eq(T::of(0.0)).select(splat::<S, T>(x.token(), f64::NEG_INFINITY), log)
}

/// Half of ln x, for x in [0, 2^100].
#[inline(always)]
pub fn half_ln<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    let x = lifted::<S, T>(x);
    infinite_at_zero::<S, T>(x, Halfway::<S, T>::of(x).half_ln(T::FRACTION_BITS))
}

/// The same bits as `half_ln`, more quickly, where x is normal.
#[inline(always)]
pub fn half_ln_of_normal<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    Halfway::<S, T>::of(x).half_ln(0)
}

/// ln x for x in [0, 2^100].
#[inline(always)]
pub fn ln<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    half_ln::<S, T>(x) * T::of(2.0)
}

/// ln(1 + x) for x in [0, 2^100].
#[inline(always)]
pub fn ln_1p<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    x.simd_lt(T::of(NEGLIGIBLE)).select(x, ln_of_sum::<S, T>(splat::<S, T>(x.token(), 1.0), x, 0))
}

/// What a unit of the first of `divergence_parts` is worth.
pub const PART_UNIT: f64 = LN_2 / (1 << 23) as f64;

/// The a and b for which p ln(p / q) - p + q = p a `PART_UNIT` + b, for normal float32 p and q up to 1.
/// Where the two are close nothing cancels, so the relative error stays near 1e-5 or below.
///
/// The difference of their bits gives a power P within a factor of 1.5 of p / q, with no division. Then
/// s = (p - P q) / (p + P q), a is all of the logarithm but 2 s, and b = 2 s p - p + q = s (p - P q) + q - P q.
#[inline(always)]
pub fn divergence_parts<S: Simd, T: Real>(p: Vector<S, T>, q: Vector<S, T>) -> [Vector<S, T>; 2] {
    let (simd, octave) = (p.token(), 1_u64 << T::FRACTION_BITS);
    let shift = (p.to_bits() - q.to_bits() + T::integer(simd, octave / 2)) & T::integer(simd, !(octave - 1));
    let near = Vector::<S, T>::from_bits(q.to_bits() + shift);
    let power = Vector::<S, T>::from_bits(splat::<S, T>(simd, 1.0).to_bits() + shift);
    let above = p - near;
    let s = above / (p + near);
    let (square, (exponent, _)) = (s * s, T::exponent_of(power, 0));
    let cubic = ATANH_F32.map(|coefficient| T::of(2.0 * f64::from(coefficient) / PART_UNIT));
    [polynomial::<S, T>(&cubic, square).mul_add(square * s, exponent), s.mul_add(above, q - near)]
}

/// ln p in the lanes of `positive` and ln(1 - p) in the others, for p in [0, 1].
#[inline(always)]
pub fn ln_either<S: Simd, T: Real>(p: Vector<S, T>, positive: Mask<S, T>) -> Vector<S, T> {
    let whole = keep::<S, T>(!positive, lifted::<S, T>(splat::<S, T>(p.token(), 1.0)));
    let part = positive.select(lifted::<S, T>(p), -lifted::<S, T>(p));
    let log = infinite_at_zero::<S, T>(whole + part, ln_of_sum::<S, T>(whole, part, T::FRACTION_BITS));
    (p.simd_lt(T::of(NEGLIGIBLE)) & !positive).select(-p, log)
}
