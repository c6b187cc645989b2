//! Converting loads: the one place where a caller's elements become ours.
//!
//! Another thread may write to the array meanwhile, so nothing read here is trusted as an index
//! until the copy of it has been checked.

use std::ops::Range;

use super::{Address, Axis};
use crate::dtype::{Format, Key, Stored, with_stored};
use crate::simd::{Backend, Real, dispatch};

/// The elements along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    pub(super) start: Address<'a>,
    pub(super) format: Format,
    pub(super) axis: Axis<'a>,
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
        self.start.step(index, &self.axis).0
    }

    #[inline]
    pub fn slice(mut self, range: Range<usize>) -> Self {
        self.axis.cut(range, &mut self.start);
        self
    }

    /// The elements in place, if they are an aligned array of `E`.
    #[inline]
    pub(crate) fn as_slice<E: Stored>(&self) -> Option<&'a [E]> {
        let start = self.start.0.cast::<E>();
        let plain = self.format.dtype == E::DTYPE && self.is_packed::<E>() && start.is_aligned();
        // SAFETY: the run is `len` adjacent, aligned, readable numbers of type `E`.
        plain.then(|| unsafe { std::slice::from_raw_parts(start, self.axis.len) })
    }

    #[inline]
    pub(crate) fn as_reals<T: Real>(&self) -> Option<&'a [T]> {
        self.as_slice()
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

    /// Fills `out` from the first elements, and gives the highest `rank` among the results.
    #[inline(always)]
    fn map<E: Stored, O: Copy>(
        &self,
        backend: Backend,
        out: &mut [O],
        convert: impl Fn(E) -> O,
        rank: impl Fn(O) -> u32,
    ) -> u32 {
        assert!(out.len() <= self.axis.len && self.format.dtype == E::DTYPE);
        let run = *self;
        if self.is_packed::<E>() {
            // SAFETY: `out` is no longer than the run, whose elements are adjacent.
            let element = move |index| unsafe { run.start.0.cast::<E>().add(index).read_unaligned() };
            return dispatch!(backend, _simd => fill(out, move |index| convert(element(index)), rank));
        }
        fill(out, |index| convert(run.get(index)), rank)
    }

    pub(crate) fn read<T: Real>(&self, backend: Backend, out: &mut [T]) {
        if self.axis.stride == 0 && !out.is_empty() {
            return out.fill(T::of(self.value(0)));
        }
        #[cfg(target_arch = "x86_64")]
        if backend.avx2().is_some()
            && self.format.dtype == crate::dtype::Dtype::F16
            && self.is_packed::<u16>()
            && (8..=self.axis.len).contains(&out.len())
            && let Some(out) = T::as_f32s(out)
        {
            // SAFETY: the token proves F16C, and `out` is 8 or more of the run's adjacent elements.
            return unsafe { read_float16_f16c(self.start.0.cast(), out) };
        }
        with_stored!(self.format.dtype, E => {
            self.map(backend, out, #[inline(always)] |stored: E| T::of(stored.value()), |_| 0)
        });
    }

    pub(super) fn read_keys<K: Key>(&self, backend: Backend, out: &mut [K]) {
        with_stored!(self.format.dtype, E => {
            self.map(backend, out, #[inline(always)] |stored: E| K::wrapping(stored.key()), |_| 0)
        });
    }

    /// Reads class indices. True means that every one is a whole number below `count`.
    pub(crate) fn read_indices(&self, backend: Backend, count: u32, out: &mut [u32]) -> bool {
        with_stored!(self.format.dtype, E => {
            self.map(backend, out, E::index_or_large, |index| index) < count
        })
    }
}

/// A maximum vectorises much better than a test of each element.
#[inline(always)]
fn fill<O: Copy>(out: &mut [O], value_at: impl Fn(usize) -> O, rank: impl Fn(O) -> u32) -> u32 {
    let mut highest = 0;
    for (index, slot) in out.iter_mut().enumerate() {
        *slot = value_at(index);
        highest = highest.max(rank(*slot));
    }
    highest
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
