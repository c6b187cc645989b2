//! Turns rows into lanes.

use fearless_simd::prelude::*;

use super::real::{Real, Vector};

/// Copies `T::LANES` rows of `columns` values so that column k starts at `target[k * pitch]`.
/// Fewer columns than fill 16 bytes are read and written as if they did.
///
/// # Safety
/// For each of the rows r, `max(columns × size, 16)` bytes at `source + r × stride` are readable.
#[inline(always)]
pub unsafe fn transpose<S: Simd, T: Real>(
    simd: S,
    source: *const u8,
    stride: isize,
    columns: usize,
    target: &mut [T],
    pitch: usize,
) {
    let side = 16 / size_of::<T>();
    let last = columns.saturating_sub(side);
    assert!(target.len() >= (last + side - 1) * pitch + T::LANES);
    let mut next = 0;
    while next < columns {
        // The last band overlaps the one before it rather than running off the row.
        let column = next.min(last);
        // SAFETY: `column + side` columns are readable by the contract and writable by the assertion.
        unsafe {
            let from = source.add(column * size_of::<T>());
            band::<S, T>(simd, from, stride, target.as_mut_ptr().add(column * pitch), pitch);
        }
        next += side;
    }
}

/// Transposes 16 bytes of each row. Safety: as for `transpose`, with `target` writable likewise.
#[inline(always)]
unsafe fn band<S: Simd, T: Real>(simd: S, source: *const u8, stride: isize, target: *mut T, pitch: usize) {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() == 4 && simd.level().as_avx2().is_some() {
        // SAFETY: the token proves AVX2, and the two halves cover the band's 16 rows.
        unsafe {
            eight_rows_avx2(source, stride, target.cast(), pitch);
            eight_rows_avx2(source.offset(8 * stride), stride, target.add(8).cast(), pitch);
        }
        return;
    }
    type Quarter<S, T> = <Vector<S, T> as SimdBase<S>>::Block;
    let side = 16 / size_of::<T>();
    for first in (0..T::LANES).step_by(side) {
        let mut square = [Quarter::<S, T>::splat(simd, T::default()); 4];
        for (row, values) in square.iter_mut().enumerate().take(side) {
            // SAFETY: 16 bytes of this row are readable, and a `Quarter` is 16 bytes of plain numbers.
            *values = unsafe {
                source.offset((first + row) as isize * stride).cast::<Quarter<S, T>>().read_unaligned()
            };
        }
        let [a, b, c, d] = square;
        if side == 2 {
            (square[0], square[1]) = a.interleave(b);
        } else {
            let ((ac_low, ac_high), (bd_low, bd_high)) = (a.interleave(c), b.interleave(d));
            (square[0], square[1]) = ac_low.interleave(bd_low);
            (square[2], square[3]) = ac_high.interleave(bd_high);
        }
        for (column, values) in square.iter().enumerate().take(side) {
            // SAFETY: each of the band's columns has `T::LANES` writable values.
            unsafe { target.add(column * pitch + first).cast::<Quarter<S, T>>().write_unaligned(*values) };
        }
    }
}

/// Shuffles within 128-bit halves, which the portable operations cannot express, halve the work.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn eight_rows_avx2(source: *const u8, stride: isize, target: *mut f32, pitch: usize) {
    use std::arch::x86_64::*;
    // SAFETY: the caller has AVX2, 16 readable bytes in 8 rows, and 8 writable values in 4 columns.
    unsafe {
        let far = source.offset(4 * stride);
        let a = _mm256_loadu2_m128(far.cast(), source.cast());
        let b = _mm256_loadu2_m128(far.offset(stride).cast(), source.offset(stride).cast());
        let c = _mm256_loadu2_m128(far.offset(2 * stride).cast(), source.offset(2 * stride).cast());
        let d = _mm256_loadu2_m128(far.offset(3 * stride).cast(), source.offset(3 * stride).cast());
        let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        _mm256_storeu_ps(target, _mm256_shuffle_ps::<0x44>(ab_low, cd_low));
        _mm256_storeu_ps(target.add(pitch), _mm256_shuffle_ps::<0xee>(ab_low, cd_low));
        _mm256_storeu_ps(target.add(2 * pitch), _mm256_shuffle_ps::<0x44>(ab_high, cd_high));
        _mm256_storeu_ps(target.add(3 * pitch), _mm256_shuffle_ps::<0xee>(ab_high, cd_high));
    }
}
