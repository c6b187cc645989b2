//! Loads 16-bit scores as float32. A bfloat16 is the upper half of one.

#[cfg(target_arch = "x86_64")]
use {fearless_simd::Level, std::arch::x86_64::*, std::mem::transmute_copy};

use fearless_simd::{f32x16, prelude::*, u16x16};

use crate::dtype::Stored;

/// Safety: 16 values at `address` are readable.
#[inline(always)]
pub unsafe fn load_bfloat16<S: Simd>(simd: S, address: *const u16) -> f32x16<S> {
    // On x86, one shuffle does the work of widening and shifting.
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx512(_) = simd.level() {
        // SAFETY: the token proves AVX-512, the load is within the contract, and both vectors are 16 floats.
        return unsafe {
            let sources = _mm512_slli_epi32::<16>(_mm512_setr_epi32(
                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
            ));
            let stored = _mm512_castsi256_si512(_mm256_loadu_si256(address.cast()));
            transmute_copy(&_mm512_maskz_permutexvar_epi16(0xaaaa_aaaa, sources, stored))
        };
    } else if let Level::Avx2(_) = simd.level() {
        // SAFETY: the token proves AVX2, the loads are within the contract, and both vectors are 16 floats.
        return unsafe {
            let sources = _mm256_setr_epi16(
                -1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706, -1, 0x908, -1, 0xb0a, -1, 0xd0c, -1, 0xf0e,
            );
            let low = _mm256_broadcastsi128_si256(_mm_loadu_si128(address.cast()));
            let high = _mm256_broadcastsi128_si256(_mm_loadu_si128(address.add(8).cast()));
            transmute_copy(&[_mm256_shuffle_epi8(low, sources), _mm256_shuffle_epi8(high, sources)])
        };
    }
    // SAFETY: by this function's contract.
    let (low, high) = u16x16::load_array(simd, unsafe { address.cast::<[u16; 16]>().read() }).widen();
    f32x16::from_bits(low.combine(high) << 16)
}

/// Safety: 16 values at `address` are readable.
#[inline(always)]
pub unsafe fn load_float16<S: Simd>(simd: S, address: *const u16) -> f32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx512(_) = simd.level() {
        // SAFETY: the token proves AVX-512, the load is within the contract, and both vectors are 16 floats.
        return unsafe { transmute_copy(&_mm512_cvtph_ps(_mm256_loadu_si256(address.cast()))) };
    } else if let Level::Avx2(_) = simd.level() {
        // SAFETY: the token proves F16C, the loads are within the contract, and both vectors are 16 floats.
        return unsafe {
            let (low, high) = (_mm_loadu_si128(address.cast()), _mm_loadu_si128(address.add(8).cast()));
            transmute_copy(&[_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)])
        };
    }
    // SAFETY: by this function's contract.
    let stored = unsafe { address.cast::<[half::f16; 16]>().read() };
    f32x16::load_array(simd, stored.map(|score| score.value() as f32))
}
