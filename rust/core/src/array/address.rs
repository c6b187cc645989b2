//! Where an array's elements lie.

use std::{marker::PhantomData, ops::Range};

/// One dimension.
#[derive(Clone, Copy, Debug)]
pub struct Axis<'a> {
    pub len: usize,
    /// In bytes. That of an uneven axis is larger than any other, and reaches nothing.
    pub stride: isize,
    /// Where there is no stride, as from one column of a data frame to the next: each entry's distance in bytes.
    pub(super) offsets: Option<&'a [isize]>,
}

impl<'a> Axis<'a> {
    pub(super) const SINGLE: Self = Self::even(1, 0);

    #[inline(always)]
    pub(super) const fn even(len: usize, stride: isize) -> Self {
        Self { len, stride, offsets: None }
    }

    pub(super) fn uneven(offsets: &'a [isize]) -> Self {
        Self { len: offsets.len(), stride: isize::MAX, offsets: Some(offsets) }
    }

    #[inline(always)]
    pub fn is_even(&self) -> bool {
        self.offsets.is_none()
    }

    /// The axis as its stride alone gives it, which is the same if it `is_even`.
    #[inline(always)]
    pub(super) fn evened(&self) -> Self {
        Self::even(self.len, self.stride)
    }

    /// Whether a step along this axis is one past the end of `inner`.
    #[inline(always)]
    pub(super) fn continues(&self, inner: &Self) -> bool {
        self.is_even() && inner.is_even() && self.stride == inner.stride.wrapping_mul(inner.len as isize)
    }

    /// Keeps the entries in `range`, and moves `start` to match.
    #[inline(always)]
    pub(super) fn cut(&mut self, range: Range<usize>, start: &mut Address) {
        assert!(range.start <= range.end && range.end <= self.len);
        self.len = range.len();
        match &mut self.offsets {
            None => *start = start.step(range.start, self),
            Some(offsets) => *offsets = &offsets[range],
        }
    }
}

/// An address inside memory that is borrowed for `'a`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address<'a>(pub *const u8, pub PhantomData<&'a [u8]>);

// SAFETY: the memory is only ever read, as through a shared slice.
unsafe impl Send for Address<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address<'_> {}

impl Address<'_> {
    /// Where this entry of the axis is. Past its end, that is only good for prefetching.
    #[inline(always)]
    pub fn step(self, index: usize, axis: &Axis) -> Self {
        let address = match axis.offsets {
            None => self.0.wrapping_offset((index as isize).wrapping_mul(axis.stride)),
            // The entry may lie in another allocation.
            Some(offsets) => {
                let offset = offsets.get(index).copied().unwrap_or(0);
                std::ptr::with_exposed_provenance(self.0.addr().wrapping_add_signed(offset))
            }
        };
        Self(address, PhantomData)
    }
}
