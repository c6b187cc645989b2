//! A quicker float32 exponential, for many logits that share one shift.
//!
//! `exp` subtracts the shift, splits the rest into n ln 2 + r, and takes a polynomial of degree 5. This one
//! gives exp(logit) times a factor that is the same for the whole row, and cancels in any ratio:
//!
//! - It works in base 2, where the shift is rounded to a quarter and hidden in the constant that does the
//!   rounding. So subtracting it takes no instruction, and loses no digit.
//! - The quarters come from a table of four, which leaves a cubic to do.
//! - The cubic is monic, so that its first step is an addition, which has units of its own on AMD's cores.
//!
//! The exact reduction needs a fused multiply-add.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::{prelude::*, u32x16};

use super::coefficients::QUARTER_F32;
use super::real::{Bits, Mask, Real, Vector, abreast, recast, splat};

/// Adding this rounds to a quarter, and leaves the number of quarters in the lowest bits.
const ROUNDER: f64 = (3 << 20) as f64;
/// Up to here, the lowest argument is exact enough to give 0.
const LARGEST_SHIFT: f64 = 1e5;
/// The nats in each power of two, given that log₂ e is rounded.
const NATS_PER_BIT: f64 = 1.0 / LOG2_E as f32 as f64;

/// 2^(q/4)
const QUARTER_POWERS: [f32; 4] = [1.0, 1.189_207_1, std::f32::consts::SQRT_2, 1.681_792_9];

#[derive(Clone, Copy)]
pub struct Shifted<S: Simd, T: Real> {
    rounder: Vector<S, T>,
    bottom: Vector<S, T>,
}

/// A multiple of exp(logit), as `fraction` × `power`. Its relative error is under 5e-7, and 1.4e-8 more for each
/// nat from the shift.
#[derive(Clone, Copy)]
pub struct Term<S: Simd, T: Real> {
    pub fraction: Vector<S, T>,
    pub power: Vector<S, T>,
    /// OR these together and ask `Shifted::in_domain`.
    pub marks: Bits<S, T>,
}

impl<S: Simd, T: Real> Term<S, T> {
    #[inline(always)]
    pub fn value(self) -> Vector<S, T> {
        self.fraction * self.power
    }

    #[inline(always)]
    pub fn add_to(self, sum: Vector<S, T>) -> Vector<S, T> {
        self.fraction.mul_add(self.power, sum)
    }
}

impl<S: Simd, T: Real> Shifted<S, T> {
    /// Of x86's back ends, those with registers of over 16 bytes are fused. As a constant, this spares the
    /// compiler the code that would never run.
    pub const IS_AVAILABLE: bool =
        size_of::<T>() == 4 && (cfg!(target_arch = "aarch64") || size_of::<S::f32s>() > 16);

    #[inline(always)]
    pub fn is_available(_: S) -> bool {
        Self::IS_AVAILABLE
    }

    /// The lanes whose shift will do. It is not NaN.
    #[inline(always)]
    pub fn takes(shift: Vector<S, T>) -> Mask<S, T> {
        shift.abs().simd_lt(T::of(LARGEST_SHIFT))
    }

    #[inline(always)]
    pub fn by(shift: Vector<S, T>) -> Self {
        let rounder = shift.mul_add(T::of(-LOG2_E), T::of(ROUNDER + f64::from(T::EXPONENT_BIAS)));
        Self { rounder, bottom: (splat::<S, T>(shift.token(), ROUNDER) - rounder) * T::of(LN_2) }
    }

    /// ln of this factor over the other's, in the first lane.
    #[inline(always)]
    pub fn nats_above(self, other: Self) -> f64 {
        (self.rounder - other.rounder)[0].into() * NATS_PER_BIT
    }

    /// About 18 at the shift, and exactly 0 from 88.2 below it. NaN gives a NaN fraction.
    #[inline(always)]
    pub fn exp(self, logit: Vector<S, T>) -> Term<S, T> {
        // In this order the x86 and Arm instructions both pass NaN on.
        let logit = self.bottom.max(logit);
        let rounded = abreast::<S, T>(logit.mul_add(T::of(LOG2_E), self.rounder));
        let rest = abreast::<S, T>(logit.mul_sub(T::of(LOG2_E), rounded - self.rounder));
        let [second, first, constant] = QUARTER_F32.map(|coefficient| T::of(coefficient.into()));
        let marks = rounded.to_bits();
        Term {
            fraction: abreast::<S, T>((rest + second).mul_add(rest, first)).mul_add(rest, constant),
            power: Vector::<S, T>::from_bits(
                (marks << (T::FRACTION_BITS - 2)) + quarter_powers::<S, T>(marks),
            ),
            marks,
        }
    }

    /// The lanes in which every term was right, infinite or NaN.
    #[inline(always)]
    pub fn in_domain(marks: Bits<S, T>) -> Mask<S, T> {
        let simd = marks.token();
        let allowed = splat::<S, T>(simd, ROUNDER).to_bits() | T::integer(simd, 4 * 256 - 1);
        (marks | allowed).simd_eq(allowed)
    }
}

/// What turns q, in the two highest bits of a fraction, into the fraction of 2^(q/4). Each q is in the lowest bits.
#[inline(always)]
fn quarter_powers<S: Simd, T: Real>(quarters: Bits<S, T>) -> Bits<S, T> {
    let simd = quarters.token();
    let table = u32x16::from_fn(
        simd,
        #[inline(always)]
        |lane| (QUARTER_POWERS[lane % 4].to_bits() & 0x7f_ffff).wrapping_sub((lane as u32 % 4) << 21),
    );
    let quarters: u32x16<S> = recast(quarters);
    #[cfg(target_arch = "x86_64")]
    {
        use fearless_simd::Level;
        use std::arch::x86_64::*;

        if let Level::Avx512(_) = simd.level() {
            // SAFETY: the token proves AVX-512.
            return recast(unsafe { _mm512_permutevar_ps(recast(table), recast(quarters)) });
        } else if let Level::Avx2(_) = simd.level() {
            let ([table, _], [low, high]): ([__m256; 2], [__m256i; 2]) = (recast(table), recast(quarters));
            // SAFETY: the token proves AVX2.
            return recast(unsafe { [_mm256_permutevar_ps(table, low), _mm256_permutevar_ps(table, high)] });
        }
    }
    let bytes = (quarters & 3) * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3]);
    recast(table.swizzle_dyn_within_blocks(bytes.to_bytes()))
}
