//! Searches for the decision rule that carries the most information about the true class, and `decide`
//! applies one.
//!
//! A search takes checked rows: no NaN score, weights finite and above 0, classes in range, fewer
//! than 2^32 rows. Masses are integers throughout, so no result depends on the order of the rows.

mod bands;
mod confidence;
pub mod decide;
mod folds;
mod guarantee;
mod hull;
mod judge;
mod limited;
mod log_odds;
mod mass;
mod overtaking;
mod pace;
mod per_class;
mod roc;
mod scale;
mod table;
#[cfg(test)]
mod tests;

pub use bands::fit_bands;
pub use confidence::{Decided, RejectCurve, reject_curve};
pub use folds::{Identities, deal_folds};
pub use guarantee::{Guarantee, fit_guaranteed_bands, fit_guaranteed_confidence};
pub use limited::{Aim, Figure, Limit, Terms, fit_limited_bands, fit_limited_confidence};
pub use log_odds::log_odds_of_highest;
pub use per_class::{PerClass, Probabilities, fit_per_class};
pub use roc::Bands;

/// The measure to maximise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// NI over every column, the reject column included.
    Ni,
    /// NI without the reject column's terms.
    NiAccepted,
}

/// What a search maximises, and under which budget.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub objective: Objective,
    /// The largest share of the rows' weight that may be rejected; 1 is no budget.
    pub max_reject_rate: f64,
}
