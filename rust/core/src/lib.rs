//! The arithmetic of infometrics. Nothing here knows Python.

pub mod array;
mod codec;
pub mod confusion;
pub mod cross_entropy;
mod error;
pub mod evaluator;
pub mod exact;
pub mod labels;
pub mod parallel;
pub mod rules;
pub mod selection;
pub mod simd;

pub use error::{Error, Fault, Result};

/// Rows that go through the pipeline together; their buffers stay in the first-level cache.
pub(crate) const BLOCK: usize = 512;
