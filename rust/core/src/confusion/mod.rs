//! Confusion tables with a reject column, and the information in them.

mod bytes;
mod chance;
mod information;
mod interval;
mod margins;
mod pairs;
mod table;
mod tally;

pub use information::{Information, Norm};
pub use pairs::{PairCounts, PairPlan};
pub(crate) use table::checked_classes;
pub use table::{Cell, Rates, Table};
pub(crate) use tally::Tally;
