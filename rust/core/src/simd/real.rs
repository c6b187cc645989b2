//! The two types that kernels compute in, each with a vector of 64 bytes.

use fearless_simd::{f32x16, f64x8, i32x16, prelude::*, u32x8, u32x16, u64x8};

use super::coefficients::{ATANH_F32, ATANH_F64, EXP_F32, EXP_F64};
use crate::dtype::Stored;

pub type Vector<S, T> = <T as Real>::Vector<S>;
pub type Bits<S, T> = <Vector<S, T> as SimdFloat<S>>::Bits;
pub type Mask<S, T> = <Vector<S, T> as SimdBase<S>>::Mask;

pub trait Real: SimdFloatElement + Stored + Into<f64> + Send + Sync + 'static {
    /// Two AVX2 registers wide, so that every chain of dependent steps has a twin to overlap with.
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    const LANES: usize;
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: u32;
    const SMALLEST_NORMAL: f64;
    const EXP: &[Self];
    const ATANH: &[Self];

    fn of(value: f64) -> Self;
    fn as_f32s(values: &mut [Self]) -> Option<&mut [f32]>;
    fn integer<S: Simd>(simd: S, value: u64) -> Bits<S, Self>;
    fn integers<S: Simd>(simd: S, values: &[u32]) -> Bits<S, Self>;
    /// log₂(`power` / 2^`scaled_by`) × unit, and the unit, for a normal power of two.
    fn exponent_of<S: Simd>(power: Vector<S, Self>, scaled_by: u32) -> (Vector<S, Self>, f64);
    /// Eight lanes with the same sum. Of 16, each is added to the one eight further on.
    fn folded<S: Simd>(lanes: Vector<S, Self>) -> f64x8<S>;
}

impl Real for f32 {
    type Vector<S: Simd> = f32x16<S>;
    const LANES: usize = 16;
    const FRACTION_BITS: u32 = 23;
    const EXPONENT_BIAS: u32 = 127;
    const SMALLEST_NORMAL: f64 = f32::MIN_POSITIVE as f64;
    const EXP: &[Self] = &EXP_F32;
    const ATANH: &[Self] = &ATANH_F32;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
    #[inline(always)]
    fn as_f32s(values: &mut [f32]) -> Option<&mut [f32]> {
        Some(values)
    }
    #[inline(always)]
    fn integer<S: Simd>(simd: S, value: u64) -> u32x16<S> {
        u32x16::splat(simd, value as u32)
    }
    #[inline(always)]
    fn integers<S: Simd>(simd: S, values: &[u32]) -> u32x16<S> {
        u32x16::from_slice(simd, &values[..16])
    }
    #[inline(always)]
    fn exponent_of<S: Simd>(power: f32x16<S>, scaled_by: u32) -> (f32x16<S>, f64) {
        let unbiased: i32x16<S> = (power.to_bits() - ((127 + scaled_by) << 23)).bitcast();
        (unbiased.to_float(), f64::from(1 << 23))
    }
    #[inline(always)]
    fn folded<S: Simd>(lanes: f32x16<S>) -> f64x8<S> {
        let (low, high) = lanes.split();
        let both = low + high;
        both.combine(both).widen().0
    }
}

impl Real for f64 {
    type Vector<S: Simd> = f64x8<S>;
    const LANES: usize = 8;
    const FRACTION_BITS: u32 = 52;
    const EXPONENT_BIAS: u32 = 1023;
    const SMALLEST_NORMAL: f64 = f64::MIN_POSITIVE;
    const EXP: &[Self] = &EXP_F64;
    const ATANH: &[Self] = &ATANH_F64;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn as_f32s(_: &mut [f64]) -> Option<&mut [f32]> {
        None
    }
    #[inline(always)]
    fn integer<S: Simd>(simd: S, value: u64) -> u64x8<S> {
        u64x8::splat(simd, value)
    }
    #[inline(always)]
    fn integers<S: Simd>(simd: S, values: &[u32]) -> u64x8<S> {
        let (low, high) = u32x8::from_slice(simd, &values[..8]).widen();
        low.combine(high)
    }
    #[inline(always)]
    fn exponent_of<S: Simd>(power: f64x8<S>, scaled_by: u32) -> (f64x8<S>, f64) {
        // AVX2 cannot convert 64-bit integers, so the exponent is read as the low bits of a float.
        let carrier = (1_u64 << 52) as f64;
        let carried = f64x8::from_bits((power.to_bits() >> 52) | carrier.to_bits());
        (carried - (carrier + f64::from(1023 + scaled_by)), 1.0)
    }
    #[inline(always)]
    fn folded<S: Simd>(lanes: f64x8<S>) -> f64x8<S> {
        lanes
    }
}

