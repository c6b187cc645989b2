//! The exponential, in the form that a sum of exponentials needs.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::coefficients::REMAINDER_F32;
use super::real::{Bits, Mask, Real, Vector, abreast, polynomial, polynomial_with, splat};

/// exp(x) = `fraction` × `power`, left unmultiplied so that adding it to a sum is one instruction.
#[derive(Clone, Copy)]
pub struct Exponential<S: Simd, T: Real> {
    pub fraction: Vector<S, T>,
    pub power: Vector<S, T>,
    /// The argument, raised to the bottom of the domain: finite where the result is 0.
    pub argument: Vector<S, T>,
    /// OR these together and ask `in_domain`.
    pub marks: Bits<S, T>,
}

impl<S: Simd, T: Real> Exponential<S, T> {
    #[inline(always)]
    pub fn value(self) -> Vector<S, T> {
        self.fraction * self.power
    }

    #[inline(always)]
    pub fn add_to(self, sum: Vector<S, T>) -> Vector<S, T> {
        self.fraction.mul_add(self.power, sum)
    }

    /// The lanes in which every result was right or infinite.
    #[inline(always)]
    pub fn in_domain(marks: Bits<S, T>) -> Mask<S, T> {
        let simd = marks.token();
        let exponent_field = T::integer(simd, u64::from(2 * T::EXPONENT_BIAS + 1));
        let allowed = rounder::<S, T>(simd).to_bits() | exponent_field;
        (marks | allowed).simd_eq(allowed)
    }
}

/// Adding this rounds to an integer n and leaves n + bias in the lowest bits.
#[inline(always)]
fn rounder<S: Simd, T: Real>(simd: S) -> Vector<S, T> {
    let whole = (3_u64 << (T::FRACTION_BITS - 1)) + u64::from(T::EXPONENT_BIAS);
    splat::<S, T>(simd, whole as f64)
}

/// exp(x) for x from -inf up to 88 (f32) or 709 (f64); past that, see `in_domain`.
///
/// Exactly 1 at 0, and exactly 0 below -87.7 (-708.8). NaN gives a NaN fraction. The relative
/// error of a normal result is under 5e-7 (3e-14), and under 2.5e-7 (2e-15) for |x| < 20.
#[inline(always)]
pub fn exp<S: Simd, T: Real>(x: Vector<S, T>) -> Exponential<S, T> {
    exp_with::<S, T, false>(x)
}

/// The same bits. `ALONE` is quicker in a loop that does little else, and slower in a busier one.
#[inline(always)]
pub fn exp_with<S: Simd, T: Real, const ALONE: bool>(x: Vector<S, T>) -> Exponential<S, T> {
    let (argument, rounded, r) = reduce::<S, T>(x);
    Exponential {
        fraction: polynomial_with::<S, T, ALONE>(T::EXP, r).mul_add(r, T::of(1.0)),
        power: Vector::<S, T>::from_bits(rounded.to_bits() << T::FRACTION_BITS),
        argument,
        marks: rounded.to_bits(),
    }
}

/// exp(x) - 1 - x for finite x up to 88, with a relative error under 1e-5 until x² underflows.
#[inline(always)]
pub fn exp_remainder<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    let (_, rounded, r) = reduce::<S, T>(x);
    let power = Vector::<S, T>::from_bits(rounded.to_bits() << T::FRACTION_BITS);
    let curve = exp_remainder_near_zero::<S, T>(r) * (r * r);
    // Near 0, the power is 1 and r is x, so the second term is exactly 0 and nothing cancels.
    power.mul_add(curve, power.mul_add(r, (power - T::of(1.0)) - x))
}

/// The largest remainder of a division by ln 2.
pub const NEAR_ZERO: f64 = LN_2 / 2.0;

/// (exp(x) - 1 - x) / x², for x within `NEAR_ZERO` of 0.
#[inline(always)]
pub fn exp_remainder_near_zero<S: Simd, T: Real>(x: Vector<S, T>) -> Vector<S, T> {
    polynomial::<S, T>(&REMAINDER_F32.map(|coefficient| T::of(coefficient.into())), x)
}

/// Splits x into n ln 2 + r. Gives x raised to the bottom of the domain, n + `rounder`, and r.
#[inline(always)]
fn reduce<S: Simd, T: Real>(x: Vector<S, T>) -> (Vector<S, T>, Vector<S, T>, Vector<S, T>) {
    let simd = x.token();
    let level = simd.level();
    let bottom = splat::<S, T>(simd, -f64::from(T::EXPONENT_BIAS) * LN_2);
    // In this order the x86 and Arm instructions both pass NaN on; the scalar fallback would not.
    let argument = if level.is_fallback() { x.simd_lt(bottom).select(bottom, x) } else { bottom.max(x) };
    let rounded = argument.mul_add(T::of(LOG2_E), rounder::<S, T>(simd));
    let n = rounded - rounder::<S, T>(simd);
    let r = if is_fused(simd) {
        n.mul_add(T::of(-LN_2), argument)
    } else {
        // A short leading part of ln 2 keeps the unfused product exact.
        const LEADING: f64 = 355.0 / 512.0;
        n.mul_add(T::of(LEADING - LN_2), n.mul_add(T::of(-LEADING), argument))
    };
    (argument, rounded, abreast::<S, T>(r))
}

#[inline(always)]
fn is_fused<S: Simd>(simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return simd.level().as_avx2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    return !simd.level().is_fallback();
}
