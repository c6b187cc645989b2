//! Converting loads: the one place where a caller's elements become ours.
//!
//! Another thread may write to the array meanwhile, so nothing read here is trusted as an index
//! until the copy of it has been checked.

use std::ops::Range;

use super::{Address, Axis};
use crate::dtype::{Dtype, Format, Key, Stored, with_stored};
use crate::simd::{Backend, Real, dispatch};

/// Evenly spaced elements.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    pub(super) start: Address<'a>,
    pub(super) format: Format,
    pub(super) axis: Axis,
}

impl<'a> Run<'a> {
    pub fn len(&self) -> usize {
        self.axis.len
    }

    pub fn is_empty(&self) -> bool {
        self.axis.len == 0
    }

    pub fn stride(&self) -> isize {
        self.axis.stride
    }

    /// Where element `index` is or would be, for prefetching.
    #[inline(always)]
    pub fn address(&self, index: usize) -> *const u8 {
        self.start.step(index, self.axis.stride).0
    }

    #[inline]
    pub fn slice(mut self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.axis.len);
        self.start = self.start.step(range.start, self.axis.stride);
        self.axis.len = range.len();
        self
    }

    /// The elements in place, if they are an aligned array of `E`, the type that `dtype` names.
    #[inline]
    pub(super) fn as_slice<E>(&self, dtype: Dtype) -> Option<&'a [E]> {
        let start = self.start.0.cast::<E>();
        let plain = self.format.dtype == dtype && self.is_packed::<E>() && start.is_aligned();
        // SAFETY: the run is `len` adjacent, aligned, readable numbers of type `E`.
        plain.then(|| unsafe { std::slice::from_raw_parts(start, self.axis.len) })
    }

    #[inline]
    pub(crate) fn as_reals<T: Real>(&self) -> Option<&'a [T]> {
        self.as_slice(T::DTYPE)
    }

    #[inline(always)]
    fn is_packed<E>(&self) -> bool {
        self.axis.stride == size_of::<E>() as isize && !self.format.swapped
    }

    #[inline(always)]
    fn get<E: Stored>(&self, index: usize) -> E {
        assert!(index < self.axis.len && self.format.dtype == E::DTYPE);
        // SAFETY: the element is within the run and of this type.
        let stored = unsafe { self.address(index).cast::<E>().read_unaligned() };
        if self.format.swapped { stored.swap_bytes() } else { stored }
    }

    pub fn value(&self, index: usize) -> f64 {
        with_stored!(self.format.dtype, E => self.get::<E>(index).value())
    }

    pub fn key(&self, index: usize) -> i64 {
        with_stored!(self.format.dtype, E => self.get::<E>(index).key())
    }

    /// Fills `out` from the first elements, and says whether `convert` accepted them all.
    #[inline(always)]
    fn map<E: Stored, O>(&self, backend: Backend, out: &mut [O], convert: impl Fn(E) -> (O, bool)) -> bool {
        assert!(out.len() <= self.axis.len && self.format.dtype == E::DTYPE);
        if self.is_packed::<E>() {
            let start = self.start.0.cast::<E>();
            // SAFETY: `out` is no longer than the run, whose elements are adjacent.
            return dispatch!(backend, _ => unsafe { map_packed(start, out, convert) });
        }
        let mut accepted = true;
        let run = *self;
        for (index, slot) in out.iter_mut().enumerate() {
            let (value, good) = convert(run.get(index));
            *slot = value;
            accepted &= good;
        }
        accepted
    }

    pub(crate) fn read<T: Real>(&self, backend: Backend, out: &mut [T]) {
        if self.axis.stride == 0 && !out.is_empty() {
            return out.fill(T::of(self.value(0)));
        }
        #[cfg(target_arch = "x86_64")]
        if let Backend::Avx2(_) = backend
            && self.format.dtype == Dtype::F16
            && self.is_packed::<u16>()
            && (8..=self.axis.len).contains(&out.len())
            && let Some(out) = T::as_f32s(out)
        {
            // SAFETY: the token proves F16C, and `out` is 8 or more of the run's adjacent elements.
            return unsafe { read_float16_f16c(self.start.0.cast(), out) };
        }
        with_stored!(self.format.dtype, E => {
            self.map(backend, out, #[inline(always)] |stored: E| (T::of(stored.value()), true))
        });
    }

    pub(super) fn read_keys<K: Key>(&self, backend: Backend, out: &mut [K]) {
        with_stored!(self.format.dtype, E => {
            self.map(backend, out, #[inline(always)] |stored: E| (K::wrapping(stored.key()), true))
        });
    }

    /// Reads class indices. True means that every one is a whole number below `count`.
    pub(crate) fn read_indices(&self, backend: Backend, count: u32, out: &mut [u32]) -> bool {
        with_stored!(self.format.dtype, E => {
            self.map(backend, out, #[inline(always)] move |stored: E| stored.index(count))
        })
    }
}

/// Safety: `out.len()` elements at `start` are readable.
#[inline(always)]
unsafe fn map_packed<E, O>(start: *const E, out: &mut [O], convert: impl Fn(E) -> (O, bool)) -> bool {
    let mut accepted = true;
    for (index, slot) in out.iter_mut().enumerate() {
        // SAFETY: by this function's contract.
        let (value, good) = convert(unsafe { start.add(index).read_unaligned() });
        *slot = value;
        accepted &= good;
    }
    accepted
}

/// Safety: `out.len()` elements at `start`, at least 8, are readable.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,f16c")]
unsafe fn read_float16_f16c(start: *const u16, out: &mut [f32]) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm256_cvtph_ps, _mm256_storeu_ps};
    let (last, target) = (out.len() - 8, out.as_mut_ptr());
    // SAFETY: 8 elements from `first` are readable in the source and writable in the target.
    let widen = |first: usize| unsafe {
        _mm256_storeu_ps(target.add(first), _mm256_cvtph_ps(_mm_loadu_si128(start.add(first).cast())));
    };
    (0..last.div_ceil(8)).for_each(|eighth| widen(8 * eighth));
    widen(last);
}
