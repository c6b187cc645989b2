//! How rows reach the lanes of a vector. Nothing here knows a formula.
//!
//! A `Kernel` is written once, against the `Sweep` trait, and runs under either of two schemes:
//! `narrow` puts a row in each lane, and `wide` lays one row along the lanes. The number of columns
//! alone chooses between them, so the layout of an array never changes the order of a sum.
//! `tall` repeats the order of `wide` on column-major rows, for a kernel that is written for it.

mod block;
mod gather;
mod kernel;
mod narrow;
mod pairs;
mod readers;
mod tall;
mod tiles;
mod upcoming;
mod wide;
mod workspace;

pub use {
    block::Block, kernel::*, narrow::for_each_tile, pairs::*, tall::*, tiles::fill as fill_tile, workspace::*,
};

use crate::simd::Real;

impl Block<'_> {
    /// Runs the kernel on every row, and leaves its figures in `buffers.outputs`.
    pub fn sweep<T: Real, K: Kernel>(&self, kernel: K, buffers: &mut Buffers<T>) {
        if self.width() <= K::NARROW_UP_TO {
            narrow::score(kernel, self, buffers);
        } else {
            wide::score(kernel, self, buffers);
        }
        kernel
            .finish(self.backend, &mut buffers.outputs.loss.0[..self.rows.len().next_multiple_of(T::LANES)]);
    }
}
