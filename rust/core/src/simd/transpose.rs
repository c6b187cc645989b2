//! Turns rows into lanes.

use fearless_simd::prelude::*;
#[cfg(target_arch = "x86_64")]
use fearless_simd::{Avx2, f32x8};

use super::real::{Real, Vector};

/// From this many columns up, the inner loop runs along the rows.
const LONG_ROW: usize = 24;

/// Groups of `T::LANES` rows to transpose: column k of group g goes to `(g × columns + k) × pitch`.
#[derive(Clone, Copy)]
pub struct Transposition {
    pub source: *const u8,
    /// Bytes from one row to the next.
    pub stride: isize,
    pub groups: usize,
    pub columns: usize,
    pub pitch: usize,
}

impl Transposition {
    /// Fewer columns than fill 16 bytes are read as if they did, and may be written so.
    ///
    /// # Safety
    /// For each of the rows r, `max(columns × size, 16)` bytes at `source + r × stride` are readable.
    #[inline(always)]
    pub unsafe fn write<S: Simd, T: Real>(self, simd: S, target: &mut [T]) {
        let Self { groups, columns, pitch, .. } = self;
        let side = 16 / size_of::<T>();
        let last = columns.saturating_sub(side);
        assert!(groups > 0 && target.len() >= ((groups - 1) * columns + last + side - 1) * pitch + T::LANES);
        let target = target.as_mut_ptr();
        if columns >= LONG_ROW {
            // SAFETY: as below.
            return unsafe { self.along_rows(simd, target) };
        }
        let mut next = 0;
        while next < columns {
            // SAFETY: `last + side` columns are readable by the contract and writable by the assertion.
            // The last band overlaps the one before it rather than running off the row.
            unsafe {
                if side == 4 && columns - next > 2 {
                    self.band::<S, T, 0, 4>(simd, next.min(last), target);
                } else if side == 4 && next > 0 {
                    self.band::<S, T, 2, 4>(simd, last, target);
                } else {
                    self.band::<S, T, 0, 2>(simd, next.min(last), target);
                }
            }
            next += side;
        }
    }

    /// The same work with the loops exchanged, so that the long one is inside. Safety: as for `band`.
    #[inline(always)]
    unsafe fn along_rows<S: Simd, T: Real>(self, simd: S, target: *mut T) {
        let Self { source, stride, groups, columns, pitch } = self;
        let side = 16 / size_of::<T>();
        for group in 0..groups {
            for first in [0, T::LANES / 2] {
                let source = source.wrapping_offset((group * T::LANES + first) as isize * stride);
                let target = target.wrapping_add(group * columns * pitch + first);
                for band in 0..columns.div_ceil(side) {
                    let column = (band * side).min(columns - side);
                    // SAFETY: by this function's contract.
                    unsafe {
                        half_group::<S, T, 0, 4>(
                            simd,
                            source.add(column * size_of::<T>()),
                            stride,
                            target.add(column * pitch),
                            pitch,
                        )
                    };
                }
            }
        }
    }

    /// Reads 16 bytes of every row from `column` on, and writes the columns `FIRST..END` of them.
    /// Safety: as for `write`, with `target` writable likewise.
    #[inline(always)]
    unsafe fn band<S: Simd, T: Real, const FIRST: usize, const END: usize>(
        self,
        simd: S,
        column: usize,
        target: *mut T,
    ) {
        let (mut source, mut target) =
            (self.source.wrapping_add(column * size_of::<T>()), target.wrapping_add(column * self.pitch));
        for _ in 0..self.groups {
            for first in [0, T::LANES / 2] {
                // SAFETY: by this function's contract.
                unsafe {
                    half_group::<S, T, FIRST, END>(
                        simd,
                        source.offset(first as isize * self.stride),
                        self.stride,
                        target.add(first),
                        self.pitch,
                    )
                };
            }
            source = source.wrapping_offset(T::LANES as isize * self.stride);
            target = target.wrapping_add(self.columns * self.pitch);
        }
    }
}

/// Half of the rows of one group of a band. Safety: as for `Transposition::band`.
#[inline(always)]
unsafe fn half_group<S: Simd, T: Real, const FIRST: usize, const END: usize>(
    simd: S,
    source: *const u8,
    stride: isize,
    target: *mut T,
    pitch: usize,
) {
    #[cfg(target_arch = "x86_64")]
    if let (4, Some(avx2)) = (size_of::<T>(), simd.level().as_avx2()) {
        // SAFETY: these are 8 rows, and each column has room for them.
        unsafe {
            let columns = four_columns(avx2, source, stride);
            for (column, values) in columns.iter().enumerate().take(END).skip(FIRST) {
                target.add(column * pitch).cast::<[f32; 8]>().write_unaligned(**values);
            }
        }
        return;
    }
    type Quarter<S, T> = <Vector<S, T> as SimdBase<S>>::Block;
    let side = 16 / size_of::<T>();
    for first in (0..T::LANES / 2).step_by(side) {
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
        for (column, values) in square.iter().enumerate().take(END.min(side)).skip(FIRST) {
            // SAFETY: each of the band's columns has `T::LANES` writable values.
            unsafe { target.add(column * pitch + first).cast::<Quarter<S, T>>().write_unaligned(*values) };
        }
    }
}

/// Four float32 columns of eight rows. Shuffles within 128-bit halves, which the portable operations
/// cannot express, halve the work.
///
/// # Safety
/// For r below 8, 16 bytes at `source + r × stride` are readable.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub unsafe fn four_columns(avx2: Avx2, source: *const u8, stride: isize) -> [f32x8<Avx2>; 4] {
    use std::arch::x86_64::*;
    // SAFETY: the token proves AVX2, and the loads are within the contract.
    unsafe {
        let far = source.offset(4 * stride);
        let a = _mm256_loadu2_m128(far.cast(), source.cast());
        let b = _mm256_loadu2_m128(far.offset(stride).cast(), source.offset(stride).cast());
        let c = _mm256_loadu2_m128(far.offset(2 * stride).cast(), source.offset(2 * stride).cast());
        let d = _mm256_loadu2_m128(far.offset(3 * stride).cast(), source.offset(3 * stride).cast());
        let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(ab_low, cd_low).simd_into(avx2),
            _mm256_shuffle_ps::<0xee>(ab_low, cd_low).simd_into(avx2),
            _mm256_shuffle_ps::<0x44>(ab_high, cd_high).simd_into(avx2),
            _mm256_shuffle_ps::<0xee>(ab_high, cd_high).simd_into(avx2),
        ]
    }
}