#[inline(always)]
pub fn splat<S: Simd, T: Real>(simd: S, value: f64) -> Vector<S, T> {
    Vector::<S, T>::splat(simd, T::of(value))
}

/// 0, 1, 2 and so on.
#[inline(always)]
pub fn lane_numbers<S: Simd, T: Real>(simd: S) -> Vector<S, T> {
    Vector::<S, T>::from_fn(
        simd,
        #[inline(always)]
        |lane| T::of(lane as f64),
    )
}

/// `value` where `mask` is set and 0 elsewhere, even if `value` is NaN there.
#[inline(always)]
pub fn keep<S: Simd, T: Real>(mask: Mask<S, T>, value: Vector<S, T>) -> Vector<S, T> {
    mask.select(value, splat::<S, T>(value.token(), 0.0))
}

/// `value`, raised to `floor`. Unlike `max`, it gives NaN for a NaN `value` on every back end.
#[inline(always)]
pub fn at_least<S: Simd, T: Real>(floor: Vector<S, T>, value: Vector<S, T>) -> Vector<S, T> {
    // In this order the x86 instruction gives `value` if either is NaN, and it is quicker than a selection.
    if cfg!(target_arch = "x86_64") { floor.max(value) } else { floor.simd_gt(value).select(floor, value) }
}

/// The mirror image of `at_least`.
#[inline(always)]
pub fn at_most<S: Simd, T: Real>(ceiling: Vector<S, T>, value: Vector<S, T>) -> Vector<S, T> {
    if cfg!(target_arch = "x86_64") {
        ceiling.min(value)
    } else {
        ceiling.simd_lt(value).select(ceiling, value)
    }
}

/// The polynomial with these coefficients, highest power first.
#[inline(always)]
pub fn polynomial<S: Simd, T: Real>(coefficients: &[T], x: Vector<S, T>) -> Vector<S, T> {
    polynomial_with::<S, T, false>(coefficients, x)
}

/// With `HIDDEN` coefficients, AVX2's multiply-add reads them from memory, with no broadcast before it.
#[inline(always)]
pub fn polynomial_with<S: Simd, T: Real, const HIDDEN: bool>(
    coefficients: &[T],
    x: Vector<S, T>,
) -> Vector<S, T> {
    let simd = x.token();
    if coefficients.len() <= 5 {
        let mut value = Vector::<S, T>::splat(simd, coefficients[0]);
        for &coefficient in &coefficients[1..] {
            let coefficient = Vector::<S, T>::splat(simd, coefficient);
            value = value.mul_add(x, if HIDDEN { abreast::<S, T>(coefficient) } else { coefficient });
            // A single step is no chain, and the compiler does better if it is free to move it.
            if coefficients.len() > 2 {
                value = abreast::<S, T>(value);
            }
        }
        return value;
    }
    // A long Horner chain waits on itself; in pairs it is half as long, for one more product.
    let (odd, square) = (coefficients.len() % 2, x * x);
    let mut value = if odd == 1 {
        Vector::<S, T>::splat(simd, coefficients[0])
    } else {
        Vector::<S, T>::splat(simd, coefficients[0]).mul_add(x, coefficients[1])
    };
    for index in (2 - odd..coefficients.len()).step_by(2) {
        value = value.mul_add(
            square,
            Vector::<S, T>::splat(simd, coefficients[index]).mul_add(x, coefficients[index + 1]),
        );
    }
    value
}

