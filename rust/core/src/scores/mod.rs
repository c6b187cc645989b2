//! Cross-entropy, entropy and KL divergence.
//!
//! A `Plan` says what to compute from which arrays. `pipeline` takes its rows a block at a time
//! through a vector kernel, which gives NaN for any row that it cannot vouch for. `scalar` then
//! computes that row in float64, or says what is wrong with it.

mod check;
mod pipeline;
mod plan;
mod scalar;
mod settle;
mod totals;

pub(crate) use check::check_row;
pub use check::check_scores;
pub(crate) use plan::cap_of;
pub use plan::{Options, Plan};
pub(crate) use totals::Scored;
pub use totals::Totals;

use crate::{Error, Result};
use crate::{parallel::Machine, parallel::SharedOutput, selection::OnInvalid};

impl Plan<'_> {
    /// The weighted mean of the rows' losses, in nats.
    pub fn mean(&mut self, machine: Machine) -> Result<f64> {
        self.rescale_class_weights();
        self.totals(machine, true)?.mean().ok_or_else(|| {
            Error::Argument(if self.is_empty() {
                format!("{} has no rows, and a mean over no rows is undefined", self.scores.name)
            } else {
                "every row is ignored or has weight 0, and a mean over no rows is undefined".into()
            })
        })
    }

    /// The exact sum of what `terms` gives, rounded once.
    pub fn sum(&self, machine: Machine) -> Result<f64> {
        Ok(self.totals(machine, false)?.sum())
    }

    /// Writes each row's weighted loss, in units of `unit` nats.
    pub fn terms(&self, machine: Machine, unit: f64, out: &mut [f64]) -> Result<()> {
        assert_eq!(out.len(), self.len());
        let out = SharedOutput::new(out);
        let visit = |_: &mut (), rows| {
            self.score(machine.backend, rows, OnInvalid::Raise, |rows, scored| {
                // SAFETY: the rows lie within `out`, and no two calls are given the same row.
                scored.write_terms(unit, unsafe { out.part(rows) });
            })
        };
        machine.fold(self.len(), self.pace(), || (), visit, |(), ()| ())
    }

    fn totals(&self, machine: Machine, unbounded: bool) -> Result<Totals> {
        let visit = |totals: &mut Totals, rows| {
            self.score(machine.backend, rows, OnInvalid::Raise, |_, scored| scored.add_to(totals, unbounded))
        };
        machine.fold(self.len(), self.pace(), Totals::default, visit, |all, part| all.add(&part))
    }
}

/// The nats in one unit of the given base.
pub fn unit_of(base: f64) -> Result<f64> {
    if base == std::f64::consts::E {
        Ok(1.0)
    } else if base > 1.0 && base.is_finite() {
        Ok(libm::log(base))
    } else {
        Err(Error::Argument(format!(
            "base is {}; it must be a finite number above 1",
            crate::error::number(base)
        )))
    }
}
