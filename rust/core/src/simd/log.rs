//! Logarithms. The relative error is under 4e-7 (f32) or 8e-16 (f64), and ln 1 is exactly 0.
//! Outside the stated domain, NaN included, the result is meaningless: callers check first.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::prelude::*;

use super::real::{Mask, Real, Vector, polynomial, splat};

/// Writes x / 2^`scaled_by` as 2^e (1 + f), with 1 + f in [√½, √2), for a normal x > 0.
#[inline(always)]
fn split<S: Simd, T: Real>(x: Vector<S, T>, scaled_by: u32) -> (Vector<S, T>, Vector<S, T>) {
    let simd = x.token();
    let one = splat::<S, T>(simd, 1.0);
    let root = splat::<S, T>(simd, FRAC_1_SQRT_2).to_bits();
    let unit = 1_u64 << T::FRACTION_BITS;
    let shifted = x.to_bits() + (one.to_bits() - root);
    let mantissa = Vector::<S, T>::from_bits((shifted & T::integer(simd, unit - 1)) + root);
    // AVX2 cannot convert 64-bit integers, so the exponent is read as the low bits of a float.
    let carrier = splat::<S, T>(simd, unit as f64).to_bits() | (shifted >> T::FRACTION_BITS);
    let offset = unit + u64::from(T::EXPONENT_BIAS + scaled_by);
    let exponent = Vector::<S, T>::from_bits(carrier) - T::of(offset as f64);
    (exponent, mantissa - one)
}

/// `split` for any x in (0, 2^100]: scaling first makes subnormals normal.
#[inline(always)]
fn split_small<S: Simd, T: Real>(x: Vector<S, T>) -> (Vector<S, T>, Vector<S, T>) {
    split::<S, T>(x * T::of((1_u64 << T::FRACTION_BITS) as f64), T::FRACTION_BITS)
}

#[inline(always)]
fn assemble<S: Simd, T: Real>(exponent: Vector<S, T>, f: Vector<S, T>) -> Vector<S, T> {
    let s = f / f.mul_add(T::of(0.5), T::of(1.0));
    let square = s * s;
    let series = polynomial::<S, T>(T::LOG, square).mul_add(square, T::of(1.0));
    series.mul_add(s, exponent * T::of(LN_2))
}

/// Setting the exponent rather than the result keeps this step out of the longest chain.
#[inline(always)]
fn infinite_at_zero<S: Simd, T: Real>(x: Vector<S, T>, exponent: Vector<S, T>) -> Vector<S, T> {
    x.simd_eq(T::of(0.0)).select(splat::<S, T>(x.token(), f64::NEG_INFINITY), exponent)
}

/// ln x for x in [0, 2^100].
#[inline(always)]
pub fn ln<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    let (exponent, f) = split_small::<S, T>(x);
    assemble::<S, T>(infinite_at_zero::<S, T>(x, exponent), f)
}

/// ln x for a normal x > 0, which is quicker. For 0 and subnormals it is finite.
#[inline(always)]
pub fn ln_normal<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    let (exponent, f) = split::<S, T>(x, 0);
    assemble::<S, T>(exponent, f)
}

/// ln(1 + x) for finite x >= 0.
#[inline(always)]
pub fn ln_1p<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    let (exponent, f) = split::<S, T>(x + T::of(1.0), 0);
    // Near 1 the sum has rounded away what matters, and f is x itself.
    assemble::<S, T>(exponent, exponent.simd_eq(T::of(0.0)).select(x, f))
}

/// ln p in the lanes of `positive` and ln(1 - p) in the others, for p in [0, 1].
#[inline(always)]
pub fn ln_either<S: Simd, T: Real>(p: Vector<S, T>, positive: Mask<S, T>) -> Vector<S, T> {
    let one = splat::<S, T>(p.token(), 1.0);
    let x = positive.select(p, one - p);
    let (exponent, f) = split_small::<S, T>(x);
    let unrounded = exponent.simd_eq(T::of(0.0)) & !positive;
    assemble::<S, T>(infinite_at_zero::<S, T>(x, exponent), unrounded.select(-p, f))
}
