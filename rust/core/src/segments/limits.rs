//! What stops the work on segments early: too many of them, too little memory, or an interrupt.

use crate::{Error, Result, interrupt, memory};

pub(super) const SEGMENTS_PER_CHECK: usize = 16;

/// Comes before the work on each of many segments. That takes many small allocations, which cannot fail
/// but by ending the process.
pub(super) fn keep_pace(index: usize) -> Result<()> {
    if index % SEGMENTS_PER_CHECK == SEGMENTS_PER_CHECK - 1 {
        memory::require_spare(8 << 20)?;
        interrupt::check()?;
    }
    Ok(())
}

pub(super) fn too_many(limit: usize) -> Error {
    Error::Argument(format!(
        "there would be more than {limit} segments, which is max_segments; choose coarser keys, or raise it"
    ))
}
