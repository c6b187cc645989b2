//! Results with named fields.

use infometrics_core::evaluator;
use pyo3::prelude::*;

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* })*) => {$(
        $(#[$doc])*
        #[pyclass(frozen, get_all, module = "infometrics._native")]
        pub struct $name { $(pub $field: $kind),* }
    )*};
}

/// A value, its standard error and its units.
type Estimate = (f64, f64, u64);

records! {
    Rates { accuracy: f64, error_rate: f64, reject_rate: f64, coverage: f64, selective_risk: f64 }
    /// I(T;Y), H(T), H(Y) and H(T|Y).
    Entropies { mutual: f64, target: f64, decision: f64, conditional: f64 }
    /// The first bad row of some scores. A fault of the whole row has no column.
    ScoreFault { row: usize, column: Option<usize>, value: f64, kind: &'static str, message: String }
    StateSettings { classes: u32, labels: Py<PyAny>, reject: Py<PyAny>, ignore_index: Py<PyAny>, count_invalid: bool }
    /// The finite loss and its weight are what adds up in plain floats.
    StateTotals {
        rows: u64, scored_rows: u64, invalid_rows: u64, infinite_rows: u64, mean: Option<f64>, finite_mean: Option<f64>,
        finite_loss: f64, finite_weight: f64
    }
    /// The standard error of the loss and its units, and what `weighted_ni_interval` takes.
    Uncertainty { standard_error: f64, units: u64, ni: Option<[f64; 5]> }
    /// `divergences` has rising values of KL, each with the share of the weight up to it.
    PairedFigures {
        rows: u64, is_grouped: bool, cross_entropy: Estimate, ni: Estimate, error_rate: Estimate,
        reject_rate: Estimate, kl: Estimate, agreement: Estimate, divergences: Vec<(f64, f64)>
    }
}

impl From<evaluator::Uncertainty> for Uncertainty {
    fn from(evaluator::Uncertainty { loss, ni }: evaluator::Uncertainty) -> Self {
        let ni = ni.map(|ni| [ni.ni, ni.corrected, ni.hidden, ni.chance, ni.variance]);
        Self { standard_error: loss.standard_error, units: loss.units, ni }
    }
}

impl From<&evaluator::Counts> for StateTotals {
    fn from(counts: &evaluator::Counts) -> Self {
        let evaluator::Counts { rows, invalid_rows, ref scored, .. } = *counts;
        let (infinite_rows, mean, finite_mean) = (scored.infinite_rows, scored.mean(), scored.finite_mean());
        let [finite_loss, finite_weight] = scored.finite_sums();
        Self {
            rows,
            scored_rows: scored.rows,
            invalid_rows,
            infinite_rows,
            mean,
            finite_mean,
            finite_loss,
            finite_weight,
        }
    }
}