/// Safety: `T::LANES` values at `address` are readable.
#[inline(always)]
pub unsafe fn load<S: Simd, T: Real>(simd: S, address: *const T) -> Vector<S, T> {
    // SAFETY: by this function's contract.
    let lanes = unsafe { address.cast::<<Vector<S, T> as SimdBase<S>>::Array>().read() };
    Vector::<S, T>::load_array(simd, lanes)
}

/// Whether a vector takes two of only 16 registers.
#[inline(always)]
pub fn has_few_registers<S: Simd>(_: S) -> bool {
    cfg!(target_arch = "x86_64") && size_of::<S::f32s>() == 32
}

/// For a state of one row that is the same whichever lane each value went to. On AVX2, whose registers are
/// few, it takes one of them instead of two.
#[inline(always)]
fn gather<S: Simd, V: Copy>(_simd: S, so_far: V, values: V, merge: impl Fn(V, V) -> V) -> V {
    #[cfg(target_arch = "x86_64")]
    if let fearless_simd::Level::Avx2(_) = _simd.level() {
        let ([state, _], [low, high]): ([Half; 2], [Half; 2]) = (recast(so_far), recast(values));
        let [merged, _]: [Half; 2] =
            recast(merge(recast([state; 2]), merge(recast([low; 2]), recast([high; 2]))));
        // SAFETY: the token proves AVX.
        return recast([unsafe { pinned(merged) }; 2]);
    }
    merge(so_far, values)
}

#[inline(always)]
pub fn gather_or<S: Simd, T: Real>(so_far: Bits<S, T>, marks: Bits<S, T>) -> Bits<S, T> {
    gather(
        so_far.token(),
        so_far,
        marks,
        #[inline(always)]
        |a, b| a | b,
    )
}

#[inline(always)]
pub fn gather_max<S: Simd, T: Real>(so_far: Vector<S, T>, values: Vector<S, T>) -> Vector<S, T> {
    gather(
        so_far.token(),
        so_far,
        values,
        #[inline(always)]
        |a, b| a.max(b),
    )
}

#[inline(always)]
pub fn gather_min<S: Simd, T: Real>(so_far: Vector<S, T>, values: Vector<S, T>) -> Vector<S, T> {
    gather(
        so_far.token(),
        so_far,
        values,
        #[inline(always)]
        |a, b| a.min(b),
    )
}

#[cfg(target_arch = "x86_64")]
type Half = std::arch::x86_64::__m256;

/// Keeps the compiler from putting off the steps that lead to this value, whose operands it would have to store.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx")]
fn pinned(mut half: Half) -> Half {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) half, options(pure, nomem, nostack, preserves_flags))
    };
    half
}

/// One vector of numbers as another.
#[inline(always)]
pub(super) fn recast<From: Copy, To: Copy>(vector: From) -> To {
    const { assert!(size_of::<From>() == 64 && size_of::<To>() == 64) };
    // SAFETY: the sizes are equal, and this folder passes only numbers, for which any bits are a value.
    unsafe { std::mem::transmute_copy(&vector) }
}

/// Gives `value` back, but makes the compiler bring both of its AVX2 registers to this point together.
///
/// Left alone, it writes out one register's whole chain of steps and then the other's. The processor
/// overlaps the two chains better when their steps alternate.
#[inline(always)]
pub fn abreast<S: Simd, T: Real>(value: Vector<S, T>) -> Vector<S, T> {
    #[cfg(target_arch = "x86_64")]
    if let fearless_simd::Level::Avx2(_) = value.token().level() {
        use std::{arch::x86_64::__m256, mem::transmute_copy};

        #[inline]
        #[target_feature(enable = "avx")]
        fn tie([mut low, mut high]: [__m256; 2]) -> [__m256; 2] {
            // SAFETY: there is no instruction.
            unsafe {
                std::arch::asm!("/* {0} {1} */", inout(ymm_reg) low, inout(ymm_reg) high, options(pure, nomem, nostack, preserves_flags))
            };
            [low, high]
        }
        // SAFETY: the token proves AVX, and a vector is 64 bytes of plain numbers.
        return unsafe { transmute_copy(&tie(transmute_copy(&value))) };
    }
    value
}
