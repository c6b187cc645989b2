//! What an evaluator and a comparison have in common, so that one piece of code can share either among threads.

use crate::confusion::Deferred;
use crate::{Error, Result};

/// Row counts stay below this, so that adding two of them cannot overflow.
pub(crate) const MAX_ROWS: u64 = 1 << 63;

/// Totals that merge and subtract exactly. Adding to them and cloning them are quick at any size.
pub trait Running: Clone + Send + Sync {
    type Backlog: Deferred;

    /// What the methods that are not quick take.
    fn work(&self) -> usize;

    /// What should be merged before more is added, so that memory follows the cells in use.
    fn backlog(&self) -> Option<Self::Backlog>;

    /// Changes no total, whatever has happened since the backlog was taken.
    fn adopt(&mut self, merged: &<Self::Backlog as Deferred>::Merged);

    /// It is all or nothing.
    fn merge(&mut self, other: &Self) -> Result<()>;

    fn minus(&self, other: &Self) -> Result<Self>;

    fn equals(&self, other: &Self) -> Result<bool>;

    /// Gives the totals so far and starts again.
    fn drain(&mut self) -> Self;

    /// Equal totals give equal bytes.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// Accepts only what `to_bytes` could have written.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;
}

pub(crate) fn never_added() -> Error {
    Error::Argument(
        "cannot subtract rows that were never added: a total would go below 0, or be left without its rows"
            .into(),
    )
}
