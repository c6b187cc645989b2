//! The rows that a kernel is given at once.

use std::ops::Range;

use super::kernel::OPERANDS;
use crate::{BLOCK, array::Rows, simd::Backend};

/// What a kernel is given.
pub struct Block<'b> {
    pub backend: Backend,
    pub rows: Range<usize>,
    pub operands: [Option<&'b Rows<'b>>; OPERANDS],
    pub classes: &'b [u32; BLOCK],
    pub has_classes: bool,
}

impl Block<'_> {
    pub fn scores(&self) -> &Rows<'_> {
        self.operands[0].expect("every plan has scores")
    }

    pub fn width(&self) -> usize {
        self.scores().width()
    }
}
