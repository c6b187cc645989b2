//! Loads bfloat16 scores, each of which is the upper half of a float32.

use fearless_simd::{f32x16, prelude::*, u16x16};

/// Safety: 16 values at `address` are readable.
#[inline(always)]
pub unsafe fn load_bfloat16<S: Simd>(simd: S, address: *const u16) -> f32x16<S> {
    // On AVX2, one shuffle does the work of widening and shifting.
    #[cfg(target_arch = "x86_64")]
    if let fearless_simd::Level::Avx2(_) = simd.level() {
        use std::{arch::x86_64::*, mem::transmute_copy};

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
