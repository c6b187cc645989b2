//! Rules whose limits hold in the population, but for a stated chance. The manual has the proof.
//!
//! The proof rests on one thing, which any change here must keep: the candidates, their groups, their
//! order and their shares of that chance follow from the pilot rows and the *number* of other rows alone.
//! The other rows give p-values and nothing else, until the tests are over. Then any choice among the
//! certified rules is safe, so the best one on all the rows is taken.

mod bands;
mod confidence;
mod grid;
pub(super) mod line;

pub use bands::fit_guaranteed_bands;
pub use confidence::fit_guaranteed_confidence;

use super::{Limit, pace};
use crate::Result;

#[derive(Clone, Copy, Debug)]
pub struct Guarantee<'a> {
    /// The chance that may be run of a rule that breaks a limit.
    pub doubt: f64,
    /// The numbers of some rows, none twice, drawn without a look at any row.
    pub pilot: &'a [u32],
}

impl Guarantee<'_> {
    fn pilot_of<T: Copy>(self, values: &[T]) -> Result<Vec<T>> {
        pace::collect(self.pilot.iter().map(|&row| values[row as usize]))
    }

    /// How many rows are tested for each one in the pilot.
    fn scale(self, rows: usize) -> f64 {
        (rows - self.pilot.len()) as f64 / self.pilot.len() as f64
    }
}

/// The chosen limits, but for those that let every row go badly and so need no test.
fn group(limits: &[Limit], is_chosen: impl Fn(Limit) -> bool) -> Vec<Limit> {
    limits.iter().copied().filter(|&limit| limit.tolerance() < 1.0 && is_chosen(limit)).collect()
}
