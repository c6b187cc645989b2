//! The best rule that keeps to limits on the fitting rows and accepts at least one of them.

pub(super) mod appraiser;
pub(super) mod bands;
pub(super) mod ladder;
mod span;
pub(super) mod terms;

pub use bands::fit_limited_bands;
pub use ladder::fit_limited_confidence;
pub use terms::{Aim, Figure, Limit, Terms};
