//! Where an array's elements lie.

use std::marker::PhantomData;

/// One dimension; the stride is in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub len: usize,
    pub stride: isize,
}

impl Axis {
    pub(super) const SINGLE: Self = Self { len: 1, stride: 0 };
}

/// An address inside memory that is borrowed for `'a`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address<'a>(pub *const u8, pub PhantomData<&'a [u8]>);

// SAFETY: the memory is only ever read, as through a shared slice.
unsafe impl Send for Address<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address<'_> {}

impl Address<'_> {
    #[inline(always)]
    pub fn step(self, count: usize, stride: isize) -> Self {
        Self(self.0.wrapping_offset((count as isize).wrapping_mul(stride)), PhantomData)
    }
}
